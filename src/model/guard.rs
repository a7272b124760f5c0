//! The commands and paths at which one of the user's rules steps in.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;
use crate::lang::invocation::Invocation;

const MOST_PATTERNS: usize = 100;
const LONGEST_PATTERN: usize = 300;

named_enum!(
    /// The stricter comes later. There is none that allows.
    Verdict, "a guard's action" { Ask = "ask", Deny = "deny", });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub commands: Vec<String>,
    /// Globs, as in `.gitignore`.
    pub paths: Vec<String>,
    pub action: Verdict,
}

impl Guard {
    /// `None` if it names nothing.
    pub fn of(commands: Vec<String>, paths: Vec<String>, denies: bool) -> Result<Option<Self>> {
        let guard = Self { commands, paths, action: if denies { Verdict::Deny } else { Verdict::Ask } };
        if guard.patterns().next().is_none() {
            ensure!(!denies, "there is nothing to deny: name a command or a path");
            return Ok(None);
        }
        guard.check().map(|()| Some(guard))
    }

    /// Refuses one that could never match as its author means.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.patterns().count() <= MOST_PATTERNS,
            "a rule may name {MOST_PATTERNS} commands and paths: split it"
        );
        ensure!(
            self.patterns().all(|pattern| pattern.len() <= LONGEST_PATTERN),
            "a command or a path may have {LONGEST_PATTERN} bytes: give only its telling part"
        );
        for words in &self.commands {
            ensure!(
                Invocation::named(words).is_some() && !words.contains('*') && !words.contains(", "),
                "{words:?} is not one command: give a program and its words, such as \"git push\". Any words may follow those"
            );
        }
        for glob in &self.paths {
            let is_sound = !glob.trim().is_empty() && !glob.starts_with('!') && globset::Glob::new(glob).is_ok();
            ensure!(is_sound, "{glob:?} is no glob: give one such as \"migrations/**\" or \"*.lock\"");
        }
        Ok(())
    }

    pub fn patterns(&self) -> impl Iterator<Item = &String> {
        self.commands.iter().chain(&self.paths)
    }

    /// Those of its commands that are run.
    pub fn command_in(&self, invocations: &[Invocation]) -> Option<&String> {
        self.commands.iter().find(|words| {
            Invocation::named(words).is_some_and(|named| invocations.iter().any(|one| one.is_case_of(&named)))
        })
    }
}

impl std::fmt::Display for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commands = self.commands.iter().map(|words| format!("`{words}`"));
        let places: Vec<_> = commands.chain(self.paths.iter().map(|glob| format!("writing `{glob}`"))).collect();
        write!(f, "{} {}", if self.action == Verdict::Deny { "refuses" } else { "asks before" }, places.join(", "))
    }
}
