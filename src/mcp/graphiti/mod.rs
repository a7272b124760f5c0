//! Graphiti's tools, with its arguments and payloads, answered from the store.

mod episodes;
mod facts;
mod payloads;
mod search;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use episodes::{Add, ClearGraph, DeleteEpisode, GetEpisodes};
pub use facts::{AddTriplet, DeleteEdge, GetEdge, GetEpisodeEntities};
pub use search::{SearchFacts, SearchNodes};

use super::Call;
use super::tools::{Effect, Tool};
use crate::memory::{self};

fn ten() -> usize {
    10
}

impl Call<'_> {
    /// Whoever pulls from this server would carry off what must stay on this machine.
    fn may_see(&self, episode: &memory::Episode) -> bool {
        !self.remote || (!episode.stays_here() && !self.workspace.config.is_local(&episode.group))
    }
}

fn listing(what: &str, items: Vec<Value>) -> Value {
    let message =
        if items.is_empty() { format!("No relevant {what} found") } else { format!("Found {} {what}", items.len()) };
    json!({"message": message, what: items})
}

/// Says whether the memory works, which project this is, and what waits to be done.
#[derive(Deserialize, JsonSchema)]
pub struct GetStatus {}

impl Tool for GetStatus {
    const NAME: &str = "get_status";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let status = crate::status::status(call.workspace)?;
        let message = format!(
            "pbg {} is running in project {}. Episodes: {}. Pending jobs: {}. Undelivered: {}",
            status.version, status.group_id, status.episodes, status.pending_jobs, status.undelivered
        );
        Ok(json!({"status": "ok", "message": message}))
    }
}
