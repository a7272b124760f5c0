//! Graphiti's tools, with its arguments and payloads, answered from the store.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{Effect, Groups, Tool, time};
use super::{Call, payloads};
use crate::graphiti::delivery;
use crate::graphiti::lookup::{self, Remote, RemoteKind};
use crate::memory::edit::{self, Note, Triplet};
use crate::memory::graph::{self, Fact, Mention};
use crate::memory::walk::{self, Stated};
use crate::memory::{self, Channel, Draft, Role, Trust, remove};
use crate::scope::Scope;
use crate::search::Hit;
use crate::search::recall::Ask;
use crate::store::Selection;
use crate::transfer::arguments::AddMemory;

fn ten() -> usize {
    10
}

/// Stores a memory: a decision with its reason, a root cause, a vendor verdict, a client's
/// preference. Confirm the scope with the user before writing to `fleet` or the pins.
#[derive(Deserialize, JsonSchema)]
pub struct Add {
    #[serde(flatten)]
    memory: AddMemory,
    /// The ids of memories that this one corrects.
    #[serde(default)]
    supersedes: Option<Vec<String>>,
    /// From 1 to 10.
    importance: Option<u8>,
    /// `Component` here keeps files and classes out of extraction.
    excluded_entity_types: Option<Vec<String>>,
}

impl Tool for Add {
    const NAME: &str = "add_memory";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        let (workspace, given) = (call.workspace, &self.memory);
        let (text, group, supersedes) = (given.body()?, given.group()?, self.supersedes.unwrap_or_default());
        let note = Note {
            text,
            name: given.name.clone(),
            group,
            supersedes,
            importance: self.importance,
            time: time(&given.reference_time)?,
        };
        let stored = edit::remember_as(workspace, note, |own| {
            let read = given.draft(&own.group)?;
            let code_entities = !self.excluded_entity_types.iter().flatten().any(|kind| kind == "Component");
            let draft = Draft { kind: read.kind, role: read.role, code_entities, ..own };
            if !call.remote && (read.source.is_empty() || draft.channel == Channel::Profile) {
                return Ok(draft);
            }
            let wide = draft.group.is_pins() || draft.group.is_fleet();
            ensure!(
                call.remote || !wide || read.trust > Trust::External,
                "text from mail, chat or tickets cannot be pinned or put in fleet: keep it in the project"
            );
            // Another pbg knows its episode again only if it is listed exactly as it was sent.
            Ok(Draft { source: read.source, channel: read.channel, trust: read.trust, verbatim: call.remote, ..draft })
        })?;
        let disputed = if stored.state == memory::State::Disputed {
            ". It contradicts something of higher trust, which stands until the user runs `pbg resolve`"
        } else {
            ""
        };
        let message = format!("Episode {} stored in group '{}'{disputed}", stored.id, stored.group_id);
        Ok(
            json!({"message": message, "uuid": stored.id, "id": stored.id, "group_id": stored.group_id, "state": stored.state}),
        )
    }
}

/// Local results, and those of one kind from the Graphiti server, if there is one.
fn search(
    call: &Call,
    query: &str,
    groups: &Groups,
    limit: usize,
    as_of: Option<crate::time::Time>,
    kind: RemoteKind,
) -> Result<(Vec<Hit>, Vec<Remote>)> {
    let workspace = call.workspace;
    let (config, store) = (&workspace.config, &workspace.store);
    let ask = Ask {
        limit: Some(limit.saturating_mul(3).clamp(1, 1000)),
        as_of,
        ..Ask::new(Some(query.to_owned()), workspace.project.clone(), groups.scope(call)?)
    };
    if ask.query.is_none() {
        return Ok(Default::default());
    }
    let remote = lookup::begin(config, store, &ask.scope, Some(query), as_of, false)?;
    let mut hits = ask.hits(config, store, &mut Vec::new())?;
    hits.retain(|hit| call.may_see(&hit.episode));
    let mut remote = remote.map(|remote| remote.wait(store, &mut Vec::new())).transpose()?.unwrap_or_default();
    remote.retain(|item| item.kind == kind);
    lookup::drop_repeats(&mut remote, hits.iter().take(limit).map(|hit| hit.passage.text.clone()).collect());
    remote.iter().for_each(|item| item.keep(&config.home));
    Ok((hits, remote))
}

impl Call<'_> {
    /// Whoever pulls from this server would carry off what must stay on this machine.
    fn may_see(&self, episode: &memory::Episode) -> bool {
        !self.remote
            || (episode.role != Role::Conversation
                && episode.channel != Channel::Profile
                && !self.workspace.config.is_local(&episode.group))
    }
}

fn listing(what: &str, items: Vec<Value>) -> Value {
    let message =
        if items.is_empty() { format!("No relevant {what} found") } else { format!("Found {} {what}", items.len()) };
    json!({"message": message, what: items})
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
        let (hits, remote) = search(call, &self.query, &self.group_ids, self.max_nodes, None, RemoteKind::Entity)?;
        let (mut entities, mut passages) = (Vec::new(), Vec::new());
        for group in store
            .groups(&self.group_ids.scope(call)?)?
            .iter()
            .filter(|group| !(call.remote && call.workspace.config.is_local(group)))
        {
            entities.extend(graph::named_in(store, group, &self.query)?);
        }
        for hit in &hits {
            let mentioned = store.entities_in(&hit.episode)?;
            passages.extend(mentioned.is_empty().then(|| payloads::passage_node(hit)));
            entities.extend(mentioned);
        }
        let mut seen = foldhash::HashSet::default();
        entities.retain(|entity| seen.insert(entity.id.clone()));
        let near = neighbours(call, &self.center_node_uuid)?;
        entities.sort_by_key(|entity| !near.contains(&entity.id));
        let names: Vec<_> = entities.iter().map(|entity| graph::form_of(&entity.name)).collect();
        let types = self.entity_types.unwrap_or_default();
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
        let remote =
            remote.into_iter().filter(|item| !names.contains(&graph::form_of(&item.name))).map(|item| item.payload);
        Ok(listing("nodes", lookup::interleave(local.filter(typed), remote.filter(typed), self.max_nodes)))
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
        let (mut hits, remote) = search(call, &self.query, &self.group_ids, self.max_facts, None, RemoteKind::Fact)?;
        if (valid, invalid) != Default::default() {
            let retired = memory::similar::statements(
                store,
                &self.group_ids.scope(call)?,
                &self.query,
                &workspace.config.settings,
            )?;
            hits.extend(retired.into_iter().filter(|hit| !hit.episode.holds(None) && call.may_see(&hit.episode)));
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
        let types = self.edge_types.unwrap_or_default();
        let wanted = |fact: &Value| {
            let within = |field: &str, (after, before): (Option<_>, Option<_>)| {
                let at = fact[field].as_str().and_then(|at| at.parse::<crate::time::Time>().ok());
                after.is_none_or(|after| at >= Some(after))
                    && before.is_none_or(|before| at.is_some_and(|at| at <= before))
            };
            within("valid_at", valid)
                && within("invalid_at", invalid)
                && (types.is_empty() || types.iter().any(|kind| fact["name"] == *kind))
        };
        let remote = remote.into_iter().map(|item| item.payload);
        Ok(listing(
            "facts",
            lookup::interleave(local.into_iter().filter(wanted), remote.filter(wanted), self.max_facts),
        ))
    }
}

/// Lists episodes with their text, the newest first.
#[derive(Deserialize, JsonSchema)]
pub struct GetEpisodes {
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
    #[serde(default = "ten")]
    max_episodes: usize,
}

impl Tool for GetEpisodes {
    const NAME: &str = "get_episodes";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        let selection = if call.remote {
            Selection::of(&[Role::Note, Role::Document])
        } else {
            Selection::listed().first(self.max_episodes)
        };
        let episodes = store.episodes(&self.group_ids.scope(call)?, &selection)?;
        let visible = episodes.iter().filter(|episode| call.may_see(episode)).take(self.max_episodes);
        Ok(listing("episodes", visible.map(|episode| payloads::episode(store, episode)).collect::<Result<_>>()?))
    }
}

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
        let target = memory::find(store, &self.uuid)?;
        let fact =
            store.fact(&self.uuid)?.unwrap_or_else(|| Fact { id: target.id(), ..Fact::statement(&target.episode) });
        payloads::edge(store, &Stated::new(fact, target.episode.clone(), target.text(store)?))
    }
}

/// Forgets an episode or a passage for good, with what was derived from it. It takes any id that
/// pbg shows. Ask the user first.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteEpisode {
    #[serde(alias = "id")]
    uuid: String,
}

impl Tool for DeleteEpisode {
    const NAME: &str = "delete_episode";
    const EFFECT: Effect = Effect::Destroys;

    fn run(self, call: &Call) -> Result<Value> {
        let workspace = call.workspace;
        let (config, store) = (&workspace.config, &workspace.store);
        if let Some(remote) = Remote::kept(&config.home, &self.uuid) {
            return Ok(json!({"message": remote.forget(config, store)?}));
        }
        remove::forget(&workspace.writer()?, &self.uuid)?;
        Ok(
            json!({"message": format!("Episode with UUID {} deleted successfully. {}", self.uuid, delivery::remove_now(config, store)?.join(" ")).trim_end()}),
        )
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
        let others =
            |fact: &Fact| Ok::<_, anyhow::Error>(store.facts_of(&memory::find(store, &fact.id)?.episode)?.len() > 1);
        match store.fact(&self.uuid)? {
            Some(fact) if others(&fact)? => store.delete_fact(&fact.id)?,
            // Its wording is all that its memory holds, and would otherwise still be found.
            _ => drop(DeleteEpisode { uuid: self.uuid.clone() }.run(call)?),
        }
        Ok(json!({"message": format!("Entity edge with UUID {} deleted successfully", self.uuid)}))
    }
}

/// Removes everything in the named groups. Ask the user first.
#[derive(Deserialize, JsonSchema)]
pub struct ClearGraph {
    /// Required: there is no default.
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
}

impl Tool for ClearGraph {
    const NAME: &str = "clear_graph";
    const EFFECT: Effect = Effect::Destroys;

    fn run(self, call: &Call) -> Result<Value> {
        let (workspace, groups) = (call.workspace, self.group_ids.parse()?);
        ensure!(!groups.is_empty(), "name the groups to clear in group_ids");
        let episodes = workspace.store.episodes(&Scope::Only(groups.clone()), &Selection::default())?;
        remove::wipe(&workspace.writer()?, &episodes)?;
        let names: Vec<_> = groups.iter().map(ToString::to_string).collect();
        let notices = delivery::remove_now(&workspace.config, &workspace.store)?.join(" ");
        Ok(
            json!({"message": format!("Graph data cleared successfully for group IDs: {}. {notices}", names.join(", ")).trim_end()}),
        )
    }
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
            let episode = memory::find(store, id)?.episode;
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
        Ok(
            json!({"message": format!("Retrieved provenance for {} episode(s)", self.episode_uuids.len()), "nodes": nodes, "edges": edges}),
        )
    }
}
