//! The first stage of a search: scores from the keyword index alone, for every passage that has
//! a term of the query. No passage is read here.

use anyhow::Result;
use foldhash::HashMap;

use super::index::Posting;
use super::query::Query;
use super::terms;
use crate::memory::Episode;
use crate::scope::Group;
use crate::store::{Store, Totals};

const K1: f32 = 1.2;
const B: f32 = 0.6;

/// A small group cannot show which words are rare, so rarity is judged as if it also held this
/// many other passages, in which everyday words are frequent and no other word occurs.
const IMAGINED_PASSAGES: f32 = 200.0;
const EVERYDAY_SHARE: f32 = 0.15;

#[derive(Clone, Copy, Default)]
pub struct Match {
    pub key: i64,
    pub bm25: f32,
    pub question: bool,
    /// The query names the speaker.
    pub speaker: bool,
}

#[derive(Clone, Copy, Default)]
pub struct EpisodeMatch {
    pub bm25: f32,
    pub best_passage: f32,
}

#[derive(Default)]
pub struct Matches {
    /// In key order.
    pub passages: Vec<Match>,
    pub episodes: HashMap<i64, EpisodeMatch>,
    /// How surprising it is to meet each term of the query, in nats.
    pub rarity: Vec<f32>,
    /// The natural logarithm of the number of passages searched, imagined ones included.
    pub size: f32,
    /// For each term, the keys that have it.
    holders: Vec<Vec<i64>>,
}

impl Matches {
    pub fn find(store: &Store, groups: &[Group], query: &Query, admits_row: &dyn Fn(i64) -> bool) -> Result<Self> {
        let totals = store.totals(groups)?;
        let mut found = Self { size: (totals.passages as f32 + IMAGINED_PASSAGES).ln(), ..Self::default() };
        let mut list = Vec::new();
        for (number, term) in query.terms.iter().enumerate() {
            list.clear();
            for group in groups {
                store.scan(group, term, 2, |key, payload| list.push((key, Posting::from_bytes(payload))))?;
            }
            list.sort_by_key(|(key, _)| *key);
            let imagined = if terms::is_everyday(term) {
                EVERYDAY_SHARE * (IMAGINED_PASSAGES + totals.passages as f32)
            } else {
                0.0
            };
            found.rarity.push(found.size - (list.len() as f32).max(imagined).max(1.0).ln());
            found.holders.push(list.iter().map(|(key, _)| *key).collect());
            if number < query.wanted {
                found.score(&list, totals, admits_row);
            }
        }
        found.passages.sort_by_key(|one| one.key);
        found.passages.dedup_by(|next, kept| {
            let same = next.key == kept.key;
            if same {
                kept.bm25 += next.bm25;
                kept.speaker |= next.speaker;
            }
            same
        });
        for passages in found.passages.chunk_by(|a, b| row_of(a.key) == row_of(b.key)) {
            let episode = found.episodes.entry(row_of(passages[0].key)).or_default();
            episode.best_passage = passages.iter().map(|one| one.bm25).fold(0.0, f32::max);
        }
        Ok(found)
    }

    /// Adds one term's share to the passages and episodes that have it.
    fn score(&mut self, list: &[(i64, Posting)], totals: Totals, admits_row: &dyn Fn(i64) -> bool) {
        let by_episode = || list.chunk_by(|a, b| row_of(a.0) == row_of(b.0));
        let idf = |holders: usize, all: i64| {
            (1.0 + ((all as f32 - holders as f32).max(0.0) + 0.5) / (holders as f32 + 0.5)).ln()
        };
        let (passage_idf, episode_idf) = (idf(list.len(), totals.passages), idf(by_episode().count(), totals.episodes));
        let usual_length = (totals.words as f32 / totals.passages.max(1) as f32).max(1.0);
        let saturate = |count: f32, length: f32| count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length));
        for postings in by_episode().filter(|postings| admits_row(row_of(postings[0].0))) {
            self.passages.extend(postings.iter().map(|&(key, posting)| Match {
                key,
                bm25: passage_idf * saturate(posting.count(), posting.length() / usual_length),
                question: posting.is_question(),
                speaker: posting.is_speaker(),
            }));
            let count = postings.iter().map(|(_, posting)| posting.count()).sum();
            self.episodes.entry(row_of(postings[0].0)).or_default().bm25 += episode_idf * saturate(count, 1.0);
        }
    }

    pub fn at(&self, key: i64) -> Match {
        self.passages
            .binary_search_by_key(&key, |one| one.key)
            .map_or(Match { key, ..Match::default() }, |at| self.passages[at])
    }

    /// Which of the query's terms a passage has, a bit for each.
    pub fn mask(&self, key: i64) -> u128 {
        self.holders
            .iter()
            .enumerate()
            .fold(0, |mask, (bit, keys)| mask | u128::from(keys.binary_search(&key).is_ok()) << bit)
    }
}

pub fn row_of(key: i64) -> i64 {
    Episode::split_key(key).0
}
