//! The hashes by which forgotten text is known again.

use anyhow::Result;

use crate::base::text;
use crate::base::time::Time;
use crate::lang::prose;
use crate::model::{Episode, Group, Passage};
use crate::store::Store;

/// A tombstone's form of some text.
pub fn mark(parts: &[&str]) -> String {
    text::fingerprint(&[&["forgotten"], parts].concat())
}

/// The tombstone of a whole text, whichever headings stand above it.
pub fn body_mark(body: &str) -> String {
    mark(&[prose::below_headings(body)])
}

/// Stands for a removed episode whose id on the server was never learnt. Its facts there bear its time.
pub fn time_mark(time: Time) -> String {
    mark(&["time", &time.to_string()])
}

pub fn was_forgotten(store: &Store, group: &Group, body: &str) -> Result<bool> {
    store.is_buried(group, &body_mark(body))
}

/// Whether the passage with this text or link was forgotten out of the episode with this key.
pub fn was_forgotten_in(store: &Store, group: &Group, key: &str, text_or_link: &str) -> Result<bool> {
    store.is_buried(group, &mark(&[key, text_or_link]))
}

/// Drops the passages that were forgotten out of the episode with this key. Says if there were any.
pub fn leave_out_forgotten(store: &Store, group: &Group, key: &str, passages: &mut Vec<Passage>) -> Result<bool> {
    if !store.is_buried(group, &mark(&[key]))? {
        return Ok(false);
    }
    for passage in std::mem::take(passages) {
        let forgotten = |part: &str| was_forgotten_in(store, group, key, part);
        if !forgotten(&passage.text)? && !passage.link.as_deref().map_or(Ok(false), forgotten)? {
            passages.push(passage);
        }
    }
    Ok(true)
}

/// Whether any passage was ever forgotten out of an episode.
pub fn has_gaps(store: &Store, episode: &Episode) -> Result<bool> {
    store.is_buried(&episode.group, &mark(&[&episode.key]))
}
