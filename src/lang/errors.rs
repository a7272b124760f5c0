//! Picks the lines that say why a command failed, and tells when two of them are the same error.
//! A hook runs this, so it uses no patterns that would first have to be compiled.

use super::shell;
use crate::base::text::{self, is_among};

/// How many lines are read at each end of an output, how many bytes of each, and how many are picked.
const LINES_AT_EACH_END: usize = 150;
const LONGEST_LINE: usize = 1000;
const MOST_PICKED: usize = 16;

const NO_SUCH_OPTION: &str = "unknown flag|unknown shorthand flag|unknown option|unknown switch|unknown argument|\
    unrecognized option|unrecognized argument|unexpected argument|illegal option|invalid option|no such option|bad option";

const NO_SUCH_COMMAND: &str = "command not found|unknown command|unrecognized subcommand|unknown subcommand|no such command|\
    is not recognized|missing script|script not found|is not a git command|no rule to make target";

const SURROUNDINGS: &str = "econnrefused|eaddrinuse|eacces|eresolve|connection refused|permission denied|cannot connect|\
    could not connect|failed to connect|cannot find module|no module named|already in use|out of memory|is not running|\
    is not set|externally-managed";

const ERROR: &str = "error:|fatal:|exception:|error[|err!|err_|npm error|panic:";

const COMPLAINT: &str = "error|failed|cannot|can't|could not|couldn't|unable to|not found|no such|denied|needed|missing|invalid|\
    required|must |refus";

const REFUSAL: &str = "econnrefused|connection refused|cannot connect|could not connect|failed to connect";

const NO_SUCH_MODULE: &str = "no module named|cannot find module|cannot find package";

/// Here the file's name is the error, and not just where it happened.
const MISSING: &str = "no such file|cannot find module|not found|no matches found|enoent|did not match";

const BOILERPLATE: &str =
    "for more information|complete log of this run|hint:|usage:|warning:|assert|expected:|│|*** [";

/// Words that any program's error may have.
const GENERAL: &str = "error errors fatal failed fail failure exit exited code command with status task script npm err not \
    found make http the permission denied connection refused elifecycle process returned non zero test tests passed";

/// What kind of complaint a line is, from the vaguest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It is all that the command printed.
    Bare,
    Complaint,
    Error,
    /// A service, a package or a permission is lacking.
    Surroundings,
    /// The command was called wrongly.
    Usage,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub kind: Kind,
    /// The line without what changes from run to run.
    pub signature: String,
    /// Another program could say the same of something else.
    is_general: bool,
}

impl Line {
    /// What it is known by, when `program` says it.
    pub fn identity(&self, program: &str) -> String {
        format!("fix:{}:{}", if self.is_general { program } else { "" }, self.signature)
    }

    /// A service does not answer.
    pub fn is_refusal(&self) -> bool {
        has(&self.text.to_lowercase(), REFUSAL)
    }

    /// What it is known by, where two services refuse in the same words and need different fixes.
    pub fn identity_at_port(&self, program: &str) -> Option<String> {
        Some(format!("{} at {}", self.identity(program), port_in(&self.text).filter(|_| self.is_refusal())?))
    }

    pub fn misses_a_file(&self) -> bool {
        self.kind < Kind::Surroundings && has(&self.text.to_lowercase(), MISSING)
    }
}

pub fn port_in(line: &str) -> Option<u16> {
    let words = line.split([' ', ')', '/', ',']).map(|word| word.trim_end_matches([':', '.']));
    words.filter_map(|word| word.rsplit_once(':')?.1.parse().ok()).next_back()
}

fn has(lower: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| lower.contains(phrase))
}

/// The most telling first. An interrupted command has none.
pub fn key_lines(output: &str) -> Vec<Line> {
    if was_interrupted(output) {
        return Vec::new();
    }
    let lines = lines(output);
    let mut picked = Vec::<Line>::new();
    for line in lines.iter().filter(|line| !points_into_code(line) || has(&line.to_lowercase(), REFUSAL)) {
        let lower = line.to_lowercase();
        let kind = match () {
            () if reports_a_pass(line) => continue,
            () if has(&lower, BOILERPLATE) || line.starts_with(['$', '>', '|', '{', '"', '+']) => continue,
            () if has(&lower, NO_SUCH_OPTION) || has(&lower, NO_SUCH_COMMAND) || lower.ends_with(": not found") => {
                Kind::Usage
            }
            () if has(&lower, SURROUNDINGS) => Kind::Surroundings,
            () if has(&lower, ERROR) => Kind::Error,
            () if has(&lower, COMPLAINT) => Kind::Complaint,
            () if lines.len() <= 2 && line.split(' ').count() >= 3 => Kind::Bare,
            () => continue,
        };
        let signature = signature(line);
        let mut words = signature.split(|c: char| !c.is_alphabetic());
        let is_general = has(&lower, NO_SUCH_OPTION) || words.all(|word| word.len() < 3 || is_among(word, GENERAL));
        if picked.iter().all(|other| other.signature != signature) {
            picked.push(Line { text: line.clone(), kind, signature, is_general });
        }
    }
    picked.sort_by_key(|line| (std::cmp::Reverse(line.kind), line.is_general));
    picked.truncate(MOST_PICKED);
    picked
}

/// Whether a command failed although its script did not, as in `npm test | tail`. Only the plainest errors count.
pub fn is_hidden_by_a_pipe(script: &str, output: &str) -> bool {
    let acts = || shell::commands(script).iter().any(|command| !command.looks_around());
    script.contains('|') && acts() && key_lines(output).first().is_some_and(|line| line.kind >= Kind::Surroundings)
}

/// Whether the trouble lies in the code: a red test, a compiler's or linter's finding, or a conflict.
pub fn blames_code(output: &str) -> bool {
    let is_red = |line: &String| {
        ["FAIL", "--- FAIL", "CONFLICT", "(fail)", "test result: FAILED", "not ok"]
            .iter()
            .any(|start| without_task(line).starts_with(start))
            || has(&line.to_lowercase(), "assert| failing|1 failed|failed,|failed in ")
    };
    lines(output).iter().any(|line| is_red(line) || points_into_code(line))
}

/// A test's name may hold any word, so its runner's verdict decides.
fn reports_a_pass(line: &str) -> bool {
    let line = without_task(line);
    let opens_well =
        ["(pass)", "✓", "✔", "√", "PASS ", "PASSED ", "--- PASS", "ok "].iter().any(|sign| line.starts_with(sign));
    opens_well || line.ends_with("... ok") || line.contains(" PASSED")
}

/// A runner of several tasks begins each line with its task's name, as in `@shop/core:test: `.
fn without_task(line: &str) -> &str {
    match line.split_once(": ") {
        Some((task, rest)) if task.contains(':') && !task.contains(' ') => rest,
        _ => line,
    }
}

fn was_interrupted(output: &str) -> bool {
    let opening = text::cut(output, 200);
    opening.contains("[Request interrupted") || opening.lines().next().is_some_and(|first| first == "Exit code 130")
}

fn lines(output: &str) -> Vec<String> {
    let mut all = output.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("Exit code "));
    let mut ends: Vec<_> = all.by_ref().take(LINES_AT_EACH_END).collect();
    ends.extend(all.rev().take(LINES_AT_EACH_END).collect::<Vec<_>>().into_iter().rev());
    let plain = |line: &str| {
        let line = text::one_line(&console::strip_ansi_codes(text::cut(line, LONGEST_LINE)));
        without_shell(&line).to_owned()
    };
    ends.into_iter().map(plain).collect()
}

/// Each shell begins its complaints in its own way: `(eval):1: `, `/bin/bash: line 3: `.
fn without_shell(line: &str) -> &str {
    let is_shell = |name: &str| is_among(name.rsplit('/').next().unwrap_or(name), "(eval) bash zsh sh dash");
    let Some((_, rest)) = line.split_once(':').filter(|(name, _)| is_shell(name)) else { return line };
    rest.trim_start()
        .trim_start_matches("line ")
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .trim_start_matches([':', ' '])
}

/// It opens with a place such as `cart.go:12:3` or `cart.ts(12,3)`.
fn points_into_code(line: &str) -> bool {
    line.split(' ').take(2).any(|word| {
        let Some((file, place)) = word.split_once([':', '(']) else { return false };
        let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
        place.starts_with(|c: char| c.is_ascii_digit())
            && (1..=5).contains(&extension.len())
            && extension.chars().all(|c| c.is_ascii_lowercase())
    })
}

/// A line in small letters, without its paths, hosts, ports, times and hashes.
pub fn signature(line: &str) -> String {
    let lower = line.to_lowercase();
    let (names_its_file, mut kept, mut before) = (has(&lower, MISSING), Vec::new(), "");
    for word in lower.split_whitespace() {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && !"-/\\@".contains(c));
        let is_package = is_among(before, "named module package")
            && word.starts_with(|c: char| c.is_alphabetic() || c == '@')
            && !word.contains(':')
            && has(&lower, NO_SUCH_MODULE);
        let is_place =
            !is_package && (word.contains(['/', '\\', '.']) || word == "localhost" || word.starts_with("localhost:"));
        let own = if is_place && names_its_file { word.rsplit(['/', '\\']).next().unwrap_or("") } else { word };
        let is_status = is_among(before, "http status errno") && own.len() <= 3;
        // A name such as python3 or TS2307 has its digits at the end only.
        let name = own.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_hash = own.len() >= 7 && own.chars().all(|c| c.is_ascii_hexdigit());
        let is_name = name.contains(char::is_alphabetic) && !name.contains(|c: char| c.is_ascii_digit()) && !is_hash;
        let is_date =
            is_among(own, "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm");
        if (!is_place || names_its_file) && (is_name || is_status) && !is_date {
            kept.push(if own.len() - name.len() > 4 || name.ends_with(['-', '_', ':']) { name } else { own });
        }
        before = word;
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(output: &str) -> String {
        key_lines(output)[0].identity("npm")
    }

    #[test]
    fn an_error_is_the_same_whatever_its_paths_ports_times_and_hashes() {
        for (a, b) in [
            ("Error: connect ECONNREFUSED 127.0.0.1:5432", "\x1b[31mError\x1b[0m: connect ECONNREFUSED ::1:15432"),
            ("[2026-01-02T10:00:01Z] fatal: bad object 3fa9c21", "[2026-03-04T11:30:59Z] fatal: bad object abcdef1234"),
            ("error: cannot lock '/srv/a/x.lock' after 3s", "error: cannot lock 'C:\\b\\y.lock' after 12.5s"),
            ("Exit code 127\n(eval):1: command not found: uv", "Exit code 127\nzsh: command not found: uv"),
        ] {
            assert_eq!(identity(a), identity(b));
        }
    }

    #[test]
    fn errors_that_name_different_things_differ() {
        for (a, b) in [
            ("ModuleNotFoundError: No module named 'yaml'", "ModuleNotFoundError: No module named 'redis'"),
            ("No module named 'google.cloud'", "No module named 'ruamel.yaml'"),
            ("Cannot find module '@prisma/client'", "Cannot find module '@apollo/client'"),
            ("error: script \"lint\" exited with code 1", "error: script \"test\" exited with code 1"),
            ("gh: request failed (HTTP 404)", "gh: request failed (HTTP 500)"),
            ("open /a/b.env: no such file or directory", "open /a/c.yml: no such file or directory"),
        ] {
            assert_ne!(identity(a), identity(b));
        }
        let general = &key_lines("unknown flag: --json")[0];
        assert_ne!(general.identity("gh"), general.identity("docker"));
    }

    #[test]
    fn silence_an_interrupt_and_a_finding_in_code_have_no_key_line() {
        for output in [
            "Exit code 1",
            "Exit code 137\n[Request interrupted by user]\nerror: x",
            "a.ts(3,1): error TS1: no",
            "make: *** [Makefile:4: all] Error 1",
        ] {
            assert!(key_lines(output).is_empty(), "{output}");
        }
    }
}
