//! The passages that one call to a distiller reads.

use anyhow::Result;

use super::work::{Text, Work};
use crate::lang::terms;
use crate::memory::pause::Pauses;
use crate::memory::{Writer, handoff};
use crate::model::{Channel, Content, Draft, Episode, Group, Part, Passage, Role, Scope, USER};
use crate::search::refrain;
use crate::store::Store;
use crate::transcript::{self, condense};

/// In bytes. A conversation is read in long stretches, since its conclusion may undo its middle.
const CONVERSATION_WINDOW: usize = 120_000;

const DOCUMENT_WINDOW: usize = 12_000;

/// Of a prompt, a distiller reads this many passages from each end. What lies between was pasted.
const PASTE_ENDS: usize = 6;

const FACTS_PER_WINDOW: usize = 12;

/// With fewer telling words than this, a slice is small talk, unless the user states something in it.
pub(super) const FEWEST_TERMS: usize = 8;

const FEWEST_TERMS_OF_A_STATEMENT: usize = 3;

pub struct Slice {
    /// `None` for a subagent's transcript, which is not stored.
    pub episode: Option<Episode>,
    pub group: Group,
    pub channel: Channel,
    pub passages: Vec<Passage>,
    pub limit: usize,
    pub distilling: bool,
    pub code_entities: bool,
    /// Whether a handoff is asked for, and the one that it will replace.
    pub hands_off: bool,
    pub earlier_handoff: Option<String>,
}

impl Slice {
    /// The slices still to be read for `work`, in order. None if its text is gone.
    pub fn all(writer: &Writer, work: &Work, most_bytes: usize) -> Result<Vec<Self>> {
        let store = writer.store;
        let (episode, passages) = match &work.text {
            Text::Stored { episode, after, last } => {
                let Some(episode) = store.episode_at(&Scope::All, *episode)? else { return Ok(Vec::new()) };
                let mut passages = store.passages(&episode)?;
                passages.retain(|passage| passage.serial > *after && passage.serial <= *last);
                passages.sort_by_key(|passage| passage.serial);
                let passages = if episode.role == Role::Conversation { standing(store, passages)? } else { passages };
                (Some(episode), passages)
            }
            Text::Subagent(path) => {
                let reading = transcript::read(path, None, None, true)?.unwrap_or_default();
                let pauses = Pauses::of(store, &work.group)?.and_at(store, reading.folder.as_deref())?;
                let mut records = reading.records;
                records.retain(|record| !record.moment.is_some_and(|moment| pauses.cover(moment)));
                let draft = Draft::new(work.group.clone(), "", "", Content::Turns(condense::condense(&records)));
                (None, writer.prepare(draft)?.into_passages())
            }
        };
        let window = if work.distilling.is_some() { CONVERSATION_WINDOW } else { DOCUMENT_WINDOW };
        let mut windows = split(passages, window.min(most_bytes));
        if episode.is_none() {
            // A subagent's findings are at its end.
            windows = windows.pop().into_iter().collect();
        }
        let limit = work
            .distilling
            .as_ref()
            .map_or(FACTS_PER_WINDOW, |distilling| distilling.limit.div_ceil(windows.len().max(1)));
        let session = work.distilling.as_ref().map(|distilling| &distilling.session);
        let key = session.map(|session| Episode::key_for(&handoff::Handoff::key(session)));
        let earlier = episode.as_ref().zip(key).map(|(episode, key)| store.episode_keyed(&episode.group, &key));
        let earlier_handoff = earlier.transpose()?.flatten().map(|handoff| store.body(&handoff)).transpose()?;
        let slice = |passages| Self {
            hands_off: session.is_some() && episode.is_some(),
            earlier_handoff: earlier_handoff.clone(),
            group: episode.as_ref().map_or(&work.group, |episode| &episode.group).clone(),
            channel: work
                .distilling
                .as_ref()
                .map(|distilling| distilling.channel)
                .or(episode.as_ref().map(|episode| episode.channel))
                .unwrap_or(Channel::Other),
            code_entities: work.distilling.is_some() || episode.as_ref().is_some_and(|episode| episode.code_entities),
            episode: episode.clone(),
            passages,
            limit,
            distilling: work.distilling.is_some(),
        };
        Ok(windows.into_iter().map(slice).collect())
    }

    pub fn title(&self) -> Option<&str> {
        self.episode.as_ref().filter(|_| !self.distilling).map(|episode| episode.name.as_str())
    }
}

/// The turns without what was rewound, what a wrapper added, and the middle of a long paste.
fn standing(store: &Store, turns: Vec<Passage>) -> Result<Vec<Passage>> {
    let mut kept = Vec::new();
    for turn in turns.chunk_by(|a, b| (a.part(), a.record, a.time) == (b.part(), b.record, b.time)) {
        let middle =
            if turn[0].part() == Part::Prompt { PASTE_ENDS..turn.len().saturating_sub(PASTE_ENDS) } else { 0..0 };
        for (_, passage) in
            turn.iter().enumerate().filter(|(at, one)| !middle.contains(at) && one.part() != Part::Rewound)
        {
            let text = if passage.part() == Part::Prompt {
                refrain::without(store, &passage.text)?
            } else {
                passage.text.clone()
            };
            kept.extend((!text.is_empty()).then(|| Passage { text, ..passage.clone() }));
        }
    }
    Ok(kept)
}

pub(super) fn is_users_statement(passage: &Passage) -> bool {
    let telling = || terms::asked(&passage.text).into_iter().filter(|term| !terms::is_routine(term)).count();
    passage.speaker.as_deref() == Some(USER) && !passage.text.ends_with('?') && telling() >= FEWEST_TERMS_OF_A_STATEMENT
}

/// Windows of about equal size, each of about `window` bytes at most.
fn split(passages: Vec<Passage>, window: usize) -> Vec<Vec<Passage>> {
    let total: usize = passages.iter().map(|passage| passage.text.len()).sum();
    let share = total.div_ceil(total.div_ceil(window).max(1)).max(1);
    let (mut windows, mut before): (Vec<Vec<Passage>>, usize) = (Vec::new(), 0);
    for passage in passages {
        let opens_window = before / share >= windows.len();
        before += passage.text.len();
        match windows.last_mut().filter(|_| !opens_window) {
            Some(window) => window.push(passage),
            None => windows.push(vec![passage]),
        }
    }
    windows
}
