//! Changing an episode that is stored, here and on the servers that have it.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::{Episode, Passage, Role, State, Writer, join, remove};
use crate::search::index;
use crate::store::{Delivery, DeliveryState, Removal, Store};
use crate::text;
use crate::time::Time;

/// How many passages a conversation's name may come from.
const OPENING: usize = 60;

impl Writer<'_> {
    /// Puts an episode in the outbox, unless the server has it as it is now.
    pub fn send(&self, episode: &Episode, destination: &str) -> Result<()> {
        if episode.is_never_sent() {
            return Ok(());
        }
        let deliveries = self.store.deliveries_of(episode)?;
        match deliveries.iter().find(|delivery| delivery.destination == destination) {
            None => {
                self.store.put_delivery(&Delivery::waiting(episode, destination))?;
                if episode.standing.state == State::Disputed { follow_state(self.store, episode) } else { Ok(()) }
            }
            Some(known) if known.hash.as_ref().is_some_and(|hash| *hash != episode.hash) => {
                self.replace_copies(episode)
            }
            Some(_) => Ok(()),
        }
    }

    /// Gives a stored episode new passages, which must be clean already. Those that stay keep
    /// their ids, and what was extracted from those that go, goes with them.
    pub fn revise(
        &self,
        before: &Episode,
        episode: &mut Episode,
        mut passages: Vec<Passage>,
        body: Option<&str>,
    ) -> Result<()> {
        let store = self.store;
        let old = store.passages(before)?;
        // A name made of a passage's first words must not outlive them.
        let gives_name = |passage: &Passage| {
            text::one_line(text::cut(&passage.text, 400)).starts_with(episode.name.trim_end_matches('…'))
        };
        let is_outlived = match episode.role {
            // Its name may be from anywhere in its opening, and has lost its Markdown.
            Role::Conversation => {
                let is_cut = old
                    .iter()
                    .take(OPENING)
                    .any(|old| passages.iter().take(2 * OPENING).all(|new| new.text != old.text));
                is_cut
                    && passages
                        .iter()
                        .take(OPENING)
                        .all(|new| !text::letters(&new.text).contains(&text::letters(&episode.name)))
            }
            _ => old.iter().take(8).any(gives_name) && !passages.iter().take(8).any(gives_name),
        };
        if before.name == episode.name && is_outlived {
            episode.name = text::headline(passages.first().map_or("", |first| &first.text), 60);
        }
        let indexed_alike = (&before.name, &before.group) == (&episode.name, &episode.group);
        let same = |(a, b): &(&Passage, &Passage)| (&a.speaker, &a.link, &a.text) == (&b.speaker, &b.link, &b.text);
        let kept = if indexed_alike { old.iter().zip(&passages).take_while(same).count() } else { 0 };
        let mut serials: HashMap<_, Vec<u32>> = HashMap::new();
        for passage in old[kept..].iter().rev() {
            index::remove(store, before, passage)?;
            serials.entry(&passage.text).or_default().push(passage.serial);
        }
        let first_free = old[..kept].last().map_or(0, |last| last.position + 1);
        ensure!(
            first_free as usize + passages.len() - kept < 1 << Episode::POSITION_BITS,
            "the episode has over a million passages"
        );
        for (passage, position) in passages[kept..].iter_mut().zip(first_free..) {
            passage.position = position;
            let reused = serials.get_mut(&passage.text).and_then(Vec::pop);
            passage.serial = reused.unwrap_or(passage.serial);
            if passage.serial == 0 {
                episode.serials += 1;
                passage.serial = episode.serials;
            }
            index::add(store, episode, passage)?;
        }
        let joined = join(episode.kind, &passages);
        store.put_body(episode, body.filter(|body| *body != joined))?;
        episode.hash = text::sha256(body.unwrap_or(&joined));
        episode.updated = Time::now();
        store.save_episode(episode)?;
        if kept < old.len() {
            remove::recheck_quotes(self, episode)?;
        }
        // A conversation grows with every turn, and its new turns leave only when the user shares them.
        if before.hash != episode.hash && (episode.role != Role::Conversation || kept < old.len()) {
            self.replace_copies(before)?;
            store.log("updated", episode, "")?;
        }
        Ok(())
    }

    /// Has each server drop its copy of an episode for good.
    pub(super) fn withdraw_copies(&self, episode: &Episode) -> Result<()> {
        for delivery in self.store.deliveries_of(episode)? {
            ask_removal(self.store, episode, &delivery)?;
            self.store.drop_delivery(&delivery)?;
        }
        Ok(())
    }

    /// Has each server drop its copy of an episode, and get it again if it is still stored by then.
    pub fn replace_copies(&self, episode: &Episode) -> Result<()> {
        for delivery in
            self.store.deliveries_of(episode)?.iter().filter(|delivery| delivery.state != DeliveryState::Withdrawn)
        {
            ask_removal(self.store, episode, delivery)?;
            self.store.put_delivery(&Delivery::waiting(episode, &delivery.destination))?;
        }
        Ok(())
    }
}

fn ask_removal(store: &Store, episode: &Episode, delivery: &Delivery) -> Result<()> {
    let Delivery { destination, print: Some(print), state, .. } = delivery.clone() else { return Ok(()) };
    if delivery.uuid.is_none() {
        store.bury(&episode.group, &remove::time_mark(episode.time))?;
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
pub(super) fn follow_state(store: &Store, memory: &Episode) -> Result<()> {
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
