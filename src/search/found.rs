//! What the indexes say of a query, before any passage is read.

use anyhow::Result;
use foldhash::HashMap;

use super::candidates::keep_best;
use super::evidence::Evidence;
use super::keywords::Matches;
use super::query::Query;
use super::request::Rows;
use super::vectors::Meaning;
use super::weights::bm25::IMAGINED_PASSAGES;
use crate::model::{Group, PassageKey};
use crate::store::Store;

pub struct Found {
    pub groups: Vec<Group>,
    /// The rows of the episodes that a narrowed search may return.
    pub allowed: Option<Rows>,
    pub matches: Matches,
    pub meaning: Option<Meaning>,
    /// The likeness of the passages nearest in meaning, by key.
    pub nearest: HashMap<PassageKey, f32>,
}

impl Found {
    pub fn has_meaning(&self) -> bool {
        self.meaning.is_some()
    }

    /// The keys of the best passages by keywords, with their BM25, the best first.
    pub fn best_by_keywords(&self, count: usize) -> Vec<(f32, PassageKey)> {
        let mut scored = self.matches.passages.iter().map(|one| (one.bm25, one.key)).collect();
        keep_best(&mut scored, count);
        scored
    }

    /// The same with one passage for each episode, so that a long conversation cannot crowd out a note.
    pub fn best_of_each_episode(&self, count: usize) -> Vec<(f32, PassageKey)> {
        let mut scored = Vec::new();
        for episode in &self.matches.episodes {
            let passages = &self.matches.passages[episode.passages.clone()];
            if let Some(best) = passages.iter().find(|one| one.bm25 == episode.best_passage) {
                scored.push((best.bm25, best.key));
            }
        }
        keep_best(&mut scored, count);
        scored
    }

    /// Completes the evidence of these passages with the query's commonest terms. It works only once.
    pub fn look_up(&mut self, store: &Store, query: &Query, keys: impl Iterator<Item = PassageKey>) -> Result<()> {
        self.matches.look_up(store, &self.groups, query, keys)
    }

    /// The keys of the passages nearest in meaning, with their likeness, the best first.
    pub fn best_by_meaning(&self, count: usize) -> Vec<(f32, PassageKey)> {
        let mut scored = self.nearest.iter().map(|(key, likeness)| (*likeness, *key)).collect();
        keep_best(&mut scored, count);
        scored
    }

    /// How many passages were searched.
    pub fn passages(&self) -> f32 {
        self.matches.size.exp() - IMAGINED_PASSAGES
    }

    pub fn bm25(&self, key: PassageKey) -> f32 {
        self.matches.at(key).bm25
    }

    /// `None` without a model, or while the passage has no vector.
    pub fn likeness(&self, store: &Store, key: PassageKey) -> Result<Option<f32>> {
        match (self.nearest.get(&key), &self.meaning) {
            (None, Some(meaning)) => meaning.likeness_at(store, key),
            (known, _) => Ok(known.copied()),
        }
    }

    /// How far a passage's words in common with the query are beyond chance.
    pub fn evidence(&self, query: &Query, key: PassageKey) -> Evidence {
        Evidence::weigh(query, &self.matches, key, None)
    }

    /// How surprising it is to meet each term of the query, in nats.
    pub fn rarity(&self) -> &[f32] {
        &self.matches.rarity
    }
}
