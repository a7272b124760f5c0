//! What the agent has read already in its own instruction files, such as CLAUDE.md.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::base::text;
use crate::config::Config;
use crate::lang::prose;
use crate::model::Agent;

/// In bytes. Nobody gives an agent a longer file.
const LONGEST: u64 = 200_000;

/// In bytes. Fewer letters can stand in a file by chance.
const SHORTEST_RULE: usize = 16;

/// Each sentence and list item, as its letters alone.
pub struct Instructions(Vec<String>);

impl Instructions {
    /// Those that the calling agent loads when it starts in `folder`.
    pub fn at(config: &Config, folder: &Path) -> Self {
        let names: &[&str] = match config.agent {
            Agent::Claude => &["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"],
            Agent::Codex => &["AGENTS.md"],
            Agent::Gemini => &["GEMINI.md"],
        };
        let in_project = folder.ancestors().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let users = config.environment.folder_of(config.agent).join(names[0]);
        let mut rules = Vec::new();
        for file in in_project.chain([users]).filter(|file| file.is_file()) {
            let mut bytes = Vec::new();
            let _ = File::open(file).and_then(|file| file.take(LONGEST).read_to_end(&mut bytes));
            for line in String::from_utf8_lossy(&bytes).lines() {
                rules.extend(statements(line));
            }
        }
        Self(rules)
    }

    /// Whether each sentence of a text is one of theirs. Part of one is not enough, since "never" may stand before it.
    pub fn have(&self, text: &str) -> bool {
        !self.0.is_empty() && text.len() >= SHORTEST_RULE && statements(text).all(|sentence| self.0.contains(&sentence))
    }
}

fn statements(text: &str) -> impl Iterator<Item = String> {
    prose::sentences(text).into_iter().map(|(from, to)| text::letters(&text[from..to]))
}
