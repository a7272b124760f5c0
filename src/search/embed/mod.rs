//! Meaning as vectors: which model makes them, and how a query's is compared with the store's.

mod backlog;
mod bert;
pub mod install;
mod server;
mod wording;
mod wordpiece;

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use backlog::{embed_backlog, pending};

use super::candidates::keep_best;
use super::keywords::row_of;
use super::{Query, speakers};
use crate::config::Config;
use crate::scope::{Group, Scope};
use crate::store::Store;

/// A query's time grows with its tokens, and a prompt's point is seldom far from its two ends.
const QUERY_TOKENS: usize = 48;
const PASSAGE_TOKENS: usize = 256;
/// Sketches only shortlist; this many times as many as are wanted are then compared in full.
const SHORTLIST: usize = 4;

/// Where vectors come from.
#[derive(Clone)]
pub enum Embedder {
    Local { name: String, folder: PathBuf },
    Server(server::Server),
}

impl Embedder {
    /// The configured embedder, installed or not. `None` is `off`.
    pub fn chosen(config: &Config) -> Option<Self> {
        let settings = &config.settings.embedder;
        let name = settings.model.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or(install::DEFAULT_MODEL);
        match settings.url.as_deref().filter(|url| !url.trim().is_empty()) {
            _ if name == "off" => None,
            Some(url) => {
                Some(Self::Server(server::Server::new(url, name, config.environment.get(&settings.api_key_env))))
            }
            None => {
                let (name, folder) = install::locate(config, name);
                Some(Self::Local { name, folder })
            }
        }
    }

    /// The configured embedder, if it can be used now.
    pub fn ready(config: &Config) -> Option<Self> {
        Self::chosen(config)
            .filter(|embedder| !matches!(embedder, Self::Local { folder, .. } if !folder.join(bert::WEIGHTS).exists()))
    }

    /// Vectors made under different names cannot be compared.
    pub fn name(&self) -> String {
        match self {
            Self::Local { name, .. } => name.clone(),
            Self::Server(server) => server.name(),
        }
    }

    fn load(&self) -> Result<Loaded> {
        Ok(match self {
            Self::Local { folder, .. } => Loaded::Local(Box::new(bert::Model::load(folder).with_context(|| {
                format!("cannot use the embedding model in {}: run `pbg model install`", folder.display())
            })?)),
            Self::Server(server) => Loaded::Server(server.clone()),
        })
    }

    /// The vector of one text, of length 1.
    pub fn vector_of(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.load()?.embed(&[text.to_owned()], PASSAGE_TOKENS)?.swap_remove(0))
    }
}

enum Loaded {
    Local(Box<bert::Model>),
    Server(server::Server),
}

impl Loaded {
    /// One vector of length 1 for each text.
    fn embed(&self, texts: &[String], max_tokens: usize) -> Result<Vec<Vec<f32>>> {
        let mut vectors = match self {
            Self::Local(model) => model.embed(texts, max_tokens)?,
            Self::Server(server) => server.embed(texts)?,
        };
        vectors.iter_mut().for_each(|vector| normalise(vector));
        Ok(vectors)
    }
}

fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// What the stored vectors were made with.
#[derive(Serialize, Deserialize)]
struct Space {
    embedder: String,
    size: usize,
    /// The cosine between unrelated texts: near 0 for MiniLM, and 0.75 for some other models.
    baseline: f32,
}

impl Space {
    const SETTING: &str = "vectors";

    fn stored(store: &Store, embedder: &Embedder) -> Result<Option<Self>> {
        let space = store.setting(Self::SETTING)?.and_then(|json| serde_json::from_str::<Self>(&json).ok());
        Ok(space.filter(|space| space.embedder == embedder.name()))
    }
}

/// One signed byte for each component. Only the direction matters, so no scale is kept.
fn quantise(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum::<i32>() as f32
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

/// A query being embedded on another thread.
pub struct Thinking(mpsc::Receiver<Result<Meaning>>);

/// Starts to embed a query, unless there is no model or the store has no vectors of it.
pub fn begin(config: &Config, store: &Store, scope: &Scope, query: &Query) -> Result<Option<Thinking>> {
    let Some(embedder) = Embedder::ready(config) else { return Ok(None) };
    let Some(space) = Space::stored(store, &embedder)? else { return Ok(None) };
    let (sender, receiver) = mpsc::channel();
    let query = speakers::left_out(store, scope, query)?;
    std::thread::spawn(move || {
        let embed = || -> Result<()> {
            let query = if matches!(embedder, Embedder::Server(_)) { crate::redact::clean(&query) } else { query };
            // The model is unmapped only after the answer has gone.
            let model = embedder.load()?;
            let is_sound = !matches!(&model, Loaded::Local(model) if !model.tokenizer.knows_language_of(&query));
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
    pub fn likeness_at(&self, store: &Store, key: i64) -> Result<Option<f32>> {
        Ok(store.vector(key)?.map(|vector| (cosine(&self.vector, &vector) - self.baseline) / (1.0 - self.baseline)))
    }

    /// The `count` passages nearest in meaning, with their likeness.
    pub fn nearest(
        &self,
        store: &Store,
        groups: &[Group],
        count: usize,
        admits: &dyn Fn(i64) -> bool,
    ) -> Result<HashMap<i64, f32>> {
        let (wanted, mut shortlist, mut cutoff) = (count.saturating_mul(SHORTLIST), Vec::new(), u32::MAX);
        for group in groups {
            store.compare_signs(group, &self.vector, |key, distance| {
                self.compared.set(self.compared.get() + 1);
                if distance <= cutoff && admits(row_of(key)) {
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
