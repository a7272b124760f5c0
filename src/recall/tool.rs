//! What is known of the very file or command that a tool call names. This runs before every such
//! call, so it uses keywords only, and a memory must name its subject in so many words.

use anyhow::Result;

use super::commits;
use super::excerpt::Excerpt;
use super::present::{Present, Speech};
use super::situation::Situation;
use crate::base::text;
use crate::lang::shell::{self, Command};
use crate::lang::{spans, terms};
use crate::model::{Channel, Reason, Role};
use crate::search::{Query, Search};

/// The most characters for one call.
const ROOM: usize = 900;

/// How many commands of one call are looked up.
const MOST_COMMANDS: usize = 4;

/// The words by which a memory would name a file or a command.
pub struct Subject {
    name: String,
    /// It is only a program's name, which a memory may mention in passing.
    is_broad: bool,
    /// A file's path from the top of its checkout.
    path: Option<String>,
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
        Some(Self { name, is_broad: false, path: Some(path.trim_start_matches('/').to_owned()) })
    }

    /// Those of the commands in a script that do more than look around.
    pub fn of_commands(script: &str) -> Vec<Self> {
        let acts =
            |command: &Command| !command.looks_around() && command.program() != "mkdir" && command.name() != "git add";
        let named = |command: Command| Self {
            is_broad: !command.name().contains([' ', '.']),
            name: command.name(),
            path: None,
        };
        shell::commands(script).into_iter().filter(acts).map(named).take(MOST_COMMANDS).collect()
    }

    pub fn mark(&self) -> i64 {
        text::mark(self.path.as_ref().unwrap_or(&self.name))
    }

    fn is_named_in(&self, text: &str) -> bool {
        let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"_-".contains(c));
        text.match_indices(&self.name)
            .any(|(at, name)| apart(text[..at].chars().next_back()) && apart(text[at + name.len()..].chars().next()))
    }
}

pub fn respond(situation: &Situation, subjects: &[Subject]) -> Result<Speech> {
    let (mut present, mut excerpts, mut history) = (Present::to(situation), Vec::new(), Vec::new());
    for subject in
        subjects.iter().filter(|subject| !situation.notes.has_covered(situation.listener.agent, subject.mark()))
    {
        excerpts.extend(naming(situation, subject)?);
        history.extend(subject.path.as_ref().map_or(Ok(None), |path| commits::explaining(situation, path))?);
    }
    excerpts.truncate(situation.config.settings.recall.pre_tool);
    history.truncate(situation.config.settings.recall.pre_tool - excerpts.len());
    present.section(Reason::Tool, excerpts, ROOM)?;
    present.section(Reason::Commit, history, commits::ROOM)?;
    Ok(present.finish())
}

fn naming(situation: &Situation, subject: &Subject) -> Result<Vec<Excerpt>> {
    let query = Query::plain(&subject.name);
    let mut hits =
        Search::new(&query, &situation.scope, 0, &situation.config.settings).having_all_terms(situation.store)?;
    hits.retain(|hit| {
        !hit.episode.retells()
            && hit.episode.channel != Channel::Git
            && !situation.own.contains(&hit.episode.row)
            && subject.is_named_in(&hit.passage.text)
    });
    let mut excerpts = Vec::new();
    for hit in hits {
        // A document lists many files, and a note many programs, so those count only where they warn of this one.
        if hit.episode.role == Role::Document || subject.is_broad {
            let warnings = spans::of_person(&hit.passage.text).into_iter().enumerate();
            let warning: Vec<_> =
                warnings.filter(|(_, span)| subject.is_named_in(span) && spans::warns(span)).take(1).collect();
            excerpts.extend((!warning.is_empty()).then(|| Excerpt::of(hit, warning)));
        } else {
            excerpts.push(Excerpt::around(situation.store, hit, &query.terms)?);
        }
    }
    Ok(excerpts)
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
