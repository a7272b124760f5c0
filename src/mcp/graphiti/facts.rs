//! The tools that add, get and remove facts.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::episodes::DeleteEpisode;
use super::payloads;
use crate::graphiti::Remote;
use crate::mcp::tool::{Call, Effect, Tool};
use crate::memory::graph::entities::Mention;
use crate::memory::graph::walk::Stated;
use crate::memory::revise::edit::{self, Triplet};
use crate::model::{Fact, Scope};
use crate::search::target;

/// Gives one fact by its uuid.
#[derive(Deserialize, JsonSchema)]
pub struct GetEdge {
    uuid: String,
}

impl Tool for GetEdge {
    const NAME: &str = "get_entity_edge";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        if let Some(remote) = Remote::kept(&call.workspace.config.home, &self.uuid) {
            return remote.fetch_edge(&call.workspace.config);
        }
        let target = target::find(store, &self.uuid)?;
        let fact =
            store.fact(&self.uuid)?.unwrap_or_else(|| Fact { id: target.id(), ..Fact::statement(&target.episode) });
        payloads::edge(store, &Stated::new(fact, target.episode.clone(), target.text(store)?))
    }
}

/// Removes one fact by its uuid. Ask the user first.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteEdge {
    uuid: String,
}

impl Tool for DeleteEdge {
    const NAME: &str = "delete_entity_edge";
    const EFFECT: Effect = Effect::Destroys;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        let is_whole = |target: target::Target| target.passage.is_none() && target.episode.serials > 1;
        let fact = store.fact(&self.uuid)?;
        ensure!(
            fact.is_some() || !target::find(store, &self.uuid).is_ok_and(is_whole),
            "{} is a whole episode: delete_episode removes those",
            self.uuid
        );
        match fact {
            Some(fact) if edit::unlink(store, &fact)? => {}
            // Its wording is all that its memory holds, and would otherwise still be found.
            _ => drop(DeleteEpisode { uuid: self.uuid.clone() }.run(call)?),
        }
        Ok(json!({"message": format!("Entity edge with UUID {} deleted successfully", self.uuid)}))
    }
}

/// Stores one fact as an edge between two named entities.
#[derive(Deserialize, JsonSchema)]
pub struct AddTriplet {
    source_node_name: String,
    edge_name: String,
    fact: String,
    target_node_name: String,
    group_id: Option<String>,
    source_node_uuid: Option<String>,
    target_node_uuid: Option<String>,
}

impl Tool for AddTriplet {
    const NAME: &str = "add_triplet";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        let end = |name: String, uuid: Option<String>| -> Result<Mention> {
            let known = uuid.map(|uuid| store.entity(&Scope::All, &uuid)).transpose()?.flatten();
            Ok(known.map_or_else(
                || Mention { name: name.clone(), ..Mention::default() },
                |known| Mention { aliases: vec![name.clone()], ..Mention::from(&known) },
            ))
        };
        let (source, target) =
            (end(self.source_node_name, self.source_node_uuid)?, end(self.target_node_name, self.target_node_uuid)?);
        let group = self.group_id.filter(|id| !id.is_empty()).map(|id| id.parse()).transpose()?;
        let linked = edit::link(
            call.workspace,
            Triplet { source, relation: self.edge_name, target, fact: Some(self.fact), group },
        )?;
        let stated = Stated::load(store, &Scope::All, linked.fact)?.context("the fact was removed at once")?;
        let message = format!(
            "Triplet '{} -[{}]-> {}' added",
            linked.source.name,
            stated.fact.relation.as_deref().unwrap_or(""),
            linked.target.name
        );
        let nodes = [payloads::node(store, linked.source)?, payloads::node(store, linked.target)?];
        Ok(json!({"message": message, "nodes": nodes, "edges": [payloads::edge(store, &stated)?]}))
    }
}

/// Gives the entities and facts that came from these episodes.
#[derive(Deserialize, JsonSchema)]
pub struct GetEpisodeEntities {
    episode_uuids: Vec<String>,
}

impl Tool for GetEpisodeEntities {
    const NAME: &str = "get_episode_entities";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        ensure!(!self.episode_uuids.is_empty(), "give at least one id in episode_uuids");
        let store = &call.workspace.store;
        let (mut nodes, mut edges, mut seen) = (Vec::new(), Vec::new(), foldhash::HashSet::default());
        for id in &self.episode_uuids {
            let episode = target::find(store, id)?.episode;
            let mut memories = Vec::new();
            for support in store.supports_from(&episode, None)? {
                memories.extend(store.episode_at(&Scope::All, support.memory)?);
            }
            for memory in memories.iter().chain([&episode]) {
                for entity in store
                    .entities_in(memory)?
                    .into_iter()
                    .filter(|entity| seen.insert(entity.id.clone()))
                    .collect::<Vec<_>>()
                {
                    nodes.push(payloads::node(store, entity)?);
                }
                for fact in store.facts_of(memory)?.into_iter().filter(|fact| seen.insert(fact.id.clone())) {
                    edges.push(payloads::edge(store, &Stated::new(fact, memory.clone(), store.body(memory)?))?);
                }
            }
        }
        Ok(json!({
            "message": format!("Retrieved provenance for {} episode(s)", self.episode_uuids.len()),
            "nodes": nodes,
            "edges": edges,
        }))
    }
}
