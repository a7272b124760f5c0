//! Gives stored passages their vectors, a slice at a time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::meaning::{Space, cosine, quantise};
use super::wording::{self, Wording};
use crate::config::Config;
use crate::embed::choice::Embedding;
use crate::embed::embedder::{Embedder, PASSAGE_TOKENS};
use crate::model::{Group, Part, PassageKey, Scope};
use crate::search::refrain;
use crate::store::Store;

/// Sentences with nothing in common, to see what cosine a model gives to that.
const UNRELATED: [&str; 6] = [
    "The lighthouse keeper painted the stairs green.",
    "Rotate the database credentials every quarter.",
    "A violin sonata in three movements.",
    "Why does the button overlap the footer on phones?",
    "Knead the dough until it springs back.",
    "Invoices are payable within thirty days.",
];

/// How many passages wait for a vector. With no embedder, none do.
pub fn pending(config: &Config, store: &Store) -> Result<usize> {
    let Some(embedder) = Embedding::ready(config) else { return Ok(0) };
    match Space::stored(store, &embedder)? {
        Some(_) => store.count_unembedded(),
        None => Ok(store.totals(&store.groups(&Scope::All)?)?.passages as usize),
    }
}

/// Embeds the most urgent passages until none is left, or `go_on` says no. That is called after
/// each slice, with the slice's size.
pub fn embed_backlog(config: &Config, store: &Store, mut go_on: impl FnMut(usize) -> bool) -> Result<()> {
    let Some(embedder) = Embedding::ready(config) else { return Ok(()) };
    if pending(config, store)? == 0 {
        return Ok(());
    }
    let model = embedder.load()?;
    let space = Space::stored(store, &embedder)?.map_or_else(|| enter_space(store, &embedder, &*model), Ok)?;
    let slice = if model.is_remote() { 128 } else { 32 };
    loop {
        let keys = store.unembedded(slice)?;
        let texts = keys.iter().map(|key| Ok(wording(store, *key)?.map(|(_, text)| text).unwrap_or_default()));
        let texts: Vec<_> = texts.collect::<Result<_>>()?;
        if texts.is_empty() {
            return Ok(());
        }
        let vectors = wording::embed_passages(&*model, &texts)?;
        if vectors.iter().any(|vector| vector.len() != space.size) {
            store.put_setting(Space::SETTING, "")?;
            anyhow::bail!("the embedding model's size has changed: run `pbg sync` to embed everything again");
        }
        store.transaction(|| {
            let mut by_group = BTreeMap::<Group, Vec<_>>::new();
            for ((key, text), vector) in keys.iter().zip(&texts).zip(&vectors) {
                // The passage may have been replaced while the model ran.
                if let Some((group, _)) = wording(store, *key)?.filter(|(_, now)| now == text) {
                    by_group.entry(group).or_default().push((*key, quantise(vector)));
                }
            }
            ensure!(
                !by_group.is_empty() || store.unembedded(slice)? != keys,
                "the store has stray passages: run `pbg verify --repair`"
            );
            by_group.iter().try_for_each(|(group, vectors)| store.put_vectors(group, vectors))
        })?;
        if !go_on(keys.len()) {
            return Ok(());
        }
    }
}

/// Drops the vectors of any earlier model, once the new one is known to work.
fn enter_space(store: &Store, embedder: &Embedding, model: &dyn Embedder) -> Result<Space> {
    let probes: Vec<_> =
        model.embed(&UNRELATED.map(String::from), PASSAGE_TOKENS)?.iter().map(|vector| quantise(vector)).collect();
    let cosines: Vec<_> = (0..probes.len())
        .flat_map(|a| (0..a).map(move |b| (a, b)))
        .map(|(a, b)| cosine(&probes[a], &probes[b]))
        .collect();
    let baseline = (cosines.iter().sum::<f32>() / cosines.len() as f32).clamp(0.0, 0.95);
    let space = Space { embedder: embedder.name(), size: probes[0].len(), baseline };
    store.transaction(|| {
        store.reset_vectors()?;
        store.put_setting(Space::SETTING, &serde_json::to_string(&space)?)
    })?;
    Ok(space)
}

/// A passage's group and wording, if it is still stored.
fn wording(store: &Store, key: PassageKey) -> Result<Option<(Group, Wording)>> {
    let (row, position) = (key.row(), key.position());
    let Some(episode) = store.episode_at(&Scope::All, row)? else { return Ok(None) };
    let mut passage = store.passage_at(&episode, position)?;
    if let Some(prompt) = passage.as_mut().filter(|passage| passage.part == Some(Part::Prompt)) {
        let own = refrain::without(store, &prompt.text)?;
        if !own.is_empty() {
            prompt.text = own;
        }
    }
    Ok(passage.map(|passage| (episode.group.clone(), Wording::of(&episode, &passage))))
}
