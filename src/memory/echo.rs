//! Claude tends to say a new rule back in its own words. That echo must not outlive the rule.

use anyhow::Result;

use super::remove::GAP;
use super::{ASSISTANT, Episode, Passage, similar};
use crate::store::Store;
use crate::text;

/// The agent's passages that answer the one with this serial.
pub fn replies_to(store: &Store, conversation: &Episode, serial: u32) -> Result<Vec<Passage>> {
    let mut replies = store.exchange_after(conversation, serial)?;
    replies.retain(|passage| passage.speaker.as_deref() == Some(ASSISTANT));
    Ok(replies)
}

/// `reply` with a gap for each sentence that takes up two thirds of what `statement` is about.
pub fn without(statement: &str, reply: &str) -> String {
    let (subjects, mut rest) = (similar::subjects(statement), reply.to_owned());
    for (start, end) in text::sentences(reply).into_iter().rev() {
        let shared = similar::subjects(&reply[start..end]).intersection(&subjects).count();
        if shared >= 2 && shared * 3 >= subjects.len() * 2 {
            rest.replace_range(start..end, GAP);
        }
    }
    rest
}
