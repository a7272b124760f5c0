//! Works out what put a failed command right, from the calls that followed it. Doubt means no.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::base::text::is_among;
use crate::lang::errors::{self, Kind, Line};
use crate::lang::shell::{self, Command};
use crate::model::Remedy;
use crate::transcript::{AFTERMATH, Action, Call};

/// Another way to do the same must come within so many calls, and have this share of the words.
const SOON: usize = 4;
const ALIKE: f32 = 0.5;

/// A wrong call is known to be wrong, so what replaces it may look less like it.
const ALIKE_AFTER_WRONG_CALL: f32 = 0.33;

/// Of more steps, nobody can tell which one helped.
const MOST_STEPS: usize = 3;

/// Tasks that find things out and change nothing.
const CHECKS: &str = "test tests lint typecheck check vet clippy pytest tsc jest vitest curl";

/// With one of these a command succeeds because it does not do its job.
const EVASIONS: &str =
    "--help --version --dry-run --collect-only --deselect --passWithNoTests --testPathIgnorePatterns";

/// A command that failed, and what came of it.
pub struct Aftermath {
    pub command: Command,
    /// How many of its first words have nothing to do with the error.
    pub shown_from: usize,
    /// The whole script, if the error does not show which of its commands failed.
    pub script: Option<String>,
    pub error: Line,
    pub remedy: Option<Remedy>,
    /// What was tried, and either failed or left the error as it was.
    pub in_vain: Vec<Command>,
}

/// `None` unless the first call failed and said why.
pub fn aftermath(calls: &[Call]) -> Option<Aftermath> {
    let Action::Command { script, output, failed: true } = &calls.first()?.action else { return None };
    let error = errors::key_lines(output).into_iter().next()?;
    let original = shell::commands(script);
    let suspects = suspects(&original, &error);
    let command = (*suspects.last()?).clone();
    let script = (suspects.len() > 1).then(|| suspects.iter().map(|one| one.text()).collect::<Vec<_>>().join(" && "));
    let blames_code = error.kind < Kind::Surroundings && errors::blames_code(output);
    if blames_code && error.kind < Kind::Error {
        return None;
    }

    let found = Aftermath { in_vain: vec![command.clone()], command, shown_from: 0, script, error, remedy: None };
    let mut trail = Trail { found, original, blames_code, steps: Vec::new(), starting: Vec::new() };
    for (nth, call) in calls[1..].iter().take(AFTERMATH).enumerate() {
        let Action::Command { script, output, failed } = &call.action else { break };
        if trail.follow(&shell::commands(script), output, *failed, nth < SOON).is_break() {
            break;
        }
    }
    Some(trail.found)
}

/// The calls after a failure, as far as they have been read.
struct Trail {
    found: Aftermath,
    /// The script that failed.
    original: Vec<Command>,
    /// The trouble lies in the code, and not in its surroundings.
    blames_code: bool,
    /// What has been done since the error last came.
    steps: Vec<Command>,
    /// Steps after which a service still refused. It may only have needed a moment to come up.
    starting: Vec<Command>,
}

impl Trail {
    /// Reads one more call. It breaks once later ones can tell nothing more of this failure.
    fn follow(&mut self, commands: &[Command], output: &str, failed: bool, is_soon: bool) -> ControlFlow<()> {
        if commands.iter().any(|command| edits(command, self.blames_code)) {
            return ControlFlow::Break(());
        }
        let retry = commands.iter().position(|command| command.words == self.found.command.words);
        let new_steps = steps_among(&commands[..retry.unwrap_or(commands.len())], &self.original, retry.is_some());
        let complaints = errors::key_lines(output);
        // A pipe can hide a failure, which then shows only in the output.
        let did_something = failed || retry.is_some() || commands.iter().any(|command| !command.looks_around());
        if did_something && complaints.iter().any(|line| line.signature == self.found.error.signature) {
            self.steps.extend(new_steps);
            self.note_same_error();
            return ControlFlow::Continue(());
        }
        if failed && retry.is_some() {
            // It now fails for another reason, so what follows is about that.
            return ControlFlow::Break(());
        }
        if failed || complaints.first().is_some_and(|line| line.kind == Kind::Usage) {
            self.found.in_vain.extend(new_steps);
            return ControlFlow::Continue(());
        }

        self.steps.extend(new_steps);
        match retry {
            Some(retry) => {
                self.note_good_retry(&commands[retry]);
                ControlFlow::Break(())
            }
            None if is_soon && self.found.remedy.is_none() => self.look_for_another_way(commands),
            None => ControlFlow::Continue(()),
        }
    }

    fn note_same_error(&mut self) {
        if self.found.error.is_refusal() && !self.steps.is_empty() {
            self.starting.clone_from(&self.steps);
        }
        self.found.in_vain.append(&mut self.steps);
        self.found.remedy = None;
    }

    fn note_good_retry(&mut self, retry: &Command) {
        if self.steps.is_empty() {
            self.found.in_vain.retain(|tried| !self.starting.contains(tried));
            self.steps.clone_from(&self.starting);
        }
        let count = self.steps.iter().filter(|step| step.program() != "cd").count();
        if retry.is_decisive && !self.steps.is_empty() && count <= MOST_STEPS {
            let steps: Vec<_> = self.steps.iter().map(Command::text).collect();
            self.found.remedy = Some(Remedy::Before(steps.join(" && ")));
        }
    }

    fn look_for_another_way(&mut self, commands: &[Command]) -> ControlFlow<()> {
        let found = &mut self.found;
        let other = commands.iter().find(|command| command.is_decisive && replaces(command, found, self.blames_code));
        let Some(other) = other else { return ControlFlow::Continue(()) };
        // Of a pipeline, only the part that changed is told.
        let same = found.command.words.iter().zip(&other.words).take_while(|(a, b)| a == b).count();
        found.shown_from = other.words[..same].iter().rposition(|word| word == "|").map_or(0, |pipe| pipe + 1);
        let mut words = other.words[found.shown_from..].to_vec();
        // The next branch without an upstream has another name.
        if let [.., branch] = words.as_mut_slice()
            && other.name() == "git push"
            && found.error.text.contains(&format!("branch {branch} has no upstream"))
        {
            *branch = "HEAD".into();
        }
        found.remedy = Some(Remedy::Instead(words.join(" ")));
        // After any other error, a retry may yet show that a step was the remedy.
        if found.error.kind == Kind::Usage { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// The commands that change something, and were not in the script that failed.
fn steps_among(commands: &[Command], original: &[Command], precede_retry: bool) -> Vec<Command> {
    let acts = |one: &Command| !one.looks_around() && !is_check(one);
    let is_step = |(at, one): &(usize, &Command)| {
        // These last only as long as their script.
        let prepares = precede_retry && is_among(one.program(), "cd export .");
        let leads_to_step = one.program() == "cd"
            && one.words.get(1).is_some_and(|folder| folder != ".")
            && commands.get(at + 1).is_some_and(acts);
        (prepares || leads_to_step || acts(one)) && original.iter().all(|own| own.words != one.words)
    };
    commands.iter().enumerate().filter(is_step).map(|(_, one)| one.clone()).collect()
}

/// The commands of a script that the error names most.
fn suspects<'a>(commands: &'a [Command], error: &Line) -> Vec<&'a Command> {
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-').to_lowercase();
    let said: BTreeSet<_> = error.text.split_whitespace().map(bare).collect();
    let suspicion = |command: &Command| {
        let named = command.words.iter().map(|word| bare(word)).filter(|word| !word.is_empty() && said.contains(word));
        (named.count(), !command.looks_around())
    };
    let possible = commands.iter().filter(|command| error.kind == Kind::Usage || !command.looks_around());
    let most = possible.clone().map(suspicion).max();
    possible.filter(|command| Some(suspicion(command)) == most).collect()
}

fn is_check(command: &Command) -> bool {
    let name = command.name();
    name.split([' ', ':']).any(|word| is_among(word, CHECKS))
        && !command.words.iter().any(|word| word.contains("fix") || is_among(word, "--write -u"))
}

/// Whether it is an ordinary edit, made from the shell.
fn edits(command: &Command, blames_code: bool) -> bool {
    let has = |start: &str| command.words.iter().any(|word| word.starts_with(start));
    let program = command.program();
    (is_among(program, "sed perl") && (has("-i") || has("-pi")))
        || (is_among(program, "cat echo printf") && has(">") && blames_code)
        || (has("<<") && program != "git")
        || is_among(program, "patch tee")
        || (blames_code
            && (is_among(program, "cp mv") || (is_among(program, "python python3 node") && (has("-c") || has("-e")))))
        || (blames_code && program == "git" && !command.looks_around() && !has("add") && !has("commit"))
}

/// Whether a command that worked is another way to do what the failed one was for.
fn replaces(other: &Command, failure: &Aftermath, blames_code: bool) -> bool {
    let (own, theirs) = (BTreeSet::from_iter(&failure.command.words), BTreeSet::from_iter(&other.words));
    let alike = own.intersection(&theirs).count() as f32 / own.union(&theirs).count() as f32;
    let is_idle = other.looks_around() && !failure.command.looks_around();
    if is_idle || other.words.iter().any(|word| is_among(word, EVASIONS)) {
        return false;
    }
    if failure.error.kind == Kind::Usage {
        let is_found =
            other.program().starts_with(failure.command.program()) && other.words[0] != failure.command.words[0];
        return alike >= ALIKE_AFTER_WRONG_CALL || is_found;
    }
    if blames_code {
        return other.name().starts_with(&failure.command.name())
            && is_check(&failure.command)
            && !is_check(other)
            && alike >= ALIKE;
    }
    // Another file or number is another task, or a slip that will not come again.
    let changes_the_way =
        |word: &&&String| word.starts_with('-') || (word.contains('=') && !word.starts_with(['"', '\'']));
    let is_another_way =
        other.words[0] != failure.command.words[0] || theirs.difference(&own).any(|word| changes_the_way(&word));
    // A branch's first push needs more words than it had.
    let sets_upstream = other.name() == failure.command.name()
        && failure.error.signature.contains("upstream")
        && other.words.iter().any(|word| is_among(word, "-u --set-upstream"));
    (alike >= ALIKE || sets_upstream) && is_another_way && !failure.error.misses_a_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is a script and its error, if any. "edit" stands for an edit.
    fn remedy(calls: &[(&str, &str)]) -> Option<Remedy> {
        let call = |(script, output): &(&str, &str)| {
            let command =
                Action::Command { script: (*script).into(), output: (*output).into(), failed: !output.is_empty() };
            Call { mark: 0, moment: None, action: if *script == "edit" { Action::Other } else { command } }
        };
        aftermath(&calls.iter().map(call).collect::<Vec<_>>())?.remedy
    }

    #[test]
    fn another_command_or_a_step_before_a_retry_is_a_remedy() {
        for (failed, error, worked) in [
            ("python seed.py", "bash: python: command not found", "python3 seed.py"),
            ("gh pr diff 4 --stat", "unknown flag: --stat", "gh pr diff 4 --name-only"),
            ("git push", "fatal: The current branch tax has no upstream branch.", "git push -u origin HEAD"),
            ("npm install", "npm ERR! code ERESOLVE", "npm install --legacy-peer-deps"),
            (
                "npm run build",
                "FATAL ERROR: JavaScript heap out of memory",
                "NODE_OPTIONS=--max-old-space-size=8192 npm run build",
            ),
        ] {
            assert_eq!(remedy(&[(failed, error), ("ls", ""), (worked, "")]), Some(Remedy::Instead(worked.into())));
        }
        let upstream = [("git push", "fatal: The branch tax has no upstream branch."), ("git push -u origin tax", "")];
        assert_eq!(remedy(&upstream), Some(Remedy::Instead("git push -u origin HEAD".into())));
        let piped = [("sed -n 4p a.txt | cat -A", "cat: illegal option -- A"), ("sed -n 4p a.txt | od -c", "")];
        assert_eq!(remedy(&piped), Some(Remedy::Instead("od -c".into())));
        let refused = ("npm test 2>&1", "FAIL a.test.js\nError: connect ECONNREFUSED 127.0.0.1:5432");
        let step = Some(Remedy::Before("docker compose up -d db".into()));
        assert_eq!(
            remedy(&[refused, ("docker ps", ""), ("docker compose up -d db", ""), ("npm test | tail", "")]),
            step
        );
        assert_eq!(remedy(&[refused, ("docker compose up -d db && npm test", "")]), step);
    }

    #[test]
    fn steps_are_told_whole_and_may_take_a_moment() {
        let refused = ("psql -h localhost shop", "db_test.go:14: dial tcp: connection refused");
        let again = (refused.0, "");
        for (calls, steps) in [
            (&[refused, ("make db", ""), refused, ("sleep 5", ""), again][..], "make db"),
            (&[refused, ("(cd infra && make db)", ""), again], "cd infra && make db"),
            (&[refused, ("cd ../infra && make db", ""), again], "cd ../infra && make db"),
            (
                &[refused, ("make db", ""), ("make tables && make rows", ""), again],
                "make db && make tables && make rows",
            ),
            (&[refused, ("export PGPORT=5433 && psql -h localhost shop", "")], "export PGPORT=5433"),
            (&[refused, (". .env && psql -h localhost shop", "")], ". .env"),
            (&[refused, ("lsof -ti:5432 | xargs kill", ""), again], "lsof -ti:5432 | xargs kill"),
        ] {
            assert_eq!(remedy(calls), Some(Remedy::Before(steps.into())));
        }
    }

    #[test]
    fn edits_luck_and_looks_are_none() {
        let red = ("pytest", "FAILED test_a.py::test_total\nValueError: no such currency");
        for calls in [
            &[red, ("edit", ""), ("make clean", ""), ("pytest", "")][..],
            &[red, ("sed -i s/a/b/ a.py", ""), ("pytest", "")],
            &[red, ("cp new.py a.py", ""), ("pytest", "")],
            &[red, ("pytest -k other", "")],
            &[red, ("pytest", "")],
            &[red, ("make clean", ""), red],
            &[("grep -r tax src", "Exit code 1"), ("grep -ri tax src", "")],
            &[("cat a.txt", "cat: a.txt: No such file or directory"), ("cat b.txt", "")],
            &[("crew send ana -P", "unexpected argument '-P'"), ("crew status ana", "")],
        ] {
            assert_eq!(remedy(calls), None, "{calls:?}");
        }
    }
}
