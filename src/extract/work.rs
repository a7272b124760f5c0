//! A job for a distiller, as it is queued.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{Channel, EpisodeRow, Group};

/// A queued job. It names text and holds none.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub group: Group,
    pub text: Text,
    /// With it, the results are notes of their own; without, facts of their episode.
    pub distilling: Option<Distilling>,
}

#[derive(Serialize, Deserialize)]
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

#[derive(Serialize, Deserialize)]
pub struct Distilling {
    pub citation: String,
    pub channel: Channel,
    /// How many memories may still be kept.
    pub limit: usize,
    pub session: String,
    pub destination: Option<String>,
}
