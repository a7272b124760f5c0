//! Chooses the few hundred passages that are worth reading, from the indexes alone.

use foldhash::{HashMap, HashSet};

use super::keywords::{Match, Matches, row_of};
use super::query::Query;
use super::rank::{self, Parts, Scale};

pub struct Candidate {
    pub key: i64,
    pub parts: Parts,
    pub likeness: Option<f32>,
}

/// The best `count` by keywords and their context, with all of `by_meaning`, best first.
/// `dated` holds the episodes of the periods that the query names.
pub fn choose(
    query: &Query,
    matches: &Matches,
    by_meaning: &HashMap<i64, f32>,
    dated: &HashSet<i64>,
    count: usize,
) -> Vec<Candidate> {
    let scale = Scale::of(matches);
    let estimate =
        |key: i64, parts: &Parts| parts.total() + if dated.contains(&row_of(key)) { rank::DATE } else { 0.0 };
    let list = &matches.passages;
    let mut scored: Vec<(f32, i64)> = Vec::with_capacity(list.len());
    for (at, own) in list.iter().enumerate() {
        if query.condition.is_some() && query.admits(matches.mask(own.key), None) == Some(false) {
            continue;
        }
        let mut near = [Match::default(); 5];
        for other in &list[at.saturating_sub(2)..list.len().min(at + 3)] {
            if let Some(slot) = usize::try_from(other.key - own.key + 2).ok().and_then(|slot| near.get_mut(slot)) {
                *slot = *other;
            }
        }
        scored.push((estimate(own.key, &scale.parts(matches, near)), own.key));
    }
    let parts_at = |key: i64| scale.parts(matches, [-2, -1, 0, 1, 2].map(|step| matches.at(key + step)));
    // A phrase can only be checked by reading, so a query with a condition keeps every match.
    if query.condition.is_none() {
        keep_best(&mut scored, count);
        // An answer need not repeat a word of its question.
        let beside = scored.iter().take(count / 4).flat_map(|(_, key)| [key - 1, key + 1, key + 2]);
        let unmatched: HashSet<_> =
            beside.filter(|key| list.binary_search_by_key(key, |one| one.key).is_err()).collect();
        let openings = dated.iter().take(count).map(|row| row << crate::memory::Episode::POSITION_BITS);
        scored.extend(unmatched.into_iter().chain(openings).map(|key| (estimate(key, &parts_at(key)), key)));
        keep_best(&mut scored, count);
    } else {
        keep_best(&mut scored, usize::MAX);
    }
    let mut seen = HashSet::default();
    let keys = by_meaning.keys().copied().chain(scored.into_iter().map(|(_, key)| key)).filter(|key| seen.insert(*key));
    keys.map(|key| Candidate { key, parts: parts_at(key), likeness: by_meaning.get(&key).copied() }).collect()
}

/// Leaves the `count` highest scores, in falling order; of equals, the newest.
pub fn keep_best(scored: &mut Vec<(f32, i64)>, count: usize) {
    let order = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    if scored.len() > count {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
}
