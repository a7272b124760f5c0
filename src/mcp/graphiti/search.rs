//! The two searches. A Graphiti server's results are mixed in, if one is set.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::payloads::{self, listing, ten};
use crate::base::time;
use crate::graphiti::{Remote, RemoteKind, lookup, merge};
use crate::mcp::tool::{Call, Effect, Groups, Tool, time};
use crate::memory::graph::walk;
use crate::memory::write::repeats;
use crate::model::{Scope, form_of};
use crate::recall::Ask;
use crate::search::{Hit, entities};

const MOST_HITS: usize = 1000;

/// Local results, and those of one kind from the Graphiti server, if there is one. If they are to be
/// `filtered`, the wanted ones may rank far down, so many more are read.
fn search(
    call: &Call,
    query: &str,
    groups: &Groups,
    limit: usize,
    filtered: bool,
    kind: RemoteKind,
) -> Result<(Vec<Hit>, Vec<Remote>)> {
    let workspace = call.workspace;
    let (config, store) = (&workspace.config, &workspace.store);
    let ask = Ask {
        limit: Some(if filtered { MOST_HITS } else { limit.saturating_mul(3).clamp(1, MOST_HITS) }),
        ..Ask::new(Some(query.to_owned()), workspace.project.clone(), groups.scope(call)?)
    };
    if ask.query.is_none() {
        return Ok(Default::default());
    }
    let remote = lookup::begin(config, store, &ask.scope, Some(query), None, false)?;
    let hits = ask.hits(config, store, &mut Vec::new())?;
    let mut remote = remote.map(|remote| remote.wait(store, &mut Vec::new())).transpose()?.unwrap_or_default();
    remote.retain(|item| item.kind == kind);
    merge::drop_repeats(&mut remote, hits.iter().take(limit).map(|hit| hit.passage.text.clone()).collect());
    remote.iter().for_each(|item| item.keep(&config.home));
    Ok((hits, remote))
}

/// Searches the entities (people, vendors, decisions, incidents) and gives each with its summary.
#[derive(Deserialize, JsonSchema)]
pub struct SearchNodes {
    query: String,
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
    #[serde(default = "ten")]
    max_nodes: usize,
    entity_types: Option<Vec<String>>,
    /// Puts this entity's neighbours first.
    center_node_uuid: Option<String>,
}

impl Tool for SearchNodes {
    const NAME: &str = "search_nodes";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        let types = self.entity_types.unwrap_or_default();
        let (hits, remote) =
            search(call, &self.query, &self.group_ids, self.max_nodes, !types.is_empty(), RemoteKind::Entity)?;
        let (mut entities, mut passages) = (Vec::new(), Vec::new());
        for group in store
            .groups(&self.group_ids.scope(call)?)?
            .iter()
            .filter(|group| !(call.remote && call.workspace.config.is_local(group)))
        {
            entities.extend(entities::named_in(store, group, &self.query)?);
        }
        for hit in &hits {
            let mentioned = store.entities_in(&hit.episode)?;
            if mentioned.is_empty() {
                passages.push(payloads::passage_node(hit));
            }
            entities.extend(mentioned);
        }
        let mut seen = foldhash::HashSet::default();
        entities.retain(|entity| seen.insert(entity.id.clone()));
        let near = neighbours(call, &self.center_node_uuid)?;
        entities.sort_by_key(|entity| !near.contains(&entity.id));
        let names: Vec<_> = entities.iter().map(|entity| form_of(&entity.name)).collect();
        let typed = |node: &Value| {
            types.is_empty()
                || types
                    .iter()
                    .any(|kind| node["labels"].as_array().is_some_and(|labels| labels.contains(&json!(kind))))
        };
        let local = entities
            .into_iter()
            .map(|entity| payloads::node(store, entity))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .chain(passages);
        let remote = remote.into_iter().filter(|item| !names.contains(&form_of(&item.name))).map(|item| item.payload);
        Ok(listing("nodes", merge::interleave(local.filter(typed), remote.filter(typed), self.max_nodes)))
    }
}

fn neighbours(call: &Call, centre: &Option<String>) -> Result<Vec<String>> {
    let store = &call.workspace.store;
    let centre = centre.as_deref().map(|id| store.entity(&Scope::All, id)).transpose()?.flatten();
    Ok(walk::around(store, centre.into_iter().collect(), 1, None)?
        .nodes
        .into_iter()
        .map(|node| node.entity.id)
        .collect())
}

/// Searches the facts. Without a date filter, only those that hold now are returned.
#[derive(Deserialize, JsonSchema)]
pub struct SearchFacts {
    query: String,
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
    #[serde(default = "ten")]
    max_facts: usize,
    /// Puts the facts at this entity first.
    center_node_uuid: Option<String>,
    edge_types: Option<Vec<String>>,
    valid_at_after: Option<String>,
    valid_at_before: Option<String>,
    invalid_at_after: Option<String>,
    invalid_at_before: Option<String>,
}

impl Tool for SearchFacts {
    const NAME: &str = "search_memory_facts";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        ensure!(self.max_facts > 0, "max_facts must be a positive integer");
        let workspace = call.workspace;
        let store = &workspace.store;
        let valid = (time(&self.valid_at_after)?, time(&self.valid_at_before)?);
        let invalid = (time(&self.invalid_at_after)?, time(&self.invalid_at_before)?);
        let (types, dated) = (self.edge_types.unwrap_or_default(), (valid, invalid) != Default::default());
        let (mut hits, remote) =
            search(call, &self.query, &self.group_ids, self.max_facts, dated || !types.is_empty(), RemoteKind::Fact)?;
        if dated {
            let retired =
                repeats::statements(store, &self.group_ids.scope(call)?, &self.query, &workspace.config.settings)?;
            hits.extend(retired.into_iter().filter(|hit| !hit.episode.holds(None)));
        }
        let mut local = Vec::new();
        for hit in &hits {
            local.extend(
                payloads::stated_by(store, hit)?
                    .iter()
                    .map(|stated| payloads::edge(store, stated))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let centre = json!(self.center_node_uuid);
        local.sort_by_key(|fact| fact["source_node_uuid"] != centre && fact["target_node_uuid"] != centre);
        let wanted = |fact: &Value| {
            let within = |field: &str, (after, before): (Option<_>, Option<_>)| {
                let at = fact[field].as_str().and_then(|at| at.parse::<time::Time>().ok());
                after.is_none_or(|after| at >= Some(after))
                    && before.is_none_or(|before| at.is_some_and(|at| at <= before))
            };
            within("valid_at", valid)
                && within("invalid_at", invalid)
                && (types.is_empty() || types.iter().any(|kind| fact["name"] == *kind))
        };
        let remote = remote.into_iter().map(|item| item.payload);
        Ok(listing("facts", merge::interleave(local.into_iter().filter(wanted), remote.filter(wanted), self.max_facts)))
    }
}
