//! A server's search result, which is no part of the store but can be shown and forgotten by its id.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use crate::base::files;
use crate::base::time::Time;
use crate::config::{Config, Home};
use crate::model::{Channel, Group, Trust};
use crate::search::recalled::Recalled;
use crate::store::Store;

/// Something that a server returned.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    pub id: String,
    pub kind: RemoteKind,
    pub name: String,
    pub text: String,
    pub group_id: Group,
    pub source: String,
    pub time: Time,
    pub trust: Trust,
    pub server: String,
    /// As the server gave it, for the MCP tools of the same name.
    #[serde(skip)]
    pub payload: Value,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemoteKind {
    Fact,
    Entity,
    Episode,
}

pub fn is_plain_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

impl Remote {
    /// Keeps it, so that `show`, `why` and `forget` can take its id.
    pub fn keep(&self, home: &Home) {
        if is_plain_id(&self.id) {
            let _ = serde_json::to_vec(self).map(|json| files::publish(&home.remote_results().join(&self.id), &json));
        }
    }

    pub fn kept(home: &Home, id: &str) -> Option<Self> {
        let id = Some(id.trim().trim_matches(['[', ']'])).filter(|id| is_plain_id(id))?;
        serde_json::from_slice(&std::fs::read(home.remote_results().join(id)).ok()?).ok()
    }

    /// Hides it here for good, and removes it from the server where that is possible. Says which.
    pub fn forget(&self, config: &Config, store: &Store) -> Result<String> {
        store.bury(&self.group_id, &self.id)?;
        files::remove(&config.home.remote_results().join(&self.id))?;
        let tool = match self.kind {
            RemoteKind::Entity => {
                return Ok(format!(
                    "It is hidden here. {} still holds it: Graphiti cannot delete an entity.",
                    self.server
                ));
            }
            RemoteKind::Fact => "delete_entity_edge",
            RemoteKind::Episode => "delete_episode",
        };
        self.ask(config, tool)
            .map_err(|error| anyhow!("it is hidden here, but {} still holds it: {error:#}", self.server))?;
        Ok(format!("Removed from {}.", self.server))
    }

    pub fn fetch_edge(&self, config: &Config) -> Result<Value> {
        self.ask(config, "get_entity_edge")
    }

    fn ask(&self, config: &Config, tool: &str) -> Result<Value> {
        Client::connect(&config.server(&self.server)?, Some(Duration::from_secs(30)))?
            .call(tool, json!({"uuid": self.id}))
    }

    pub fn recalled(&self) -> Recalled {
        let external = (self.trust == Trust::External).then_some("external");
        Recalled {
            span: String::new(),
            id: self.id.clone(),
            kind: match self.kind {
                RemoteKind::Fact => "fact",
                RemoteKind::Entity => "entity",
                RemoteKind::Episode => "passage",
            },
            name: self.name.clone(),
            text: self.text.clone(),
            group_id: self.group_id.clone(),
            source: self.source.clone(),
            time: self.time,
            score: 0.0,
            speaker: None,
            episode_id: None,
            channel: Channel::infer(&self.source),
            trust: self.trust,
            labels: external.into_iter().chain(["shared"]).collect(),
            category: None,
            is_rule: false,
            branch: None,
            explain: None,
        }
    }
}
