//! Changing an episode that is stored, here and on the servers that have it.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::{Episode, Passage, Role, Writer, join, remove};
use crate::search::index;
use crate::store::{Delivery, Removal};
use crate::text;
use crate::time::Time;

impl Writer<'_> {
    /// Puts an episode in the outbox, unless the server has it as it is now. Says whether it did.
    pub fn send(&self, episode: &Episode, destination: &str) -> Result<bool> {
        let deliveries = self.store.deliveries_of(episode)?;
        match deliveries.iter().find(|delivery| delivery.destination == destination) {
            None => self.store.put_delivery(&Delivery::waiting(episode, destination))?,
            Some(known) if known.hash.as_ref().is_some_and(|hash| *hash != episode.hash) => {
                self.replace_copies(episode)?
            }
            Some(_) => return Ok(false),
        }
        Ok(true)
    }

    /// Gives a stored episode new passages, which must be clean already. Those that stay keep
    /// their ids, and what was extracted from those that go, goes with them.
    pub(super) fn revise(
        &self,
        before: &Episode,
        episode: &mut Episode,
        mut passages: Vec<Passage>,
        body: Option<&str>,
    ) -> Result<()> {
        let store = self.store;
        let old = store.passages(before)?;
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

    /// Has each server drop its copy of an episode, and get it again if it is still stored by then.
    pub(super) fn replace_copies(&self, episode: &Episode) -> Result<()> {
        for delivery in self.store.deliveries_of(episode)? {
            self.store.put_delivery(&Delivery::waiting(episode, &delivery.destination))?;
            let Delivery { destination, print: Some(print), state, .. } = delivery else { continue };
            let seen = state == crate::store::DeliveryState::Listed;
            self.store.put_removal(&Removal {
                destination,
                group: episode.group.clone(),
                print,
                asked: Time::now(),
                seen,
            })?;
        }
        Ok(())
    }
}
