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

/// The words by which a memory would name a file or a command.
pub struct Subject(String);

impl Subject {
    /// `path` is relative to the project. A name like `index.js` needs its folder to mean one file.
    pub fn of_file(path: &str) -> Option<Self> {
        let path = path.replace('\\', "/");
        let mut parts = path.rsplit('/').filter(|part| !part.is_empty());
        let name = parts.next()?;
        let stem = name.split('.').find(|stem| !stem.is_empty()).unwrap_or(name);
        let is_common = terms::asked(stem).iter().all(|term| terms::is_everyday(term));
        Some(Self(
            parts.next().filter(|_| is_common).map_or_else(|| name.to_owned(), |folder| format!("{folder}/{name}")),
        ))
    }

    /// The program and its subcommand, of the first command in a line that does more than look around.
    pub fn of_command(line: &str) -> Option<Self> {
        let name = |command: &str| {
            let mut words = command
                .split_whitespace()
                .skip_while(|word| word.contains('=') || ["sudo", "time", "env"].contains(word));
            let program = words.next()?.trim_matches(['\'', '"', '(']).rsplit('/').next()?;
            let is_plain = |word: &&str| {
                word.starts_with(char::is_alphabetic)
                    && word.chars().all(|c| c.is_alphanumeric() || ":-_./".contains(c))
            };
            let mut plain = words.take_while(is_plain);
            let action = plain.next();
            let task = plain.next().filter(|_| matches!(action, Some("run" | "exec" | "pr" | "compose" | "artisan")));
            let name = [Some(program), action, task].into_iter().flatten().collect::<Vec<_>>().join(" ");
            // A program with only flags is named by nothing but itself, which is too little unless it is a script.
            let is_particular =
                action.is_some() || program.contains(['.', '-', '_']) || command.split_whitespace().count() == 1;
            (is_particular
                && program.starts_with(char::is_alphabetic)
                && !INCIDENTAL.contains(&program)
                && !LOOKING.contains(&name.as_str()))
            .then_some(Self(name))
        };
        text::cut(line, 400)
            .lines()
            .next()?
            .split(';')
            .flat_map(|part| part.split("&&"))
            .find_map(|command| name(command.split('|').next()?))
    }

    pub fn mark(&self) -> i64 {
        text::mark(&self.0)
    }

    fn is_named_in(&self, text: &str) -> bool {
        let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"_-".contains(c));
        text.match_indices(&self.0)
            .any(|(at, name)| apart(text[..at].chars().next_back()) && apart(text[at + name.len()..].chars().next()))
    }
}

pub fn respond(situation: &Situation, subject: &Subject) -> Result<Speech> {
    let (settings, query) = (&situation.config.settings, Query::plain(&subject.0));
    let mut present = Present::to(situation);
    if situation.room() == 0 || situation.notes.has_covered(situation.listener.agent, subject.mark()) {
        return Ok(present.finish());
    }
    let mut hits = Search::new(&query, &situation.scope, 12, settings).having_all_terms(situation.store)?;
    hits.retain(|hit| {
        !hit.episode.is_handoff() && !situation.own.contains(&hit.episode.row) && subject.is_named_in(&hit.passage.text)
    });
    let mut sayings = Vec::new();
    for hit in hits {
        // A document lists many files, so it counts only where it warns of this one.
        if hit.episode.role == Role::Document {
            let warnings = spans::of_person(&hit.passage.text).into_iter().enumerate();
            let warning = warnings
                .filter(|(_, span)| subject.is_named_in(span) && spans::warns(span))
                .take(1)
                .collect::<Vec<_>>();
            sayings.extend((!warning.is_empty()).then(|| Saying::of(hit, warning)));
        } else {
            sayings.push(present.excerpt(hit, &query.terms)?);
        }
    }
    sayings.truncate(settings.recall.pre_tool);
    present.section("", sayings, ROOM)?;
    Ok(present.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_named_by_what_it_does() {
        let named = |line: &str| Subject::of_command(line).map(|subject| subject.0);
        assert_eq!(named("cd api && CI=1 npm run test:e2e -- --watch | tail").unwrap(), "npm run test:e2e");
        assert_eq!(named("./scripts/deploy.sh --prod").unwrap(), "deploy.sh");
        assert_eq!(named("git push origin main").unwrap(), "git push");
        assert_eq!(
            ["git status", "ls -la src", "curl -s localhost 2>&1", "pbg recall tax"].map(named),
            [None, None, None, None]
        );
    }
}
