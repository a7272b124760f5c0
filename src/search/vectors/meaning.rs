//! Embeds a query, and compares it with the store's vectors.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use foldhash::HashMap;

use super::space::Space;
use crate::config::Config;
use crate::embed::choice::Embedding;
use crate::embed::embedder::Purpose;
use crate::lang::redact;
use crate::model::{EpisodeRow, Group, PassageKey, Scope};
use crate::search::candidates::keep_best;
use crate::search::query::Query;
use crate::search::speakers;
use crate::store::Store;

/// Sketches only shortlist; this many times as many as are wanted are then compared in full.
const SHORTLIST: usize = 4;

/// A query being embedded on another thread.
pub struct Thinking(mpsc::Receiver<Result<Meaning>>);

/// Starts to embed a query, unless there is no model or the store has no vectors of it.
pub fn begin(
    config: &Config,
    store: &Store,
    scope: &Scope,
    query: &Query,
    purpose: Purpose,
) -> Result<Option<Thinking>> {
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
            let vector = space.quantise(&model.embed(&[query], purpose)?[0], purpose);
            anyhow::ensure!(
                vector.len() == space.size,
                "the embedding model's size has changed: run `pbg model install`"
            );
            let _ = sender.send(Ok(Meaning { vector, is_sound, space }));
            Ok(())
        };
        let _ = embed().map_err(|error| drop(sender.send(Err(error))));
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
    space: Space,
}

impl Meaning {
    pub fn is_faint(&self, likeness: f32) -> bool {
        likeness < self.space.faintest()
    }

    pub fn likeness_at(&self, store: &Store, key: PassageKey) -> Result<Option<f32>> {
        Ok(store.vector(key)?.map(|vector| self.space.likeness(&self.vector, &vector)))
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
            store.compare_signs(
                group,
                &self.vector,
                #[inline(always)]
                |key, distance| {
                    if distance <= cutoff && admits(key.row()) {
                        shortlist.push((-(distance as f32), key));
                        if shortlist.len() > wanted.saturating_mul(4) {
                            keep_best(&mut shortlist, wanted);
                            cutoff = shortlist.last().map_or(cutoff, |(score, _)| -score as u32);
                        }
                    }
                },
            )?;
        }
        keep_best(&mut shortlist, wanted);
        // Neighbours share a page of the store.
        shortlist.sort_unstable_by_key(|(_, key)| *key);
        for (score, key) in &mut shortlist {
            *score = self.likeness_at(store, *key)?.unwrap_or(0.0);
        }
        keep_best(&mut shortlist, count);
        Ok(shortlist.into_iter().map(|(likeness, key)| (key, likeness)).collect())
    }
}
