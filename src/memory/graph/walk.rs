//! Reading the graph: one entity with what is known of it, and the neighbourhood around one.

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::entities;
use crate::base::text;
use crate::base::time::Time;
use crate::model::{Entity, Episode, Fact, Group, Scope, form_of};
use crate::store::Store;

const MOST_FACTS: usize = 200;

const MOST_NODES: usize = 300;

const MOST_EDGES: usize = 4 * MOST_NODES;

const MOST_RESEMBLING: usize = 8;

const SUMMARY_SENTENCES: usize = 6;

/// A fact with its wording and dates.
#[derive(Clone, Serialize)]
pub struct Stated {
    #[serde(flatten)]
    pub fact: Fact,
    pub text: String,
    pub memory_id: String,
    pub citation: String,
    pub valid_at: Time,
    pub invalid_at: Option<Time>,
    pub labels: Vec<&'static str>,
    #[serde(skip)]
    pub memory: Episode,
}

impl Stated {
    pub fn new(fact: Fact, memory: Episode, text: String) -> Self {
        let (memory_id, citation, labels) = (memory.id.clone(), memory.source.clone(), memory.labels());
        Self {
            fact,
            text,
            memory_id,
            citation,
            valid_at: memory.time,
            invalid_at: memory.standing.invalid_at,
            labels,
            memory,
        }
    }

    pub fn load(store: &Store, scope: &Scope, fact: Fact) -> Result<Option<Self>> {
        let Some(memory) = store.episode_at(scope, fact.memory)? else { return Ok(None) };
        Ok(Some(Self::new(fact, memory.clone(), store.body(&memory)?)))
    }
}

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub entity: Entity,
    /// Made from what holds now, so it never keeps an outdated or erased sentence.
    pub summary: String,
    /// Every memory that mentions it, oldest first.
    pub facts: Vec<Stated>,
    /// Only the last stored of them are given.
    pub truncated: bool,
}

/// An entity by its id, or those that go by a name in the groups of `scope`, the project's first.
pub fn called(store: &Store, scope: &Scope, name: &str) -> Result<Vec<Entity>> {
    let mut found = Vec::from_iter(store.entity(&Scope::All, name.trim())?);
    let mut groups = if found.is_empty() { store.groups(scope)? } else { Vec::new() };
    groups.sort_by_key(Group::is_reserved);
    for group in groups {
        found.extend(entities::resolve(store, &group, name)?);
    }
    if found.is_empty() {
        let names: Vec<_> = resembling(store, scope, name)?.into_iter().map(|entity| entity.name).collect();
        let advice =
            if names.is_empty() { "`pbg entity` lists them".into() } else { format!("try {}", names.join(", or ")) };
        bail!("there is no entity called {name:?} here: {advice}");
    }
    Ok(found)
}

/// The entities with a name that holds `part`, the likeliest first.
pub fn resembling(store: &Store, scope: &Scope, part: &str) -> Result<Vec<Entity>> {
    let form = form_of(part);
    if form.is_empty() { Ok(Vec::new()) } else { store.entities_holding(scope, &form, MOST_RESEMBLING) }
}

/// The first entity of this name, with what each group of `scope` knows under it.
pub fn about(store: &Store, scope: &Scope, name: &str) -> Result<Described> {
    about_all(store, called(store, scope, name)?, None, MOST_FACTS)
}

/// The first of these entities, with up to `limit` facts of each. With `as_of`, only those that held then.
pub fn about_all(store: &Store, namesakes: Vec<Entity>, as_of: Option<Time>, limit: usize) -> Result<Described> {
    let mut all = namesakes.into_iter().map(|entity| describe_at(store, entity, as_of, limit));
    let mut first = all.next().context("name an entity")??;
    for other in all {
        let other = other?;
        first.facts.extend(other.facts);
        first.truncated |= other.truncated;
    }
    first.facts.sort_by_key(|stated| (stated.valid_at, stated.memory.row));
    Ok(first)
}

pub fn describe(store: &Store, entity: Entity, limit: usize) -> Result<Described> {
    describe_at(store, entity, None, limit)
}

fn describe_at(store: &Store, entity: Entity, as_of: Option<Time>, limit: usize) -> Result<Described> {
    let (mut facts, mut truncated) = (Vec::new(), false);
    for row in store.mentions_of(&entity, usize::MAX)? {
        let memory = store.episode_at(&Scope::one(&entity.group), row)?;
        let Some(memory) = memory.filter(|memory| as_of.is_none() || memory.holds(as_of)) else { continue };
        truncated = facts.len() == limit;
        if truncated {
            break;
        }
        let touches = |fact: &Fact| [&fact.source, &fact.target].iter().any(|end| end.as_ref() == Some(&entity.id));
        let fact = store.facts_of(&memory)?.into_iter().find(touches).unwrap_or_else(|| Fact::statement(&memory));
        facts.push(Stated::new(fact, memory.clone(), store.body(&memory)?));
    }
    facts.sort_by_key(|stated| (stated.valid_at, stated.memory.row));
    let holding = facts.iter().rev().filter(|stated| stated.memory.stands());
    let sentence = |stated: &Stated| {
        format!(
            "{}{}",
            stated.labels.iter().map(|label| format!("[{label}] ")).collect::<String>(),
            text::headline(&stated.text, 400)
        )
    };
    let summary = holding.take(SUMMARY_SENTENCES).map(sentence).collect::<Vec<_>>().join("\n");
    Ok(Described { entity, summary, facts, truncated })
}

#[derive(Default, Serialize)]
pub struct Neighbourhood {
    pub nodes: Vec<Node>,
    pub edges: Vec<Stated>,
    /// There was more than a walk shows.
    pub truncated: bool,
}

#[derive(Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub entity: Entity,
    pub hops: usize,
}

/// These entities, and the edges between them that hold now or held at `as_of`.
pub fn among(store: &Store, entities: Vec<Entity>, as_of: Option<Time>) -> Result<Neighbourhood> {
    let ids: foldhash::HashSet<_> = entities.iter().map(|entity| &entity.id).collect();
    let mut edges = Vec::new();
    for entity in &entities {
        let leads_in = |fact: &Fact| {
            fact.source.as_ref() == Some(&entity.id) && fact.target.as_ref().is_some_and(|id| ids.contains(id))
        };
        for fact in store.edges_at(entity)?.into_iter().filter(leads_in) {
            let stated = Stated::load(store, &Scope::one(&entity.group), fact)?;
            edges.extend(stated.filter(|stated| stated.memory.holds(as_of)));
        }
    }
    let truncated = edges.len() > MOST_EDGES;
    edges.truncate(MOST_EDGES);
    Ok(Neighbourhood { nodes: entities.into_iter().map(|entity| Node { entity, hops: 0 }).collect(), edges, truncated })
}

/// The entities within `hops` edges of those in `from`, along edges that hold now or held at `as_of`.
pub fn around(store: &Store, from: Vec<Entity>, hops: usize, as_of: Option<Time>) -> Result<Neighbourhood> {
    let mut found = Neighbourhood {
        nodes: from.into_iter().map(|entity| Node { entity, hops: 0 }).collect(),
        ..Neighbourhood::default()
    };
    let (mut next, mut seen) = (0, foldhash::HashSet::default());
    while let Some(Node { entity, hops: distance }) = found.nodes.get(next).filter(|node| node.hops < hops) {
        let (scope, distance) = (Scope::one(&entity.group), distance + 1);
        for fact in store.edges_at(entity)?.into_iter().filter(|fact| seen.insert(fact.id.clone())) {
            let Some(stated) = Stated::load(store, &scope, fact)?.filter(|stated| stated.memory.holds(as_of)) else {
                continue;
            };
            let unseen = [&stated.fact.source, &stated.fact.target]
                .into_iter()
                .flatten()
                .find(|id| found.nodes.iter().all(|node| node.entity.id != **id));
            if (unseen.is_some() && found.nodes.len() >= MOST_NODES) || found.edges.len() >= MOST_EDGES {
                found.truncated = true;
                continue;
            }
            let entity = unseen.map(|id| store.entity(&scope, id)).transpose()?.flatten();
            found.nodes.extend(entity.map(|entity| Node { entity, hops: distance }));
            found.edges.push(stated);
        }
        next += 1;
    }
    Ok(found)
}
