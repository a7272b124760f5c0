//! What a conversation starts with: the pins, the user's standing preferences, the commands that keep
//! failing, and this branch's handoff.

use std::cmp::Reverse;

use anyhow::Result;

use super::excerpt::Excerpt;
use super::present::{Present, Speech};
use super::situation::Situation;
use super::{failure, handoffs};
use crate::config::failures;
use crate::extract;
use crate::graphiti::{RemoteKind, lookup, merge};
use crate::lang::similar;
use crate::model::{Agent, Category, Channel, Episode, Event, Group, Reason, Role, Scope, Trust};
use crate::search::recalled::Recalled;
use crate::search::weights::standing::FLEET_UNASKED;
use crate::search::{Hit, briefing, usefulness};

/// The most characters for the preferences, for the handoffs, and for what a compacted conversation had settled.
pub const PREFERENCES_ROOM: usize = 1800;

const HANDOFFS_ROOM: usize = 1500;

/// What pins leave of the client's cap when they come with a prompt's own lines.
const LATE_RESERVE: usize = 7000;

const SETTLED_ROOM: usize = 2400;

/// How many of each group's newest and most important preferences compete.
const CONTENDERS: usize = 40;

/// Why a conversation starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Beginning {
    New,
    /// It was resumed or forked, and so has its own context.
    Continued,
    Compacted,
}

pub fn respond(situation: &Situation, occasion: Beginning) -> Result<Speech> {
    let Situation { config, store, scope, .. } = situation;
    let remote = lookup::begin(config, store, &Scope::one(&Group::pins()), None, None, true)?;
    let mut present = Present::to(situation);
    let mut pins: Vec<Recalled> = briefing::pins(store, scope, &config.settings)?.iter().map(Into::into).collect();
    let preferences = preferences(situation)?;
    let (reason, closing, room) = match occasion {
        Beginning::New => (Reason::Handoff, handoffs::of_this_branch(situation)?, HANDOFFS_ROOM),
        Beginning::Continued => (Reason::Handoff, Vec::new(), 0),
        Beginning::Compacted => (Reason::Settled, settled(situation)?, SETTLED_ROOM),
    };
    if let Some(remote) = remote {
        let mut warnings = Vec::new();
        let mut shared_pins = remote.wait(store, &mut warnings)?;
        warnings.iter().for_each(|warning| failures::record(&config.home, "hook session-start", warning));
        shared_pins.retain(|item| item.trust != Trust::External && item.kind == RemoteKind::Episode);
        pins = merge::results(&config.home, pins, shared_pins, usize::MAX);
        pins.sort_by_key(|pin| Reverse((pin.trust, pin.time)));
        pins.truncate(config.settings.recall.pins);
    }
    present.pins(pins, size(&preferences, PREFERENCES_ROOM) + size(&closing, room));
    let preferences_room =
        PREFERENCES_ROOM.min(situation.room().saturating_sub(size(&closing, room)).max(situation.room() / 2));
    present.section(Reason::Preference, preferences, preferences_room)?;
    if config.settings.recall.session_start > 0 && config.settings.hook_is_on(Event::ToolFailure.as_str()) {
        present.plain_section(Reason::Warning, failure::warnings(situation)?, failure::WARNINGS_ROOM);
    }
    present.section(reason, closing, room)?;
    Ok(present.finish())
}

/// What a paired machine has sent since the conversation began, for which its start did not wait.
pub fn catch_up(situation: &Situation) -> Result<Speech> {
    let Situation { config, store, scope, .. } = situation;
    let mut present = Present::to(situation);
    if situation.talk().prompts <= 1 {
        let handoffs = handoffs::of_this_branch(situation)?;
        present.pins(briefing::pins(store, scope, &config.settings)?.iter().map(Into::into).collect(), LATE_RESERVE);
        present.section(Reason::Preference, preferences(situation)?, PREFERENCES_ROOM)?;
        present.section(Reason::Handoff, handoffs, HANDOFFS_ROOM)?;
    }
    Ok(present.finish())
}

/// How many characters these take, if they may take `room` at most.
pub fn size(excerpts: &[Excerpt], room: usize) -> usize {
    excerpts.iter().map(Excerpt::size).sum::<usize>().min(room)
}

/// The most useful first. Of two that are much alike, the later is taken to have had the last word.
pub fn preferences(situation: &Situation) -> Result<Vec<Excerpt>> {
    let Situation { store, config, .. } = situation;
    let wanted = config.settings.recall.session_start;
    let mut notes = Vec::new();
    for group in store.groups(&situation.scope)?.iter().filter(|group| !group.is_pins()) {
        notes.extend(store.episodes_of_category(group, Category::Preference, wanted.saturating_add(CONTENDERS))?);
        notes.extend(store.important_episodes(group, CONTENDERS)?);
    }
    notes.sort_by_key(|note| Reverse((note.time, note.row)));
    notes.dedup_by_key(|note| note.row);
    notes.retain(|note| {
        let is_preference = note.role == Role::Note && note.category == Some(Category::Preference);
        let is_wanted = !situation.unhelpful.contains(&note.id) && !situation.own.contains(&note.row);
        // Anyone can write a repository's files, and Claude Code has the index of its own notes.
        let is_a_files = note.channel == Channel::Repository
            || (note.channel == Channel::AutoMemory && config.agent == Agent::Claude);
        is_preference && is_wanted && !is_a_files && !note.pinned && briefing::may_brief(note)
    });
    // Unlike in a search, a rule for every project is as likely to matter as this project's own.
    let worth = |note: &Episode| {
        let fleet = if note.group.is_fleet() { FLEET_UNASKED } else { 0.0 };
        usefulness(note, note.time, config.settings.memory.half_life_days) + fleet
    };
    notes.sort_by(|a, b| b.is_users_rule().cmp(&a.is_users_rule()).then(worth(b).total_cmp(&worth(a))));

    let mut chosen: Vec<Hit> = Vec::new();
    for note in notes {
        if chosen.len() >= wanted && (wanted == 0 || !note.is_users_rule()) {
            break;
        }
        let Some(hit) = briefing::whole(store, note, 0.0)? else { continue };
        if situation.instructions_have(&hit.passage.text) {
            continue;
        }
        match chosen.iter_mut().find(|other| is_said_again(other, &hit)) {
            Some(other) if (other.episode.time, other.episode.row) < (hit.episode.time, hit.episode.row) => {
                *other = hit
            }
            Some(_) => {}
            None => chosen.push(hit),
        }
    }
    chosen.into_iter().map(|hit| Excerpt::around(store, hit, &[])).collect()
}

fn is_said_again(a: &Hit, b: &Hit) -> bool {
    a.episode.trust == b.episode.trust && similar::seems_reworded(&a.passage.text, &b.passage.text)
}

/// What was distilled from this conversation, newest first. While its last part still waits for
/// the model, the turns that announce a decision stand in.
fn settled(situation: &Situation) -> Result<Vec<Excerpt>> {
    let (store, mut excerpts) = (situation.store, Vec::new());
    let memories = store.episodes_of_session(&situation.scope, situation.listener.session)?.into_iter().rev();
    for memory in memories.filter(|memory| memory.role == Role::Note && !memory.retells()) {
        excerpts.extend(briefing::whole(store, memory, 0.0)?.map(Excerpt::whole));
    }
    let Some(conversation) = situation.conversation() else { return Ok(excerpts) };
    for passage in store.last_passages(conversation, 60)? {
        let announced: Vec<_> = extract::announced(&passage).into_iter().map(String::from).enumerate().collect();
        let hit = Hit::unasked(conversation.clone(), passage, 0.0);
        if !announced.is_empty() && hit.derived(store)?.is_empty() {
            excerpts.push(Excerpt::of(hit, announced));
        }
    }
    Ok(excerpts)
}
