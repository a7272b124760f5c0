//! Keeps the outbox in step with each episode: what servers are to get, and what they must drop.

use anyhow::Result;

use super::tombstones;
use crate::base::time::Time;
use crate::model::{Change, Episode, Role, State};
use crate::store::{Delivery, DeliveryState, Removal, Store};

/// Puts an episode in the outbox, unless the server has it as it is now.
pub fn send(store: &Store, episode: &Episode, destination: &str) -> Result<()> {
    if episode.is_never_sent() || store.is_kept_home(episode)? {
        return Ok(());
    }
    let deliveries = store.deliveries_of(episode)?;
    match deliveries.iter().find(|delivery| delivery.destination == destination) {
        None => {
            store.put_delivery(&Delivery::waiting(episode, destination))?;
            if episode.standing.state == State::Disputed { follow_state(store, episode) } else { Ok(()) }
        }
        Some(known) if known.hash.as_ref().is_some_and(|hash| *hash != episode.hash) => replace_copies(store, episode),
        Some(_) => Ok(()),
    }
}

/// Records that a preference or a pin may leave this machine.
pub fn publish(store: &Store, episode: &Episode) -> Result<()> {
    if store.is_kept_home(episode)? { store.log(episode, &Change::Published) } else { Ok(()) }
}

/// Has each server drop its copy of an episode for good.
pub fn withdraw_copies(store: &Store, episode: &Episode) -> Result<()> {
    for delivery in store.deliveries_of(episode)? {
        ask_removal(store, episode, &delivery)?;
        store.drop_delivery(&delivery)?;
    }
    Ok(())
}

/// Has each server drop its copy of an episode, and get it again if it is still stored by then.
pub fn replace_copies(store: &Store, episode: &Episode) -> Result<()> {
    for delivery in store.deliveries_of(episode)?.iter().filter(|delivery| delivery.state != DeliveryState::Withdrawn) {
        ask_removal(store, episode, delivery)?;
        store.put_delivery(&Delivery::waiting(episode, &delivery.destination))?;
    }
    Ok(())
}

fn ask_removal(store: &Store, episode: &Episode, delivery: &Delivery) -> Result<()> {
    let Delivery { destination, print: Some(print), state, .. } = delivery.clone() else { return Ok(()) };
    if delivery.uuid.is_none() {
        store.bury(&episode.group, &tombstones::time_mark(episode.time))?;
    }
    store.put_removal(&Removal {
        destination,
        group: episode.group.clone(),
        print,
        asked: Time::now(),
        seen: state == DeliveryState::Listed,
        resent: delivery.attempts > 1,
    })
}

/// Withdraws the notes whose end was set for a later date that has now come.
pub fn follow_the_clock(store: &Store) -> Result<()> {
    let ended = store.delivered_and_ended(Time::now())?;
    ended.iter().try_for_each(|memory| store.transaction(|| follow_state(store, memory)))
}

/// A server's list cannot say that a note is disputed or no longer true, and teammates would go on
/// recalling it. So one of ours is withdrawn from there meanwhile, and sent again if it is restored.
pub fn follow_state(store: &Store, memory: &Episode) -> Result<()> {
    let retired = match memory.standing.state {
        State::Disputed => true,
        // One that merely went cold is as true as it was.
        State::Archived => memory.standing.invalid_at.is_some(),
        _ => !memory.holds(None),
    };
    for delivery in store.deliveries_of(memory)?.into_iter().filter(|_| memory.role == Role::Note && !memory.shared) {
        if retired {
            ask_removal(store, memory, &delivery)?;
            store.put_delivery(&Delivery { state: DeliveryState::Withdrawn, print: None, ..delivery })?;
        } else if delivery.state == DeliveryState::Withdrawn && memory.holds(None) {
            store.put_delivery(&Delivery::waiting(memory, &delivery.destination))?;
        }
    }
    Ok(())
}
