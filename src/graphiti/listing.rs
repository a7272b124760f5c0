//! The episodes that a server lists for one group.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use crate::base::time::Time;
use crate::model::{Episode, Group};
use crate::store::Removal;

/// There is no cursor and no useful order, so the whole group is asked for.
const EVERYTHING: usize = 1_000_000;

#[derive(Clone, Deserialize)]
pub struct Listed {
    pub uuid: String,
    #[serde(default)]
    pub name: Option<String>,
    #[serde(default)]
    pub content: Option<String>,
    #[serde(default)]
    pub source: Option<String>,
    #[serde(default)]
    pub source_description: Option<String>,
    #[serde(default)]
    created_at: Option<String>,
    /// Only another pbg gives these four.
    #[serde(default)]
    valid_at: Option<String>,
    #[serde(default)]
    pub retired: bool,
    #[serde(default)]
    pub category: Option<String>,
    /// The ids of what it corrects.
    #[serde(default)]
    pub replaces: Vec<String>,
    #[serde(default)]
    group_id: Option<String>,
}

impl Listed {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("")
    }

    pub fn citation(&self) -> &str {
        self.source_description.as_deref().unwrap_or("")
    }

    pub fn body(&self) -> &str {
        self.content.as_deref().unwrap_or("")
    }

    pub fn print(&self) -> String {
        Episode::print(self.name(), self.citation(), self.body())
    }

    pub fn removal(&self, destination: &str, group: &Group) -> Removal {
        let (destination, group, print) = (destination.to_owned(), group.clone(), self.print());
        Removal { destination, group, print, asked: Time::now(), seen: true, resent: false }
    }

    pub fn time(&self) -> Time {
        self.valid_at.as_deref().and_then(|at| at.parse().ok()).unwrap_or_else(|| self.created())
    }

    pub fn created(&self) -> Time {
        self.created_at.as_deref().and_then(|at| at.parse().ok()).unwrap_or_else(Time::now)
    }
}

/// Each distinct episode's copies by their print, the first stored first. Every client orders
/// them alike, so two that remove doubles at once keep the same one.
pub struct Listing(pub HashMap<String, Vec<Listed>>);

impl Listing {
    pub fn fetch(client: &Client, group: &Group) -> Result<Self> {
        let mut payload = client.call("get_episodes", json!({"group_ids": [group], "max_episodes": EVERYTHING}))?;
        let episodes = payload.get_mut("episodes").map(serde_json::Value::take).unwrap_or_default();
        let mut episodes: Vec<Listed> =
            serde_json::from_value(episodes).context("Graphiti's list of episodes has an unknown form")?;
        episodes.retain(|listed| listed.group_id.as_deref().is_none_or(|id| id == group.as_str()));
        episodes.sort_by(|a, b| (&a.created_at, &a.uuid).cmp(&(&b.created_at, &b.uuid)));
        let mut copies = HashMap::<_, Vec<_>>::new();
        for listed in episodes {
            copies.entry(listed.print()).or_default().push(listed);
        }
        Ok(Self(copies))
    }

    pub fn first(&self, print: Option<&String>) -> Option<&Listed> {
        self.0.get(print?)?.first()
    }
}
