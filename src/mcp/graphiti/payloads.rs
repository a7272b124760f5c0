//! Episodes, entities and facts in the shapes that Graphiti gives them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::memory::graph::walk::{self, Stated};
use crate::model::{Entity, Episode, Fact, Scope};
use crate::search::Hit;
use crate::store::Store;

pub fn episode(store: &Store, episode: &Episode) -> Result<Value> {
    Ok(json!({
        "uuid": episode.id, "name": episode.name, "content": store.body(episode)?, "created_at": episode.created,
        "source": episode.kind, "source_description": episode.source, "group_id": episode.group,
        "valid_at": episode.time, "retired": !episode.stands(), "labels": episode.labels(),
        "category": episode.category, "replaces": episode.standing.replaces,
    }))
}

pub fn node(store: &Store, entity: Entity) -> Result<Value> {
    let walk::Described { entity, summary, .. } = walk::describe(store, entity, 40)?;
    let labels: Vec<_> = ["Entity".to_owned()].into_iter().chain(entity.kind).collect();
    Ok(json!({
        "uuid": entity.id, "name": entity.name, "labels": labels, "created_at": entity.created,
        "summary": summary, "group_id": entity.group, "attributes": entity.attributes,
    }))
}

/// Where nothing has been extracted, a passage stands in for a node.
pub fn passage_node(hit: &Hit) -> Value {
    json!({
        "uuid": hit.id(), "name": hit.episode.name, "labels": ["Episodic"], "created_at": hit.episode.created,
        "summary": hit.passage.spoken(), "group_id": hit.episode.group,
        "attributes": {"source": hit.source(), "labels": hit.episode.labels()},
    })
}

pub fn edge(store: &Store, stated: &Stated) -> Result<Value> {
    let Stated { fact, memory, .. } = stated;
    let mut episodes = vec![memory.id.clone()];
    for support in store.supports_of(memory)? {
        episodes.extend(store.episode_at(&Scope::All, support.episode.unwrap_or_default())?.map(|source| source.id));
    }
    // Graphiti's clients expect two ends, so a statement that has none is an edge from its episode to itself.
    let end = |end: &Option<String>| end.clone().unwrap_or_else(|| memory.id.clone());
    Ok(json!({
        "uuid": fact.id, "group_id": memory.group, "source_node_uuid": end(&fact.source), "target_node_uuid": end(&fact.target),
        "created_at": memory.created, "name": fact.relation.as_deref().unwrap_or("STATES"), "fact": stated.text, "episodes": episodes,
        "expired_at": memory.standing.expired_at, "valid_at": stated.valid_at, "invalid_at": stated.invalid_at,
        "reference_time": stated.valid_at, "attributes": {"source": stated.citation, "labels": stated.labels},
    }))
}

/// The facts that a result states; with none extracted, the passage is one itself.
pub fn stated_by(store: &Store, hit: &Hit) -> Result<Vec<Stated>> {
    let mut facts = if hit.episode.serials == 1 { store.facts_of(&hit.episode)? } else { Vec::new() };
    if facts.is_empty() {
        facts.push(Fact { id: hit.id(), ..Fact::statement(&hit.episode) });
    }
    let state = |fact| Stated {
        citation: hit.source().to_owned(),
        valid_at: hit.passage.time,
        ..Stated::new(fact, hit.episode.clone(), hit.passage.spoken())
    };
    Ok(facts.into_iter().map(state).collect())
}

pub(super) fn ten() -> usize {
    10
}

pub(super) fn listing(what: &str, items: Vec<Value>) -> Value {
    let message =
        if items.is_empty() { format!("No relevant {what} found") } else { format!("Found {} {what}", items.len()) };
    json!({"message": message, what: items})
}
