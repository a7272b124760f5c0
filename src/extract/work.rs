//! A job for a distiller, as it is queued.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::time::Time;
use crate::llm::Account;
use crate::model::{Channel, EpisodeRow, Group};

/// A queued job. It names text and holds none.
#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub group: Group,
    pub text: Text,
    /// With it, the results are notes of their own; without, facts of their episode.
    pub distilling: Option<Distilling>,
    /// The only one that its text may be sent to. Without it, the job runs in a worker of its own project.
    #[serde(default)]
    pub account: Option<Account>,
    #[serde(default = "Time::now")]
    pub queued: Time,
    /// Nobody typed it: it is a subagent's conversation, or a script's.
    #[serde(default)]
    pub is_unattended: bool,
    /// The rules have read it, while it waits for a model.
    #[serde(default)]
    pub has_stopgap: bool,
}

impl Work {
    pub fn new(group: Group, text: Text, distilling: Option<Distilling>, account: Option<Account>) -> Self {
        let is_unattended = matches!(text, Text::Subagent(_));
        Self { group, text, distilling, account, queued: Time::now(), is_unattended, has_stopgap: false }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Text {
    /// An episode's passages with serials above `after`, up to `last`.
    Stored {
        episode: EpisodeRow,
        after: u32,
        last: u32,
    },
    Subagent(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Distilling {
    pub citation: String,
    pub channel: Channel,
    /// How many memories may still be kept.
    pub limit: usize,
    pub session: String,
    pub destination: Option<String>,
}
