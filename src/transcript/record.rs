//! What is read of any agent's transcript.

use std::collections::HashSet;
use std::path::PathBuf;

use super::chain::Chain;
use crate::base::time::Moment;

#[derive(Default)]
pub struct Reading {
    pub records: Vec<Record>,
    /// Each command that failed, and the calls that soon followed it.
    pub calls: Vec<Call>,
    /// The marks of the records that the user rewound or edited away.
    pub rewound: HashSet<i64>,
    pub(super) chain: Chain,
    /// Where the next reading starts, and a hash of the bytes before that.
    pub offset: u64,
    pub tail: String,
    /// The first working directory named.
    pub folder: Option<PathBuf>,
    pub bad_lines: usize,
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
