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

use super::tool::{Call, Effect, Tool};
use crate::health::status;

/// Says whether the memory works, which project this is, and what waits to be done.
#[derive(Deserialize, JsonSchema)]
pub struct GetStatus {}

impl Tool for GetStatus {
    const NAME: &str = "get_status";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let status = status::status(call.workspace)?;
        let message = format!(
            "pbg {} is running in project {}. Episodes: {}. Pending jobs: {}. Undelivered: {}",
            status.version, status.group_id, status.episodes, status.pending_jobs, status.undelivered
        );
        Ok(json!({"status": "ok", "message": message}))
    }
}
