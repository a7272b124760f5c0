//! Results as plain lines, for a model that reads them. Every character costs it attention, so they hold little more
//! than what was said, and come in order of time, so that it can see what followed from what.

use anyhow::Result;

use super::ask::Answer;
use super::frame;
use crate::base::text;
use crate::model::{Episode, Part, Passage, Role, Scope};
use crate::search::recalled::Recalled;
use crate::search::target::{self, Target};
use crate::search::{Hit, briefing, refrain};
use crate::store::Store;

/// In characters: what an answer takes unless more is asked for.
pub const ROOM: usize = 3000;

/// If nothing matches well, only this many of the nearest are shown.
const NEAREST: usize = 3;

/// In characters: how much is shown of what the user said next, and of each passage around the one asked for.
const NEXT_TURN: usize = 140;
const NEIGHBOUR: usize = 500;

/// Reading around a passage looks this many times as far as it shows, since narration is passed over.
const STRIDE: u32 = 4;

#[derive(Default)]
pub struct Digest {
    pub text: String,
    pub ids: Vec<String>,
}

/// How much of an answer is wanted.
pub struct Extent {
    pub characters: usize,
    /// Each text whole, instead of the part that matches.
    pub whole: bool,
}

/// The best results that fit, the oldest first. `is_search` is false for an overview, which has nothing to match.
pub fn of_answer(store: &Store, answer: Answer, is_search: bool, extent: &Extent) -> Result<Digest> {
    let Answer { mut results, warnings, is_good } = answer;
    let is_weak = is_search && !is_good;
    let heading = match (results.is_empty(), is_weak) {
        (true, _) => "Nothing in the memory matches.",
        (false, true) => "Nothing in the memory matches well. These are only the nearest, and may be unrelated:",
        (false, false) => "Oldest first. read_around gives more of an id.",
    };
    if is_weak {
        results.truncate(NEAREST);
    }

    let mut entries = Vec::new();
    let mut characters = heading.len();
    for result in &results {
        let entry = entry(store, result, &entries, extent.whole)?;
        characters += entry.chars().count() + 1;
        if characters > extent.characters && !entries.is_empty() {
            break;
        }
        entries.push((result, entry));
    }
    entries.sort_by_key(|(result, _)| (result.time, &result.episode_id, serial_of(result)));

    let mut lines = vec![heading.to_owned()];
    lines.extend(entries.iter().map(|(_, entry)| entry.clone()));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {}.", frame::inert(warning))));
    Ok(Digest { text: lines.join("\n"), ids: entries.iter().map(|(result, _)| result.id.clone()).collect() })
}

fn serial_of(result: &Recalled) -> Option<u32> {
    result.id.split_once('.')?.1.parse().ok()
}

/// A result's line, and under a turn what the user said next. That is where it was accepted or turned down.
fn entry(store: &Store, result: &Recalled, earlier: &[(&Recalled, String)], whole: bool) -> Result<String> {
    let mut item = result.clone();
    if !whole {
        item.text.clone_from(&result.span);
    }
    // What a server gave is not stored.
    let Ok(Target { episode, passage }) = target::find(store, &result.id) else { return Ok(frame::line(&item)) };
    if store.is_talk(&episode)? {
        item.name.clear();
    }
    let mut entry = frame::line(&item);
    if let Some(turn) = passage.filter(|_| episode.role == Role::Conversation)
        && let Some(next) = next_prompt(store, &episode, &turn)?
        && earlier.iter().all(|(other, _)| other.id != next.id())
    {
        let words = text::headline(&refrain::without(store, &next.passage.text)?, NEXT_TURN);
        entry.push_str(&format!("\n  The user then said: {}", frame::inert(&words)));
    }
    Ok(entry)
}

fn next_prompt(store: &Store, conversation: &Episode, turn: &Passage) -> Result<Option<Hit>> {
    let answered_until = store.exchange_from(conversation, turn.position)?.last().map(|last| last.position);
    let after = if turn.part() == Part::Prompt { answered_until.unwrap_or(u32::MAX) } else { turn.position };
    let Some(prompt) = store.next_of_part(conversation, Part::Prompt, after)? else { return Ok(None) };
    let mut hit = Hit::unasked(conversation.clone(), prompt, 0.0);
    Ok(hit.keeps_most_without_retired(store, None)?.then_some(hit))
}

/// What an id stands for, whole, between the passages before and after it. A distilled memory is followed by the
/// turns around the words that it quotes.
pub fn around(store: &Store, id: &str, before: u32, after: u32) -> Result<Digest> {
    let mut target = target::cited(store, id)?;
    let mut digest = Digest::default();
    if target.episode.role.is_statement() && target.passage.is_none() {
        let source = quoted_by(store, &target.episode)?;
        let body = store.body(&target.episode)?;
        if let Some(mut hit) = briefing::whole(store, target.episode, 0.0)? {
            hit.episode.serials = 1;
            hit.passage.text = body;
            digest.add(store, hit, usize::MAX)?;
        }
        let Some(source) = source else { return Ok(digest) };
        digest.text.push_str("It rests on:\n");
        target = source;
    }

    let centre = target.passage.map_or(0, |passage| passage.position);
    let earlier = neighbours(store, &target.episode, (centre.saturating_sub(STRIDE * before)..centre).rev(), before)?;
    let later = neighbours(store, &target.episode, centre + 1..=centre + STRIDE * after, after)?;
    let own = store.passage_at(&target.episode, centre)?;
    for passage in earlier.into_iter().rev().chain(own).chain(later) {
        let limit = if passage.position == centre { usize::MAX } else { NEIGHBOUR };
        digest.add(store, Hit::unasked(target.episode.clone(), passage, 0.0), limit)?;
    }
    Ok(digest)
}

fn quoted_by(store: &Store, memory: &Episode) -> Result<Option<Target>> {
    for support in store.supports_of(memory)? {
        if let Some(row) = support.episode
            && let Some(episode) = store.episode_at(&Scope::All, row)?
            && let Some(passage) = store.passage_numbered(&episode, support.serial)?
        {
            return Ok(Some(Target { episode, passage: Some(passage) }));
        }
    }
    Ok(None)
}

/// The first `count` passages at these positions that are more than narration.
fn neighbours(
    store: &Store,
    episode: &Episode,
    positions: impl Iterator<Item = u32>,
    count: u32,
) -> Result<Vec<Passage>> {
    let mut passages = Vec::new();
    for position in positions {
        let Some(passage) = store.passage_at(episode, position)? else { break };
        if passage.part != Some(Part::Work) && passages.len() < count as usize {
            passages.push(passage);
        }
    }
    Ok(passages)
}

impl Digest {
    fn add(&mut self, store: &Store, mut hit: Hit, limit: usize) -> Result<()> {
        hit.keeps_most_without_retired(store, None)?;
        let mut item = Recalled::from(&hit);
        item.text = text::headline(&item.text, limit);
        if !self.ids.is_empty() || store.is_talk(&hit.episode)? {
            item.name.clear();
        }
        self.text.push_str(&frame::line(&item));
        self.text.push('\n');
        // Only what was given whole counts as told.
        if limit == usize::MAX {
            self.ids.push(item.id);
        }
        Ok(())
    }
}
