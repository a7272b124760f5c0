//! Results that no query chose: the pins, a scope's most useful memories, and a memory as a whole.

use anyhow::Result;

use super::hit::Hit;
use super::rank;
use super::target::Target;
use super::weights::standing::{DOCUMENT_UNASKED, FLEET_UNASKED};
use crate::config::Settings;
use crate::model::{Episode, Passage, Role, Scope, State, Trust};
use crate::store::{Selection, Store};

/// How many of each group's newest and most important memories compete for a place.
const CONTENDERS: usize = 40;

/// A memory longer than this is shown by its first passage.
const WHOLE_BYTES: usize = 4000;

/// The user's own pins first, so that nobody else's can crowd them out, and then the newest.
pub fn pins(store: &Store, scope: &Scope, settings: &Settings) -> Result<Vec<Hit>> {
    let (wanted, mut pins) = (settings.recall.pins, Vec::new());
    for group in store.groups(scope)? {
        pins.extend(if group.is_pins() {
            store.episodes(&Scope::one(&group), &Selection::listed())?
        } else {
            store.pinned_in(&group)?
        });
    }
    pins.retain(may_brief);
    pins.sort_by_key(|pin| std::cmp::Reverse((pin.trust, pin.time, pin.row)));
    pins.into_iter().take(wanted).filter_map(|pin| whole(store, pin, 0.0).transpose()).collect()
}

/// The most useful memories of a scope, its pins apart. Documents fill what notes leave free.
pub fn useful(store: &Store, scope: &Scope, settings: &Settings) -> Result<Vec<Hit>> {
    let wanted = settings.recall.session_start;
    let mut contenders = Vec::new();
    for group in store.groups(scope)?.iter().filter(|group| !group.is_pins()) {
        for role in [Role::Note, Role::Fact, Role::Document] {
            let count = if role == Role::Document { wanted } else { wanted.saturating_add(CONTENDERS) };
            contenders.extend(store.episodes(&Scope::one(group), &Selection::of(&[role]).first(count))?);
        }
        contenders.extend(store.important_episodes(group, CONTENDERS)?);
    }
    contenders.sort_by_key(|episode| std::cmp::Reverse((episode.time, episode.row)));
    contenders.dedup_by_key(|episode| episode.row);
    contenders.retain(|episode| may_brief(episode) && !episode.retells() && !episode.pinned);
    let worth = |episode: &Episode| {
        // Unlike in a search, a fleet rule is as likely to matter as a project's.
        let fleet = if episode.group.is_fleet() { FLEET_UNASKED } else { 0.0 };
        let document = if episode.role == Role::Document { DOCUMENT_UNASKED } else { 0.0 };
        rank::usefulness(episode, episode.time, settings.memory.half_life_days) + fleet + document
    };
    let mut ranked: Vec<_> = contenders.into_iter().map(|episode| (worth(&episode), episode)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(wanted).filter_map(|(worth, episode)| whole(store, episode, worth).transpose()).collect()
}

/// What strangers wrote is found when asked for, but never opens a conversation in their own words.
pub fn may_brief(episode: &Episode) -> bool {
    let raw_external = episode.trust == Trust::External && episode.role != Role::Fact;
    episode.holds(None)
        && episode.standing.state != State::Disputed
        && episode.role != Role::Conversation
        && !raw_external
}

/// What an id stands for, as one result.
pub fn shown(store: &Store, target: Target) -> Result<Option<Hit>> {
    match target.passage {
        Some(passage) => Ok(Some(Hit::unasked(target.episode, passage, 0.0))),
        None => whole(store, target.episode, 0.0),
    }
}

/// An episode as one result.
pub fn whole(store: &Store, episode: Episode, worth: f32) -> Result<Option<Hit>> {
    let mut passages = store.last_passages(&episode, 8)?;
    passages.reverse();
    let fits = passages.len() < 8 && passages.iter().map(|passage| passage.text.len()).sum::<usize>() <= WHOLE_BYTES;
    if passages.len() > 1 && fits && episode.role != Role::Document {
        let passage = Passage { text: store.body(&episode)?, speaker: None, ..passages.swap_remove(0) };
        return Ok(Some(Hit::unasked(Episode { serials: 1, ..episode }, passage, worth)));
    }
    let first = if passages.len() < 8 { passages.into_iter().next() } else { store.passage_at(&episode, 0)? };
    Ok(first.map(|passage| Hit::unasked(episode, passage, worth)))
}
