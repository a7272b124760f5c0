//! Gives stored passages their vectors, a slice at a time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::space::Space;
use super::wording::{self, Wording};
use crate::config::Config;
use crate::embed::choice::Embedding;
use crate::embed::embedder::Purpose;
use crate::model::{Group, Part, PassageKey, Scope};
use crate::search::refrain;
use crate::store::Store;

/// How many passages go to the model at once.
const SLICE: usize = 128;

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
    if store.count_episodes()? == 0 {
        return Ok(());
    }
    // Even with nothing to embed, a model that an earlier release installed is packed and calibrated here.
    let model = if pending(config, store)? > 0 { embedder.load_checked() } else { embedder.load() }?;
    let space = Space::enter(store, &embedder, &*model)?;
    loop {
        let keys = store.unembedded(SLICE)?;
        let texts = keys.iter().map(|key| Ok(wording(store, *key)?.map(|(_, text)| text).unwrap_or_default()));
        let texts: Vec<_> = texts.collect::<Result<_>>()?;
        if texts.is_empty() {
            return Ok(());
        }
        let vectors = wording::embed_passages(&*model, &texts)?;
        if vectors.iter().any(|vector| vector.len() != space.size) {
            store.put_vector_space(None)?;
            anyhow::bail!("the embedding model's size has changed: run `pbg sync` to embed everything again");
        }
        store.transaction(|| {
            let mut by_group = BTreeMap::<Group, Vec<_>>::new();
            for ((key, text), vector) in keys.iter().zip(&texts).zip(&vectors) {
                // The passage may have been replaced while the model ran.
                if let Some((group, _)) = wording(store, *key)?.filter(|(_, now)| now == text) {
                    by_group.entry(group).or_default().push((*key, space.quantise(vector, Purpose::Passage)));
                }
            }
            ensure!(
                !by_group.is_empty() || store.unembedded(SLICE)? != keys,
                "the store has stray passages: run `pbg verify --repair`"
            );
            by_group.iter().try_for_each(|(group, vectors)| store.put_vectors(group, vectors))
        })?;
        if !go_on(keys.len()) {
            return Ok(());
        }
    }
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
