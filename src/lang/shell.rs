//! Cuts a shell script into its commands, without what only trims or redirects their output.

use crate::base::text::{self, is_among};

/// In bytes: how much of a script is read, and the longest quoted text that is kept.
const LONGEST_SCRIPT: usize = 20_000;
const LONGEST_QUOTE: usize = 60;

/// Programs that only look around, or lead up to the command that matters.
const INCIDENTAL: &str = "cd ls cat head tail grep rg find echo printf pwd wc sed awk sleep export which type test [ sort \
    jq pbg diff stat file tree ps pgrep lsof date true false od xxd du df tee uniq less done fi for while if";

/// Subcommands that only look around.
const LOOKING: &str =
    "status diff log show branch rev-parse remote ls-files view list checks ps logs version info help";

/// What a pipeline may end in without changing what it does.
const TRIMMING: &str = "head tail grep rg less tee wc";

/// What may stand before a program.
const LEADING: &str = "sudo time env do then else sh bash zsh python python3 node php ruby";

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub words: Vec<String>,
    /// The script can only have succeeded if this did.
    pub is_decisive: bool,
}

impl Command {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    /// Its words from the program on.
    fn own_words(&self) -> &[String] {
        let leads = |at: usize| {
            let (word, next) = (&self.words[at], self.words.get(at + 1));
            word.contains('=') || (is_among(word, LEADING) && next.is_some_and(|next| !next.starts_with('-')))
        };
        &self.words[(0..self.words.len()).take_while(|at| leads(*at)).count()..]
    }

    pub fn program(&self) -> &str {
        self.own_words().first().and_then(|word| word.trim_matches(['\'', '"']).rsplit('/').next()).unwrap_or("")
    }

    /// A script's name, or a program with its subcommand.
    pub fn name(&self) -> String {
        let program = self.program();
        let is_plain = |word: &&str| {
            word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || ":-_".contains(c))
        };
        let arguments = self.own_words().iter().skip(1).map(String::as_str);
        let mut plain = arguments.take_while(|word| !program.contains('.') && is_plain(word));
        let action = plain.next();
        let task = plain.next().filter(|_| matches!(action, Some("run" | "exec" | "pr" | "compose")));
        [Some(program), action, task].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub fn looks_around(&self) -> bool {
        let program = self.program();
        // With a value, `-h` names a host.
        let asks =
            |word: &String| is_among(word, "--help --version") || (word == "-h" && self.words.last() == Some(word));
        if self.words.iter().skip_while(|word| *word != "xargs").any(|word| word == "kill") {
            return false;
        }
        let subcommands = if is_among(program, "git gh docker kubectl brew npm pip") { 3 } else { 1 };
        let shows = self.own_words().iter().skip(1).take(subcommands).any(|word| is_among(word, LOOKING));
        !program.starts_with(char::is_alphabetic)
            || is_among(program, INCIDENTAL)
            || shows
            || self.words.iter().any(asks)
    }
}

pub fn commands(script: &str) -> Vec<Command> {
    let words = words(&without_input(text::cut(script, LONGEST_SCRIPT)));
    let is_break = |word: &String| is_among(word, "; && ||");
    let (mut all, mut before) = (Vec::<Command>::new(), ";");
    for part in words.split_inclusive(is_break) {
        let after = part.last().filter(|last| is_break(last));
        let mut own: Vec<_> = part.iter().filter(|word| !is_break(word) && !is_redirection(word)).cloned().collect();
        while let Some(pipe) = own.iter().rposition(|word| word == "|")
            && own.get(pipe + 1).is_none_or(|program| is_among(program, TRIMMING))
        {
            own.truncate(pipe);
        }
        if !own.is_empty() {
            if before != "&&" {
                all.iter_mut().rev().take_while(|one| one.is_decisive).for_each(|one| one.is_decisive = false);
            }
            all.push(Command { words: own, is_decisive: before != "||" });
            before = after.map_or(";", String::as_str);
        }
    }
    all
}

fn is_redirection(word: &str) -> bool {
    word == "2>&1" || word.ends_with(">/dev/null")
}

/// Leaves out the lines of here-documents.
fn without_input(script: &str) -> String {
    let (mut kept, mut terminator) = (Vec::new(), None);
    for line in script.lines() {
        if let Some(end) = terminator {
            terminator = Some(end).filter(|end| line.trim() != *end);
            continue;
        }
        let opened = line.split_once("<<").map(|(_, rest)| rest.trim_start_matches(['-', ' ', '\'', '"']));
        terminator = opened
            .and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
            .filter(|name| name.starts_with(char::is_alphabetic));
        kept.push(line);
    }
    kept.join("\n").replace("\\\n", " ")
}

/// Words with their quotes, and operators. A line break is a `;`, and a long quotation is only hinted at.
fn words(script: &str) -> Vec<String> {
    let (mut all, mut word, mut rest) = (Vec::new(), String::new(), script);
    // For each open bracket, whether it began a subshell. Those are left out.
    let mut brackets = Vec::new();
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        let operator = ["&&", "||", ";", "|", "\n"].into_iter().find(|operator| rest.starts_with(operator));
        if operator.is_some() || c.is_whitespace() {
            all.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()));
            all.extend(operator.map(|operator| operator.replace('\n', ";")));
            taken = operator.map_or(taken, str::len);
        } else if c == '"' || c == '\'' {
            let closes = |(at, _): &(usize, &str)| c == '\'' || !rest[..=*at].ends_with('\\');
            taken = rest[1..].match_indices(c).find(closes).map_or(rest.len(), |(at, _)| at + 2);
            let is_long = taken > LONGEST_QUOTE || rest[..taken].contains('\n');
            word.push_str(if is_long { "\"…\"" } else { &rest[..taken] });
        } else if c == '#' && word.is_empty() {
            taken = rest.find('\n').unwrap_or(rest.len());
        } else if c == '(' {
            brackets.push(word.is_empty());
            word.extend((!word.is_empty()).then_some(c));
        } else if c != ')' || brackets.pop() != Some(true) {
            word.push(c);
        }
        rest = &rest[taken..];
    }
    all.extend(Some(word).filter(|word| !word.is_empty()));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_its_commands_without_their_input_and_trimming() {
        let script = "# tidy\nls; git commit -m \"$(cat <<'EOF'\na; \"b\nEOF\n)\" && make \\\n all 2>&1 | tail -5\n";
        let found: Vec<_> = commands(script).iter().map(|one| (one.text(), one.is_decisive)).collect();
        assert_eq!(found, [("ls".into(), false), ("git commit -m \"…\"".into(), true), ("make all".into(), true)]);
        assert!(commands("make || true").iter().all(|one| !one.is_decisive));
    }

    #[test]
    fn a_search_for_a_word_is_not_that_command() {
        assert!(commands("grep -rn kill src")[0].looks_around());
        assert!(!commands("lsof -ti:5432 | xargs -r kill")[0].looks_around());
    }
}
