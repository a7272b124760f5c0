//! Notices when the user says again what the memory already held. That only counts, and brings the memory up sooner.

use anyhow::Result;

use super::typed::{self, Sentence};
use crate::config::Settings;
use crate::lang::{prose, similar, spans, terms};
use crate::memory::write::repeats;
use crate::model::{Change, Episode, Role};
use crate::store::Store;

/// A sentence says a memory again if each has this share of the other's telling terms, and they have this many.
const SHARE_OF_SENTENCE: f32 = 0.6;
const SHARE_OF_MEMORY: f32 = 0.5;
const FEWEST_TERMS: usize = 2;

/// Looks through the sentences of a conversation for close repeats of a memory. A model finds those in other words.
pub fn look_through(store: &Store, settings: &Settings, conversation: &Episode, sentences: &[Sentence]) -> Result<()> {
    let scope = store.scope_of(&conversation.group)?;
    let mut among = None;
    for sentence in sentences {
        if sentence.terms.len() < FEWEST_TERMS || spans::is_question(&sentence.text) {
            continue;
        }
        let known = repeats::statements_among(store, &scope, &sentence.text, settings, &mut among)?;
        if let Some(hit) = known.iter().find(|hit| hit.episode.stands() && says_again(sentence, &hit.passage.text)) {
            note(store, &hit.episode, conversation, sentence)?;
        }
    }
    Ok(())
}

fn says_again(sentence: &Sentence, memory: &str) -> bool {
    let held = typed::telling_terms(memory);
    let shared: Vec<_> = sentence.terms.intersection(&held).collect();
    shared.len() >= FEWEST_TERMS
        && shared.iter().any(|term| !terms::is_everyday(term))
        && shared.len() as f32 >= SHARE_OF_SENTENCE * sentence.terms.len() as f32
        && shared.len() as f32 >= SHARE_OF_MEMORY * held.len() as f32
        && !similar::seems_opposed(without_protest(&sentence.text), memory)
}

/// The "no" of "No, use pnpm" denies nothing in the sentence.
fn without_protest(sentence: &str) -> &str {
    sentence.split_once([',', ':']).filter(|(lead, _)| prose::word_count(lead) <= 3).map_or(sentence, |(_, rest)| rest)
}

/// Counts one miss for a memory in a conversation, if pbg had it from elsewhere by then.
pub fn note(store: &Store, memory: &Episode, conversation: &Episode, said: &Sentence) -> Result<()> {
    let was_held = memory.role == Role::Note
        && memory.stands()
        && !memory.retells()
        && memory.time <= said.time
        && memory.session != conversation.session;
    let is_counted = |change: &Change| matches!(change, Change::Missed(turn) if turn.starts_with(&conversation.id));
    if was_held && !store.changes_of(memory)?.iter().any(is_counted) {
        store.log(memory, &Change::Missed(said.id.clone()))?;
    }
    Ok(())
}
