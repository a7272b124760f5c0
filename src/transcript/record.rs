//! What is read of any agent's transcript.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::chain::Chain;
use crate::base::time::Moment;
use crate::lang::errors;
use crate::model::Agent;

#[derive(Default)]
pub struct Reading {
    pub agent: Agent,
    /// The session's id, where the file's name is not that.
    pub session: Option<String>,
    /// It is the conversation of a subagent.
    pub is_delegated: bool,
    pub records: Vec<Record>,
    /// Each command that failed, and the calls that soon followed it.
    pub calls: Vec<Call>,
    /// The marks of the records that the user rewound or edited away.
    pub rewound: HashSet<i64>,
    pub(super) chain: Chain,
    /// It holds an order to rewind, which may reach back beyond its start.
    pub(super) rewinds: bool,
    /// Where the next reading starts, and a hash of the bytes before that.
    pub offset: u64,
    pub tail: String,
    /// The first working directory named.
    pub folder: Option<PathBuf>,
    /// In place of that, the SHA-256 of its path.
    pub folder_hash: Option<String>,
    /// Each time that the user took the conversation to another folder.
    pub(super) moves: Vec<Move>,
    pub bad_lines: usize,
    /// How many records were of a kind that pbg does not know.
    pub unknown: usize,
}

pub(super) struct Move {
    pub folder: PathBuf,
    /// How many records and calls came before it.
    pub records: usize,
    pub calls: usize,
}

impl Reading {
    /// Takes out all that came after the user moved to another folder: one reading for each move, with that folder.
    pub fn split_off_moves(&mut self) -> Vec<Self> {
        let mut later = Vec::new();
        while let Some(Move { folder, records, calls }) = self.moves.pop() {
            later.push(Self {
                agent: self.agent,
                records: self.records.split_off(records.min(self.records.len())),
                calls: self.calls.split_off(calls),
                rewound: self.rewound.clone(),
                offset: self.offset,
                tail: self.tail.clone(),
                folder: Some(folder),
                ..Self::default()
            });
        }
        later.reverse();
        later
    }
}

/// Whose words a record holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Voice {
    Prompt,
    /// The user's answer to a question, or their reason for refusing a tool.
    Answer,
    /// The agent's plan, which the user has approved.
    Plan,
    Assistant,
    OtherAgent,
}

pub struct Record {
    /// A hash of the record's uuid.
    pub mark: i64,
    pub moment: Option<Moment>,
    pub voice: Voice,
    pub branch: Option<String>,
    pub text: String,
    pub tools: Vec<ToolUse>,
    /// A program drives the agent, so nobody typed this.
    pub is_scripted: bool,
}

#[derive(Default)]
pub struct ToolUse {
    pub name: String,
    pub file: Option<String>,
    pub command: Option<String>,
}

impl Record {
    pub fn is_prompt(&self) -> bool {
        self.voice == Voice::Prompt
    }
}

/// How many calls after a failure are read for what put it right.
pub const AFTERMATH: usize = 12;

/// A tool call that has ended.
pub struct Call {
    /// A hash that tells it from every other.
    pub mark: i64,
    pub moment: Option<Moment>,
    pub action: Action,
}

pub enum Action {
    Command {
        script: String,
        output: String,
        failed: bool,
    },
    /// Files may have been edited, or calls are left out here.
    Other,
}

/// Takes one agent's transcript a line at a time.
pub(super) trait Reader {
    fn take_row(&mut self, json: &[u8], reading: &mut Reading) -> serde_json::Result<()>;

    /// Whether it has read something whose meaning only a later line will settle.
    fn is_in_suspense(&self) -> bool {
        false
    }
}

/// Keeps each command that failed, and the calls that soon followed.
#[derive(Default)]
pub(super) struct Watch {
    /// How many more calls belong to the aftermath of a failure.
    left: usize,
}

impl Watch {
    pub fn is_on(&self) -> bool {
        self.left > 0
    }

    pub fn note(&mut self, call: Call, calls: &mut Vec<Call>) {
        let failed = matches!(call.action, Action::Command { failed: true, .. });
        if failed || self.is_on() {
            self.left = if failed { AFTERMATH } else { self.left - 1 };
            let end = (!self.is_on()).then_some(Call { action: Action::Other, ..call });
            calls.extend([call].into_iter().chain(end));
        }
    }
}

impl Action {
    /// A command that has ended. Paths within `folder` become relative, so that a fix holds in any checkout.
    pub(super) fn command(script: &str, folder: Option<&Path>, output: String, failed: bool) -> Self {
        let failed = failed || errors::is_hidden_by_a_pipe(script, &output);
        let mut script = script.to_owned();
        if let Some(folder) = folder.filter(|folder| folder.parent().is_some()).map(Path::display) {
            script = script.replace(&format!(" {folder}/"), " ./").replace(&format!("cd {folder} "), "cd . ");
        }
        Self::Command { script, output, failed }
    }
}

pub(super) fn moment_of(timestamp: &serde_json::Value) -> Option<Moment> {
    Some(Moment(chrono::DateTime::parse_from_rfc3339(timestamp.as_str()?).ok()?.timestamp_millis()))
}

/// The texts that are not empty, as paragraphs.
pub(super) fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}
