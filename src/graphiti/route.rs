//! Sends, confirms and removes one group's episodes at one server. Graphiti's "queued" promises
//! nothing, so an episode counts as delivered only once the server lists it.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::client::{Client, Refused};
use super::listing::Listing;
use super::{lookup, pull};
use crate::base::progress::Progress;
use crate::base::time::{DAY, HOUR, MINUTE, Time};
use crate::config::Config;
use crate::model::{Episode, Group, Kind, Scope, Trust};
use crate::store::DeliveryState as State;
use crate::store::{Delivery, Removal, Store};

pub const PULL_EVERY: i64 = 15 * MINUTE;

const CONFIRM_EVERY: i64 = 2 * MINUTE;

/// The first resend waits this long, and each further one four times as long.
const RESEND_AFTER: i64 = HOUR;

const MOST_SENDS: u32 = 4;

/// The server's queue lives in its memory, so the worker keeps little in it.
const SENT_PER_RUN: usize = 25;

const IN_FLIGHT: usize = 100;

/// After this many refusals in a row, it is the server that is at fault.
const MOST_REFUSALS: usize = 10;

/// One group at one server, for one run.
pub struct Route<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub client: &'a Client,
    pub destination: &'a str,
    pub group: &'a Group,
    pub effort: Effort,
    /// The arguments that this server's `add_memory` knows.
    pub accepted: &'a [String],
    pub progress: &'a dyn Progress,
}

impl Route<'_> {
    /// A listing downloads the whole group, so there is at most one: before sending if something
    /// depends on it, else after, where it can confirm what was just sent.
    pub fn run(&self, problems: &mut Vec<String>) -> Result<()> {
        let open = self.open()?;
        let listed_within = |seconds| self.store.was_listed_within(self.destination, self.group, seconds);
        let awaited = open.iter().any(|(delivery, _)| delivery.state != State::Waiting) || !self.removals()?.is_empty();
        let adoptable = open.iter().any(|(delivery, episode)| pull::may_adopt(delivery, episode));
        let hurried = self.effort != Effort::Background;
        let may_list = hurried || !listed_within(if awaited { CONFIRM_EVERY } else { PULL_EVERY });
        let unlisted_since = |(delivery, episode): &(Delivery, Episode)| {
            pull::may_adopt(delivery, episode) && !listed_within(Time::now().since(episode.created))
        };
        if (may_list && (awaited || adoptable)) || open.iter().any(unlisted_since) {
            let listable = match self.reconcile() {
                Err(error) if error.is::<Refused>() => {
                    problems.push(format!("group {}: {error:#}", self.group));
                    None
                }
                outcome => Some(outcome?),
            };
            return self.send(listable, problems);
        }
        self.send(None, problems)?;
        if may_list {
            if hurried && !open.is_empty() {
                std::thread::sleep(Duration::from_millis(300));
            }
            self.reconcile()?;
        }
        Ok(())
    }

    fn open(&self) -> Result<Vec<(Delivery, Episode)>> {
        let mut open = Vec::new();
        for delivery in self
            .store
            .deliveries(self.destination, self.group)?
            .into_iter()
            .filter(|delivery| !matches!(delivery.state, State::Listed | State::Withdrawn))
        {
            open.extend(
                self.store.episode_at(&Scope::one(self.group), delivery.episode)?.map(|episode| (delivery, episode)),
            );
        }
        Ok(open)
    }

    fn removals(&self) -> Result<Vec<Removal>> {
        let mut removals = self.store.removals()?;
        removals.retain(|removal| removal.destination == self.destination && removal.group == *self.group);
        Ok(removals)
    }

    /// Lists the group and acts on it. Says whether the listing can be believed.
    fn reconcile(&self) -> Result<bool> {
        let listing = Listing::fetch(self.client, self.group)?;
        let listable = self.can_list(&listing)?;
        let doubles = self.store.transaction(|| {
            let mut doubles = Vec::new();
            for mut delivery in self.store.deliveries(self.destination, self.group)? {
                let was = (delivery.state, delivery.uuid.clone());
                match listing.0.get(delivery.print.as_deref().unwrap_or("")).map(Vec::as_slice) {
                    Some([kept, more @ ..]) => {
                        (delivery.state, delivery.uuid) = (State::Listed, Some(kept.uuid.clone()));
                        doubles.extend(more.iter().filter(|_| delivery.attempts > 0).map(|copy| copy.uuid.clone()));
                    }
                    _ if delivery.state == State::Sent && !listable => delivery.state = State::Unconfirmed,
                    _ if delivery.state == State::Unconfirmed && !listing.0.is_empty() => delivery.state = State::Sent,
                    _ => {}
                }
                if was != (delivery.state, delivery.uuid.clone()) {
                    self.store.put_delivery(&delivery)?;
                }
            }
            self.store.note_listed(self.destination, self.group)?;
            Ok(doubles)
        })?;
        pull::absorb(self.store, self.destination, self.group, &listing, !self.config.is_local(self.group))?;
        self.remove(&listing)?;
        doubles.iter().try_for_each(|uuid| self.client.call("delete_episode", json!({"uuid": uuid})).map(drop))?;
        Ok(listable)
    }

    /// On FalkorDB only the group that was written last can be listed; the others look empty.
    fn can_list(&self, listing: &Listing) -> Result<bool> {
        let deliveries = self.store.deliveries(self.destination, self.group)?;
        let awaited = deliveries.iter().rfind(|delivery| matches!(delivery.state, State::Sent | State::Unconfirmed));
        if !listing.0.is_empty() || awaited.is_none() {
            return Ok(true);
        }
        if deliveries.iter().any(|delivery| delivery.state == State::Listed) {
            return Ok(false);
        }
        let episode =
            awaited.map(|delivery| self.store.episode_at(&Scope::All, delivery.episode)).transpose()?.flatten();
        let words = episode
            .map(|episode| self.store.body(&episode))
            .transpose()?
            .unwrap_or_else(|| lookup::BRIEFING_QUERY.into());
        let found = self.client.call(
            "search_nodes",
            json!({"query": lookup::safe_query(&words), "group_ids": [self.group], "max_nodes": 1}),
        );
        Ok(!found.is_ok_and(|found| found["nodes"].get(0).is_some()))
    }

    pub fn remove(&self, listing: &Listing) -> Result<()> {
        let wanted: BTreeSet<_> = self
            .store
            .deliveries(self.destination, self.group)?
            .into_iter()
            .filter_map(|delivery| delivery.print)
            .collect();
        for removal in self.removals()? {
            let copies = listing.0.get(&removal.print).filter(|_| !wanted.contains(&removal.print));
            for copy in copies.into_iter().flatten() {
                self.store.bury(self.group, &copy.uuid)?;
                self.client.call("delete_episode", json!({"uuid": copy.uuid}))?;
            }
            // A copy may still be in the server's queue, and an empty list may hide one.
            let settled = !removal.asked.is_within(DAY) || (!removal.resent && (removal.seen || copies.is_some()));
            let given_up = !removal.asked.is_within(30 * DAY);
            if (settled && !listing.0.is_empty()) || given_up || wanted.contains(&removal.print) {
                self.store.drop_removal(&removal)?;
            }
        }
        Ok(())
    }

    /// `listable` is what this run's listing showed, if there was one. Only then is anything resent.
    fn send(&self, listable: Option<bool>, problems: &mut Vec<String>) -> Result<()> {
        let open = if self.config.is_local(self.group) { Vec::new() } else { self.open()? };
        let (mut waiting, sent): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|(delivery, _)| delivery.state == State::Waiting);
        // What was refused goes last, so that it holds up nothing else.
        waiting.sort_by_key(|(delivery, _)| delivery.sent);
        waiting.retain(|(delivery, _)| {
            self.effort != Effort::Background || !delivery.sent.is_some_and(|at| at.is_within(PULL_EVERY))
        });
        let overdue = |delivery: &Delivery| {
            !delivery.sent.is_some_and(|at| at.is_within(RESEND_AFTER << (2 * delivery.attempts.clamp(1, 8) - 2)))
        };
        let in_flight = sent.iter().filter(|(delivery, _)| delivery.state == State::Sent && !overdue(delivery)).count();
        let again: Vec<_> = match (self.effort, listable) {
            (Effort::Resend, Some(true)) => sent,
            // One write makes the group listable again, and the next run sees what is really missing.
            (Effort::Resend, Some(false)) if waiting.is_empty() => {
                sent.into_iter().min_by_key(|(delivery, _)| delivery.attempts).into_iter().collect()
            }
            (_, Some(true)) => sent
                .into_iter()
                .filter(|(delivery, _)| {
                    delivery.state == State::Sent && delivery.attempts < MOST_SENDS && overdue(delivery)
                })
                .collect(),
            _ => Vec::new(),
        };
        let room = if self.effort == Effort::Background {
            IN_FLIGHT.saturating_sub(in_flight).min(SENT_PER_RUN)
        } else {
            usize::MAX
        };
        let batch: Vec<_> = waiting.into_iter().chain(again).take(room).collect();
        self.progress.begin(&format!("Sending {} to Graphiti", self.group), Some(batch.len() as u64));
        let mut refusals = 0;
        for (delivery, episode) in batch {
            match self.send_one(&delivery, &episode) {
                Err(error) if error.is::<Refused>() && refusals + 1 < MOST_REFUSALS => {
                    refusals += 1;
                    problems.push(format!("episode {}: {error:#}", episode.id));
                }
                outcome => refusals = outcome.map(|()| 0)?,
            }
            self.progress.advance(1);
        }
        self.progress.end();
        Ok(())
    }

    /// The server's ids of the pulled memories that the user has corrected by this one. Our own are withdrawn instead.
    fn replaced_there(&self, correction: &Episode) -> Result<Vec<String>> {
        let mut uuids = Vec::new();
        for id in correction.standing.replaces.iter().filter(|_| correction.trust == Trust::User) {
            let Some(old) = self.store.episode(&Scope::one(self.group), id)?.filter(|old| old.shared) else { continue };
            let here = self.store.deliveries_of(&old)?.into_iter().filter(|one| one.destination == self.destination);
            uuids.extend(here.filter_map(|delivery| delivery.uuid));
        }
        Ok(uuids)
    }

    fn send_one(&self, delivery: &Delivery, episode: &Episode) -> Result<()> {
        let knows = |argument: &str| self.accepted.iter().any(|known| known == argument);
        // Marked before the call, so that a process that dies in it finds the episode instead of sending it twice.
        let marked = self.store.transaction(|| {
            let now = self.store.episode_at(&Scope::one(self.group), episode.row)?;
            let Some(episode) = now.filter(|now| now.hash == episode.hash) else { return Ok(None) };
            let mut body = self.store.body(&episode)?;
            if !knows("reference_time") && episode.kind != Kind::Json {
                body = format!("[Dated {}]\n{body}", episode.time);
            }
            let (print, hash) = (Some(Episode::print(&episode.name, &episode.source, &body)), Some(episode.hash));
            let sent = Delivery {
                state: State::Sent,
                attempts: delivery.attempts + 1,
                sent: Some(Time::now()),
                print,
                hash,
                ..delivery.clone()
            };
            self.store.put_delivery(&sent).map(|()| Some(body))
        })?;
        let Some(body) = marked else { return Ok(()) };
        let extraction = &self.config.settings.extraction;
        // A type that the server does not know makes it drop the episode, so after one loss none is named.
        let excluded = if delivery.attempts == 0 { extraction.excluded(episode.code_entities) } else { Vec::new() };
        let guidance = extraction.guidance(episode.channel, self.group);
        let replaced = self.replaced_there(episode)?;
        let mut arguments = json!({
            "name": episode.name, "episode_body": body, "group_id": self.group,
            "source": episode.kind, "source_description": episode.source,
        });
        for (name, value, given) in [
            ("reference_time", json!(episode.time), true),
            ("excluded_entity_types", json!(excluded), !excluded.is_empty()),
            ("custom_extraction_instructions", json!(guidance), !guidance.is_empty()),
            // Only another pbg knows these two.
            ("category", json!(episode.category), episode.category.is_some()),
            ("supersedes", json!(replaced), !replaced.is_empty()),
        ] {
            if given && knows(name) {
                arguments[name] = value;
            }
        }
        let outcome = self.client.call("add_memory", arguments).map(drop);
        if outcome.as_ref().is_err_and(|error| error.is::<Refused>())
            && self.store.episode_at(&Scope::All, episode.row)?.is_some()
        {
            let sent = if delivery.state == State::Waiting { Some(Time::now()) } else { delivery.sent };
            self.store.put_delivery(&Delivery { sent, ..delivery.clone() })?;
        }
        outcome
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Back off, pace, and pull only now and then.
    Background,
    Now,
    /// Now, and send again what the server took but does not list.
    Resend,
}
