//! Chooses the few hundred passages that are worth reading, from the indexes alone.

use foldhash::{HashMap, HashSet};

use super::keywords::{Match, Matches};
use super::query::Query;
use super::rank::{Parts, Scale};
use super::weights::keywords;
use crate::model::{EpisodeRow, PassageKey};

pub struct Candidate {
    pub key: PassageKey,
    pub parts: Parts,
    pub likeness: Option<f32>,
}

/// The best `count` by keywords and their context, with all of `by_meaning`, best first.
/// `dated` holds the episodes of the periods that the query names.
pub fn choose(
    query: &Query,
    matches: &Matches,
    by_meaning: &HashMap<PassageKey, f32>,
    dated: &HashSet<EpisodeRow>,
    count: usize,
) -> Vec<Candidate> {
    let scale = Scale::of(query, matches, !by_meaning.is_empty());
    let date = |row: EpisodeRow| if dated.contains(&row) { keywords::DATE } else { 0.0 };
    let estimate = |key: PassageKey, parts: &Parts| parts.total() + date(key.row());
    let list = &matches.passages;
    let (mut scored, mut cutoff) = (Vec::new(), f32::MIN);
    for episode in &matches.episodes {
        let (own_list, date) = (&list[episode.passages.clone()], date(episode.row));
        for (at, own) in own_list.iter().enumerate() {
            let mut near = [Match::default(); 5];
            for other in &own_list[at.saturating_sub(2)..own_list.len().min(at + 3)] {
                if let Some(slot) =
                    usize::try_from(other.key.0 - own.key.0 + 2).ok().and_then(|slot| near.get_mut(slot))
                {
                    *slot = *other;
                }
            }
            let score = scale.parts(episode, near).total() + date;
            if score >= cutoff
                && (query.condition.is_none() || query.admits(matches.mask(own.key), None) != Some(false))
            {
                scored.push((score, own.key));
            }
        }
        if query.condition.is_none() && scored.len() > count.saturating_mul(4) {
            keep_best(&mut scored, count);
            cutoff = scored.last().map_or(cutoff, |(score, _)| *score);
        }
    }
    let parts_at = |key: PassageKey| {
        scale.parts(&matches.episode_of(key), [-2, -1, 0, 1, 2].map(|step| matches.at(key.beside(step))))
    };
    // A phrase can only be checked by reading, so a query with a condition keeps every match.
    if query.condition.is_none() {
        keep_best(&mut scored, count);
        // An answer need not repeat a word of its question.
        let beside = scored.iter().take(count / 4).flat_map(|(_, key)| [-1, 1, 2].map(|step| key.beside(step)));
        let unmatched: HashSet<_> =
            beside.filter(|key| list.binary_search_by_key(key, |one| one.key).is_err()).collect();
        let mut newest = Vec::from_iter(dated.iter().copied());
        newest.sort_unstable_by_key(|row| std::cmp::Reverse(*row));
        let openings = newest.into_iter().take(count).map(|row| row.key(0));
        scored.extend(unmatched.into_iter().chain(openings).map(|key| (estimate(key, &parts_at(key)), key)));
        keep_best(&mut scored, count);
        // A crowd of middling turns lends itself context, and must not hide one strong note.
        let mut strongest = matches.episodes.iter().map(|episode| (episode.best_passage, episode.row.key(0))).collect();
        keep_best(&mut strongest, count / 4);
        for (best, opening) in strongest {
            let episode = matches.episode_of(opening);
            scored.extend(list[episode.passages].iter().find(|one| one.bm25 == best).map(|one| (best, one.key)));
        }
    } else {
        keep_best(&mut scored, usize::MAX);
    }
    let mut seen = HashSet::default();
    let mut nearest: Vec<_> = by_meaning.iter().map(|(key, likeness)| (*likeness, *key)).collect();
    keep_best(&mut nearest, usize::MAX);
    let keys = nearest
        .into_iter()
        .map(|(_, key)| key)
        .chain(scored.into_iter().map(|(_, key)| key))
        .filter(|key| seen.insert(*key));
    keys.map(|key| Candidate { key, parts: parts_at(key), likeness: by_meaning.get(&key).copied() }).collect()
}

/// Leaves the `count` highest scores, in falling order; of equals, the newest.
pub fn keep_best(scored: &mut Vec<(f32, PassageKey)>, count: usize) {
    let order = |a: &(f32, PassageKey), b: &(f32, PassageKey)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    if scored.len() > count {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
}
