//! What is known of the very file or command that a tool call names. This runs before every such
//! call, so it uses keywords only, and a memory must name its subject in so many words.

use anyhow::Result;

use super::present::{Present, Saying, Speech};
use super::situation::Situation;
use crate::base::text;
use crate::lang::{spans, terms};
use crate::model::Role;
use crate::search::{Query, Search};

/// The most characters for one call.
const ROOM: usize = 900;

/// Programs that only look around, or lead up to the command that matters.
const INCIDENTAL: [&str; 21] = [
    "cd", "ls", "cat", "head", "tail", "grep", "rg", "find", "echo", "pwd", "wc", "sed", "awk", "sleep", "export",
    "which", "test", "mkdir", "sort", "jq", "pbg",
];

const LOOKING: [&str; 6] = ["git status", "git diff", "git log", "git show", "git branch", "git add"];

const INTERPRETERS: [&str; 8] = ["sh", "bash", "zsh", "python", "python3", "node", "php", "ruby"];
/// How many commands of one call are looked up.
const MOST_COMMANDS: usize = 4;

/// The words by which a memory would name a file or a command.
pub struct Subject {
    name: String,
    /// It is only a program's name, which a memory may mention in passing.
    is_broad: bool,
}

impl Subject {
    /// `path` is relative to the project. A name like `index.js` needs its folder to mean one file.
    pub fn of_file(path: &str) -> Option<Self> {
        let path = path.replace('\\', "/");
        let mut parts = path.rsplit('/').filter(|part| !part.is_empty());
        let name = parts.next()?;
        let stem = name.split('.').find(|stem| !stem.is_empty()).unwrap_or(name);
        let is_common = terms::asked(stem).iter().all(|term| terms::is_everyday(term));
        let name =
            parts.next().filter(|_| is_common).map_or_else(|| name.to_owned(), |folder| format!("{folder}/{name}"));
        Some(Self { name, is_broad: false })
    }

    /// Those of the commands in a script that do more than look around. What follows `<<` is their input.
    pub fn of_commands(script: &str) -> Vec<Self> {
        let unquoted: String = text::cut(script, 2000).split("<<").next().unwrap_or("").split('"').step_by(2).collect();
        let commands = unquoted.split([';', '\n']).flat_map(|part| part.split("&&"));
        commands.filter_map(|command| Self::of_command(command.split('|').next()?)).take(MOST_COMMANDS).collect()
    }

    /// A script's name, or a program with its subcommand.
    fn of_command(command: &str) -> Option<Self> {
        let leads_up =
            |word: &&str| word.contains('=') || ["sudo", "time", "env"].contains(word) || INTERPRETERS.contains(word);
        let mut words = command.split_whitespace().skip_while(leads_up);
        let program = words
            .next()?
            .trim_matches(['\'', '('])
            .rsplit('/')
            .next()
            .filter(|name| name.starts_with(char::is_alphabetic))?;
        let is_script = program.contains('.');
        let is_plain = |word: &&str| {
            word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || ":-_".contains(c))
        };
        let mut plain = words.take_while(|word| !is_script && is_plain(word));
        let action = plain.next();
        let task = plain.next().filter(|_| matches!(action, Some("run" | "exec" | "pr" | "compose")));
        let name = [Some(program), action, task].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let looks_around = INCIDENTAL.contains(&program) || LOOKING.contains(&name.as_str());
        (!looks_around).then_some(Self { name, is_broad: action.is_none() && !is_script })
    }

    pub fn mark(&self) -> i64 {
        text::mark(&self.name)
    }

    fn is_named_in(&self, text: &str) -> bool {
        let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"_-".contains(c));
        text.match_indices(&self.name)
            .any(|(at, name)| apart(text[..at].chars().next_back()) && apart(text[at + name.len()..].chars().next()))
    }
}

pub fn respond(situation: &Situation, subjects: &[Subject]) -> Result<Speech> {
    let (mut present, mut sayings) = (Present::to(situation), Vec::new());
    for subject in
        subjects.iter().filter(|subject| !situation.notes.has_covered(situation.listener.agent, subject.mark()))
    {
        sayings.extend(naming(situation, &present, subject)?);
    }
    sayings.truncate(situation.config.settings.recall.pre_tool);
    present.section("", sayings, ROOM)?;
    Ok(present.finish())
}

fn naming(situation: &Situation, present: &Present, subject: &Subject) -> Result<Vec<Saying>> {
    let query = Query::plain(&subject.name);
    let mut hits =
        Search::new(&query, &situation.scope, 0, &situation.config.settings).having_all_terms(situation.store)?;
    hits.retain(|hit| {
        !hit.episode.is_handoff() && !situation.own.contains(&hit.episode.row) && subject.is_named_in(&hit.passage.text)
    });
    let mut sayings = Vec::new();
    for hit in hits {
        // A document lists many files, and a note many programs, so those count only where they warn of this one.
        if hit.episode.role == Role::Document || subject.is_broad {
            let warnings = spans::of_person(&hit.passage.text).into_iter().enumerate();
            let warning: Vec<_> =
                warnings.filter(|(_, span)| subject.is_named_in(span) && spans::warns(span)).take(1).collect();
            sayings.extend((!warning.is_empty()).then(|| Saying::of(hit, warning)));
        } else {
            sayings.push(present.excerpt(hit, &query.terms)?);
        }
    }
    Ok(sayings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_named_by_what_it_does() {
        let named = |line: &str| Subject::of_commands(line).into_iter().map(|subject| subject.name).collect::<Vec<_>>();
        assert_eq!(named("cd api && CI=1 npm run test:e2e -- --watch 2>&1 | tail"), ["npm run test:e2e"]);
        assert_eq!(
            named("./scripts/deploy.sh prod\nbash seed.sh; pytest tests/test_a.py"),
            ["deploy.sh", "seed.sh", "pytest"]
        );
        assert_eq!(named("git commit -m \"a; rm b\" && git push origin main"), ["git commit", "git push"]);
        assert_eq!(named("git status; ls -la src; pbg recall tax"), [""; 0]);
    }
}
