//! Embeds a query, and compares it with the store's vectors.

use std::cell::Cell;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::embed::choice::Embedding;
use crate::lang::redact;
use crate::model::{EpisodeRow, Group, PassageKey, Scope};
use crate::search::candidates::keep_best;
use crate::search::query::Query;
use crate::search::speakers;
use crate::store::Store;

/// A query's time grows with its tokens, and a prompt's point is seldom far from its two ends.
const QUERY_TOKENS: usize = 48;

/// Sketches only shortlist; this many times as many as are wanted are then compared in full.
const SHORTLIST: usize = 4;

/// What the stored vectors were made with.
#[derive(Serialize, Deserialize)]
pub(super) struct Space {
    pub embedder: String,
    pub size: usize,
    /// The cosine between unrelated texts: near 0 for MiniLM, and 0.75 for some other models.
    pub baseline: f32,
}

impl Space {
    pub const SETTING: &str = "vectors";

    pub fn stored(store: &Store, embedder: &Embedding) -> Result<Option<Self>> {
        let space = store.setting(Self::SETTING)?.and_then(|json| serde_json::from_str::<Self>(&json).ok());
        Ok(space.filter(|space| space.embedder == embedder.name()))
    }
}

/// One signed byte for each component. Only the direction matters, so no scale is kept.
pub(super) fn quantise(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

pub(super) fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum::<i32>() as f32
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

/// A query being embedded on another thread.
pub struct Thinking(mpsc::Receiver<Result<Meaning>>);

/// Starts to embed a query, unless there is no model or the store has no vectors of it.
pub fn begin(config: &Config, store: &Store, scope: &Scope, query: &Query) -> Result<Option<Thinking>> {
    let Some(embedder) = Embedding::ready(config) else { return Ok(None) };
    let Some(space) = Space::stored(store, &embedder)? else { return Ok(None) };
    let (sender, receiver) = mpsc::channel();
    let query = speakers::left_out(store, scope, query)?;
    std::thread::spawn(move || {
        let embed = || -> Result<()> {
            // The model is unmapped only after the answer has gone.
            let model = embedder.load()?;
            let query = if model.is_remote() { redact::clean(&query) } else { query };
            let is_sound = model.knows_language_of(&query);
            let vector = quantise(&model.embed(&[query], QUERY_TOKENS)?[0]);
            anyhow::ensure!(
                vector.len() == space.size,
                "the embedding model's size has changed: run `pbg model install`"
            );
            let _ = sender.send(Ok(Meaning { vector, is_sound, baseline: space.baseline, compared: Cell::new(0) }));
            Ok(())
        };
        embed().map_err(|error| sender.send(Err(error)))
    });
    Ok(Some(Thinking(receiver)))
}

impl Thinking {
    pub fn wait(self, patience: Duration) -> Result<Meaning> {
        self.0
            .recv_timeout(patience)
            .map_err(|late| anyhow!(late).context("the embedding model did not answer in time"))?
    }
}

pub struct Meaning {
    /// The model knows the query's language, so that likeness alone is reason enough to speak.
    pub is_sound: bool,
    vector: Vec<u8>,
    baseline: f32,
    compared: Cell<i64>,
}

impl Meaning {
    /// How many embedded passages it has been compared with.
    pub fn compared(&self) -> i64 {
        self.compared.get()
    }

    /// 0 for an unrelated passage and 1 for the same text, whatever the model.
    pub fn likeness_at(&self, store: &Store, key: PassageKey) -> Result<Option<f32>> {
        Ok(store.vector(key)?.map(|vector| (cosine(&self.vector, &vector) - self.baseline) / (1.0 - self.baseline)))
    }

    /// The `count` passages nearest in meaning, with their likeness.
    pub fn nearest(
        &self,
        store: &Store,
        groups: &[Group],
        count: usize,
        admits: &dyn Fn(EpisodeRow) -> bool,
    ) -> Result<HashMap<PassageKey, f32>> {
        let (wanted, mut shortlist, mut cutoff) = (count.saturating_mul(SHORTLIST), Vec::new(), u32::MAX);
        for group in groups {
            store.compare_signs(group, &self.vector, |key, distance| {
                self.compared.set(self.compared.get() + 1);
                if distance <= cutoff && admits(key.row()) {
                    shortlist.push((-(distance as f32), key));
                    if shortlist.len() > wanted.saturating_mul(4) {
                        keep_best(&mut shortlist, wanted);
                        cutoff = shortlist.last().map_or(cutoff, |(score, _)| -score as u32);
                    }
                }
            })?;
        }
        keep_best(&mut shortlist, wanted);
        for (score, key) in &mut shortlist {
            *score = self.likeness_at(store, *key)?.unwrap_or(0.0);
        }
        keep_best(&mut shortlist, count);
        Ok(shortlist.into_iter().map(|(likeness, key)| (key, likeness)).collect())
    }
}
