//! Reads a shell script as the shell would, as far as that can be done without running it.
//!
//! `shell.rs` shortens a script for people to read. This keeps every word whole, since a guard depends on it.

use std::iter::Peekable;
use std::str::Chars;

/// Substitutions that lie deeper than this are read as part of the one around them.
const DEEPEST: usize = 32;

/// Stands for what a substitution prints.
pub const UNKNOWN: &str = "$()";

/// One simple command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// Without their quotes.
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub outputs: Vec<String>,
    /// Its here-document or here-string.
    pub input: String,
    /// A number for each subshell that it runs in, the outermost first.
    pub shells: Vec<usize>,
}

/// What the next word is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Use {
    #[default]
    Argument,
    Output,
    /// After `>&`, a number is a stream and anything else is a file.
    OutputOrStream,
    Source,
    Input,
    Terminator,
}

/// A here-document whose lines begin after the next line break.
struct Awaited {
    terminator: String,
    /// Its terminator has no quotes, so the substitutions in it are run.
    expands: bool,
    /// The place of its command among the steps, once that has ended.
    step: Option<usize>,
}

/// The command that is being read.
#[derive(Default)]
struct Open {
    step: Step,
    word: Option<String>,
    is_quoted: bool,
    next: Use,
    awaited: Vec<Awaited>,
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    steps: Vec<Step>,
    depth: usize,
    shells: Vec<usize>,
    /// How many subshells have begun.
    begun: usize,
}

/// Every command, those in substitutions and subshells included. A script that is cut short gives what it has.
pub fn steps(script: &str) -> Vec<Step> {
    let mut reader = Reader::of(script, 0);
    reader.read_until(None);
    reader.steps
}

impl<'a> Reader<'a> {
    fn of(script: &'a str, depth: usize) -> Self {
        Self { rest: script.chars().peekable(), steps: Vec::new(), depth, shells: Vec::new(), begun: 0 }
    }

    fn begin_shell(&mut self) {
        self.begun += 1;
        self.shells.push(self.begun);
    }

    fn read_until(&mut self, closer: Option<char>) {
        let mut open = Open::default();
        let (mut brackets, mut piped) = (0, 0);
        while let Some(c) = self.rest.next() {
            piped = if c == '|' {
                piped + 1
            } else if matches!(c, ';' | '\n' | '&') {
                0
            } else {
                piped
            };
            match c {
                '(' | ')' | '|' | '&' | '<' | '>' if open.is_in_a_test() => open.word.get_or_insert_default().push(c),
                _ if Some(c) == closer && brackets == 0 => break,
                ' ' | '\t' | '\r' => open.end_word(),
                '\n' => {
                    self.end_step(&mut open);
                    self.read_documents(std::mem::take(&mut open.awaited));
                }
                '#' if open.word.is_none() => while self.rest.next_if(|c| *c != '\n').is_some() {},
                '&' if self.rest.peek() == Some(&'>') => open.end_word(),
                ';' | '&' | '|' => self.end_step(&mut open),
                '(' if open.word.as_ref().is_some_and(|word| word.ends_with('=')) => self.skip_list(),
                '(' => {
                    brackets += 1;
                    self.end_step(&mut open);
                    self.begin_shell();
                }
                // The patterns of a `case` are no commands.
                ')' if brackets == 0 => {
                    (open.step, open.word) = (Step::default(), None);
                    let patterns = self.steps.len().saturating_sub(std::mem::take(&mut piped));
                    self.steps[patterns..].iter_mut().for_each(|step| step.words.clear());
                }
                ')' => {
                    brackets -= 1;
                    self.end_step(&mut open);
                    self.shells.pop();
                }
                '<' | '>' if self.rest.next_if_eq(&'(').is_some() => open.push_str(self.substitution(')')),
                '<' | '>' => self.read_redirection(c, &mut open),
                _ => self.read_part(c, &mut open),
            }
        }
        self.end_step(&mut open);
    }

    /// A character of a word, or a quotation or substitution within one.
    fn read_part(&mut self, c: char, open: &mut Open) {
        match c {
            '\\' => {
                if let Some(escaped) = self.rest.next().filter(|escaped| *escaped != '\n') {
                    open.is_quoted = true;
                    open.word.get_or_insert_default().push(escaped);
                }
            }
            '\'' => {
                open.is_quoted = true;
                open.word.get_or_insert_default().extend(self.rest.by_ref().take_while(|c| *c != '\''));
            }
            '"' => {
                open.is_quoted = true;
                open.push_str(&self.expanded(Some('"')));
            }
            '$' if self.rest.next_if_eq(&'\'').is_some() => {
                open.is_quoted = true;
                open.push_str(&self.escaped_text());
            }
            '$' if self.rest.next_if_eq(&'(').is_some() => open.push_str(self.substitution(')')),
            '`' => open.push_str(self.substitution('`')),
            _ => open.word.get_or_insert_default().push(c),
        }
    }

    /// Text in which only substitutions and backslashes count.
    fn expanded(&mut self, closer: Option<char>) -> String {
        let mut text = String::new();
        while let Some(c) = self.rest.next().filter(|c| Some(*c) != closer) {
            match c {
                '\\' => text.push(self.rest.next_if(|next| "\"\\$`".contains(*next)).unwrap_or(c)),
                '$' if self.rest.next_if_eq(&'(').is_some() => text.push_str(self.substitution(')')),
                '`' => text.push_str(self.substitution('`')),
                _ => text.push(c),
            }
        }
        text
    }

    /// The rest of `$'…'`.
    fn escaped_text(&mut self) -> String {
        let mut text = String::new();
        while let Some(c) = self.rest.next().filter(|c| *c != '\'') {
            let meant = if c == '\\' { self.rest.next().map(|c| if c == 'n' { '\n' } else { c }) } else { Some(c) };
            text.extend(meant);
        }
        text
    }

    fn substitution(&mut self, closer: char) -> &'static str {
        if closer == ')' && self.rest.peek() == Some(&'(') {
            self.skip_list();
        } else if self.depth < DEEPEST {
            self.depth += 1;
            self.begin_shell();
            self.read_until(Some(closer));
            self.shells.pop();
            self.depth -= 1;
        }
        UNKNOWN
    }

    /// Passes over the rest of an array or of a sum, whose words are no commands.
    fn skip_list(&mut self) {
        let mut brackets = 1;
        while brackets > 0
            && let Some(c) = self.rest.next()
        {
            brackets += i32::from(c == '(') - i32::from(c == ')');
        }
    }

    fn read_redirection(&mut self, first: char, open: &mut Open) {
        open.word.take_if(|stream| !open.is_quoted && stream.bytes().all(|byte| byte.is_ascii_digit()));
        open.end_word();
        let mut operator = String::from(first);
        while let Some(c) = self.rest.next_if(|c| "<>&|".contains(*c) || (*c == '-' && operator == "<<")) {
            operator.push(c);
        }
        open.next = match operator.as_str() {
            "<<" | "<<-" => Use::Terminator,
            "<<<" => Use::Input,
            "<" | "<&" => Use::Source,
            ">&" => Use::OutputOrStream,
            _ => Use::Output,
        };
    }

    fn read_documents(&mut self, awaited: Vec<Awaited>) {
        for Awaited { terminator, expands, step } in awaited {
            let mut text = String::new();
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|c| *c != '\n').collect();
                if line.trim() == terminator {
                    break;
                }
                text.extend([&line, "\n"]);
            }
            if expands && self.depth < DEEPEST {
                let mut inner = Reader::of(&text, self.depth + 1);
                inner.expanded(None);
                self.steps.extend(inner.steps);
            }
            if let Some(step) = step {
                self.steps[step].input = text;
            }
        }
    }

    fn end_step(&mut self, open: &mut Open) {
        open.end_word();
        open.next = Use::Argument;
        let step = std::mem::take(&mut open.step);
        if step == Step::default() {
            return;
        }
        for document in open.awaited.iter_mut().rev().take_while(|document| document.step.is_none()) {
            document.step = Some(self.steps.len());
        }
        self.steps.push(Step { shells: self.shells.iter().take(DEEPEST).copied().collect(), ..step });
    }
}

impl Open {
    /// Between `[[` and `]]`, the shell's operators are text.
    fn is_in_a_test(&self) -> bool {
        let opens = self.step.words.iter().take(3).any(|word| word == "[[");
        opens
            && self.word.as_ref().or(self.step.words.last()).is_some_and(|last| last != "]]")
            && self.step.words.iter().rev().take(50).all(|word| word != "]]")
    }

    fn push_str(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let expands = !std::mem::take(&mut self.is_quoted);
        match std::mem::take(&mut self.next) {
            Use::Argument => self.step.words.push(word),
            Use::OutputOrStream if word == "-" || word.parse::<u8>().is_ok() => {}
            Use::Output | Use::OutputOrStream => self.step.outputs.push(word),
            Use::Source => {}
            Use::Input => self.step.input = word,
            Use::Terminator => self.awaited.push(Awaited { terminator: word, expands, step: None }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(script: &str) -> Vec<String> {
        steps(script).iter().map(|step| step.words.join("|")).collect()
    }

    #[test]
    fn quotes_hold_words_together_and_substitutions_are_commands() {
        assert_eq!(read(r#"a 'b c' "d \"e\"" f\ g # h"#), [r#"a|b c|d "e"|f g"#]);
        assert_eq!(read("a && b || c; d & e | f\ng \\\n h"), ["a", "b", "c", "d", "e", "f", "g|h"]);
        assert_eq!(read(r#"a "$(b `c`)" '$(d)' <(e)"#), ["c", "b|$()", "e", "a|$()|$(d)|$()"]);
        assert_eq!(read("list=(a b); c $((1 << 2))\nd"), ["list=", "c|$()", "d"]);
    }

    #[test]
    fn redirections_are_no_words() {
        let step = &steps("a 2>&1 >b 2>>c <d &>e f")[0];
        assert_eq!((step.words.join(" "), step.outputs.join(" ")), ("a f".into(), "b c e".into()));
    }

    #[test]
    fn a_here_document_is_text() {
        assert_eq!(read("a \"$(cat <<'END'\nit's `b` ) c\nEND\n)\" && d"), ["cat", "a|$()", "d"]);
        assert_eq!(read("cat <<END | a\nb $(c)\nEND\nd"), ["cat", "a", "c", "d"]);
        assert_eq!(steps("sh <<-END\n\ta\n\tEND")[0].input, "\ta\n");
    }

    #[test]
    fn deep_nesting_ends() {
        assert!(read(&format!("{}a", "$(\"".repeat(100_000))).len() <= DEEPEST + 1);
    }
}
