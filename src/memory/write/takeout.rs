//! Takes an episode out of the store, along with what rested on it.

use anyhow::Result;

use super::{outbox, standing};
use crate::base::text;
use crate::model::{Change, Departure, Episode, Role, Scope, Support, form_of};
use crate::search::index;
use crate::store::Store;

/// Drops the attributes that a memory on its way out gave its entities, unless another says the same.
pub fn withdraw_attributes(store: &Store, memory: &Episode) -> Result<()> {
    for mut entity in store.entities_in(memory)?.into_iter().filter(|entity| !entity.attributes.is_empty()) {
        let (own, mut others) = (text::letters(&store.body(memory)?), Vec::new());
        for row in store.mentions_of(&entity, 200)?.into_iter().filter(|row| *row != memory.row) {
            others.extend(store.episode_at(&Scope::All, row)?.map(|other| store.body(&other)).transpose()?);
        }
        let others = text::letters(&others.concat());
        entity
            .attributes
            .retain(|_, value| !own.contains(&text::letters(value)) || others.contains(&text::letters(value)));
        store.save_entity(&entity, form_of)?;
    }
    Ok(())
}

/// Removes an episode, here and on its servers, with the facts that only it supported. It leaves
/// no tombstone, so its source can bring it again.
pub fn take_out(store: &Store, episode: &Episode, why: Departure) -> Result<()> {
    store.transaction(|| {
        let Some(episode) = &store.episode_at(&Scope::All, episode.row)? else { return Ok(()) };
        for support in store.supports_from(episode, None)? {
            release(store, &support, why)?;
        }
        if why != Departure::Moved {
            drop_retellings(store, episode, why)?;
        }
        withdraw_attributes(store, episode)?;
        for passage in store.passages(episode)? {
            index::remove(store, episode, &passage)?;
        }
        if let (Role::Conversation, Some(session), false) = (episode.role, &episode.session, why.is_for_good()) {
            store.release_conversation(session)?;
        }
        store.drop_suggestions()?;
        outbox::replace_copies(store, episode)?;
        store.delete_episode(episode)?;
        standing::close_gap(store, episode, why != Departure::Erased)?;
        store.log(episode, &Change::Removed(why, None))
    })
}

/// A handoff or a fix retells its conversation in other words, so it goes when any of that does.
pub fn drop_retellings(store: &Store, conversation: &Episode, why: Departure) -> Result<()> {
    let Some(session) = conversation.session.as_ref().filter(|_| conversation.role == Role::Conversation) else {
        return Ok(());
    };
    let memories = store.episodes_of_session(&Scope::All, session)?;
    let automatic = |memory: &&Episode| {
        memory.retells() && memory.channel.is_distilled() && (memory.is_handoff() || why != Departure::Rewound)
    };
    memories.iter().filter(automatic).try_for_each(|handoff| take_out(store, handoff, why))
}

/// After an edit, follows each quote to the passage that now holds it, or lets it go.
pub fn recheck_quotes(store: &Store, episode: &Episode) -> Result<()> {
    let supports = store.supports_from(episode, None)?;
    let passages = if supports.is_empty() { Vec::new() } else { store.passages(episode)? };
    for support in supports {
        let holding: Vec<_> = passages.iter().filter(|passage| passage.text.contains(&support.quote)).collect();
        match holding.first() {
            None => release(store, &support, Departure::Removed)?,
            Some(_) if holding.iter().any(|passage| passage.serial == support.serial) => {}
            Some(moved) => {
                store.drop_support(&support)?;
                store.add_support(&Support { serial: moved.serial, ..support })?;
            }
        }
    }
    Ok(())
}

/// A fact goes with its last source. A distilled note stands on its own and keeps its quote.
fn release(store: &Store, support: &Support, why: Departure) -> Result<()> {
    match withdraw(store, support)? {
        Some(fact) if fact.role == Role::Fact => take_out(store, &fact, why),
        Some(_) => store.add_support(&Support { episode: None, ..support.clone() }).map(drop),
        None => Ok(()),
    }
}

/// Removes one support, and returns the memory if it has no other.
pub fn withdraw(store: &Store, support: &Support) -> Result<Option<Episode>> {
    store.drop_support(support)?;
    let Some(memory) = store.episode_at(&Scope::All, support.memory)? else { return Ok(None) };
    Ok(store.supports_of(&memory)?.is_empty().then_some(memory))
}
