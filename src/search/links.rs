//! Follows the graph from the first results, so that a question about a vendor reaches the
//! incident linked to it.

use anyhow::Result;

use super::hit::Hit;
use super::request::Search;
use super::weights::links::{HUB, INHERITED, MOST_ADDED, SEED_SHARE, SEEDS};
use super::{briefing, entities};
use crate::model::{EpisodeRow, Group};
use crate::store::Store;

/// Adds the linked memories to `hits`, which is sorted best first, or raises those already there.
pub fn follow(
    store: &Store,
    groups: &[Group],
    search: &Search,
    admits: &dyn Fn(EpisodeRow) -> bool,
    hits: &mut Vec<Hit>,
) -> Result<()> {
    let Some(best) = hits.first().cloned() else { return Ok(()) };
    let mut seeds = Vec::new();
    for group in groups.iter().filter(|_| search.query.text.len() < 300) {
        seeds.extend(
            entities::named_in(store, group, &search.query.text)?.into_iter().map(|entity| (entity, best.clone())),
        );
    }
    for hit in hits.iter().take(SEEDS).filter(|hit| hit.score() >= SEED_SHARE * best.score()) {
        seeds.extend(store.entities_in(&hit.episode)?.into_iter().map(|entity| (entity, hit.clone())));
    }
    let mut reached = Vec::new();
    for (entity, seed) in &seeds {
        let edges = store.edges_at(entity)?;
        for edge in edges.iter().filter(|_| edges.len() <= HUB) {
            if !store.episode_at(search.scope, edge.memory)?.is_some_and(|memory| memory.holds(search.as_of)) {
                continue;
            }
            let other = [&edge.source, &edge.target].into_iter().flatten().find(|id| **id != entity.id);
            let other = other.map(|id| store.entity(search.scope, id)).transpose()?.flatten();
            let beyond = other.map(|other| store.mentions_of(&other, 3)).transpose()?.unwrap_or_default();
            reached.extend([edge.memory].into_iter().chain(beyond).map(|row| (row, seed)));
        }
    }
    let mut seen = foldhash::HashSet::default();
    for (row, seed) in reached
        .into_iter()
        .filter(|(row, _)| admits(*row) && *row != best.episode.row && seen.insert(*row))
        .take(MOST_ADDED)
    {
        if !hits.iter().any(|hit| hit.episode.row == row) {
            let memory = store.episode_at(search.scope, row)?.filter(|memory| memory.holds(search.as_of));
            hits.extend(memory.map(|memory| briefing::whole(store, memory, 0.0)).transpose()?.flatten());
        }
        if let Some(hit) = hits.iter_mut().find(|hit| hit.episode.row == row) {
            hit.parts.graph = (INHERITED * seed.score() - hit.score()).max(0.0);
        }
    }
    Ok(())
}
