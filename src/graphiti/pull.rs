//! Brings in what teammates wrote, and recognises what the server already has of ours.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::listing::{Listed, Listing};
use crate::base::text;
use crate::memory::write::{standing, takeout};
use crate::memory::{Writer, Written};
use crate::model::{Content, Departure, Draft, Episode, Group, Item, Kind, Role, Scope, USERS_CITATION, turns};
use crate::store::{Delivery, DeliveryState, Store};

const BATCH: usize = 200;

/// Whether the server may have this item from an earlier ingest, by the Python plugin or a teammate.
pub fn may_adopt(delivery: &Delivery, episode: &Episode) -> bool {
    delivery.state == DeliveryState::Waiting && episode.channel.is_source() && episode.updated == episode.created
}

/// A ticket, thread, day or module is one episode, so its citation identifies it. A file has many.
fn is_same_item(listed: &Listed, episode: &Episode, body: &str) -> bool {
    let shares_citation = episode.channel.traits().item == Item::Sections || episode.role == Role::Note;
    !shares_citation
        || (listed.name() == episode.name && episode.role != Role::Note)
        || text::letters(listed.body()).contains(&text::letters(body))
}

/// Whether ours goes on where the server's copy ends. A module's date is only that of its files,
/// and the Python plugin words it otherwise.
fn is_outdated(store: &Store, listed: &Listed, episode: &Episode) -> Result<bool> {
    let theirs = text::letters(listed.body());
    let (known, unknown): (Vec<_>, Vec<_>) =
        store.passages(episode)?.into_iter().partition(|passage| theirs.contains(&text::letters(&passage.text)));
    let end = known.iter().map(|passage| passage.time).max().unwrap_or(listed.created()).min(listed.created());
    Ok(episode.channel.traits().item != Item::Undated && unknown.iter().any(|passage| passage.time > end))
}

fn listed_as(episode: &Episode, destination: &str, listed: &Listed) -> Delivery {
    let (print, hash, uuid) = (Some(listed.print()), Some(episode.hash.clone()), Some(listed.uuid.clone()));
    Delivery { state: DeliveryState::Listed, print, hash, uuid, ..Delivery::waiting(episode, destination) }
}

/// An empty listing may mean that the server cannot list, so it changes nothing.
pub fn absorb(store: &Store, destination: &str, group: &Group, listing: &Listing, pull: bool) -> Result<()> {
    if listing.0.is_empty() {
        return Ok(());
    }
    let writer = Writer::new(store)?;
    let doomed = || -> Result<HashSet<_>> {
        Ok(store
            .removals()?
            .into_iter()
            .filter(|removal| removal.group == *group)
            .map(|removal| removal.print)
            .collect())
    };
    store.transaction(|| adopt(&writer, destination, group, listing, &doomed()?))?;
    let doomed = doomed()?;
    let held: HashSet<_> =
        store.deliveries(destination, group)?.into_iter().filter_map(|delivery| delivery.print).collect();
    let fresh = listing
        .0
        .iter()
        .filter(|(print, copies)| pull && !copies[0].retired && !held.contains(*print) && !doomed.contains(*print));
    let mut fresh: Vec<_> = fresh.map(|(_, copies)| &copies[0]).collect();
    fresh.sort_by_key(|listed| (listed.created(), &listed.uuid));
    for batch in fresh.chunks(BATCH) {
        store.transaction(|| batch.iter().try_for_each(|listed| take(&writer, destination, group, listing, listed)))?;
    }
    Ok(())
}

/// Marks our waiting items that the server has, and drops pulled copies that those make needless
/// or that their authors have removed or corrected.
fn adopt(writer: &Writer, destination: &str, group: &Group, listing: &Listing, doomed: &HashSet<String>) -> Result<()> {
    let store = writer.store;
    let mut by_citation = HashMap::<&str, Vec<&Listed>>::new();
    for (_, copies) in listing.0.iter().filter(|(print, _)| !doomed.contains(*print)) {
        by_citation.entry(copies[0].citation()).or_default().push(&copies[0]);
    }
    let (mut pulled, mut ours) = (Vec::new(), HashSet::new());
    for delivery in store.deliveries(destination, group)? {
        let Some(episode) = store.episode_at(&Scope::one(group), delivery.episode)? else { continue };
        if episode.shared {
            pulled.push((delivery, episode));
        } else if delivery.state == DeliveryState::Listed && episode.role == Role::Document {
            ours.extend(delivery.print);
        } else if let Some(candidates) =
            by_citation.get(episode.source.as_str()).filter(|_| may_adopt(&delivery, &episode))
        {
            let body = store.body(&episode)?;
            if let Some(listed) = candidates.iter().find(|listed| is_same_item(listed, &episode, &body)) {
                if is_outdated(store, listed, &episode)? {
                    store.put_removal(&listed.removal(destination, group))?;
                } else {
                    store.put_delivery(&listed_as(&episode, destination, listed))?;
                }
                ours.insert(listed.print());
            }
        }
    }
    for (delivery, episode) in pulled.iter().filter(|(delivery, _)| delivery.state == DeliveryState::Listed) {
        if listing.first(delivery.print.as_ref()).is_none_or(|listed| listed.retired)
            || delivery.print.as_ref().is_some_and(|print| ours.contains(print))
        {
            store.drop_delivery(delivery)?;
            takeout::take_out(writer.store, episode, Departure::Removed)?;
        }
    }
    Ok(())
}

/// What to store of a teammate's copy of a source. If that is ingested here too, it is only the
/// turns that ours lacks, and only once their copy has taken the place of ours on the server.
fn news_in(store: &Store, group: &Group, listing: &Listing, listed: &Listed) -> Result<Option<Content>> {
    let mut own = store.episodes_citing(group, listed.citation())?;
    own.retain(|own| !own.shared && own.role == Role::Document);
    let Some(own) = own.first() else { return Ok(Some(Content::Body(listed.body().to_owned()))) };
    let replaced = |delivery: &Delivery| {
        delivery.state == DeliveryState::Listed && listing.first(delivery.print.as_ref()).is_none()
    };
    if own.kind != Kind::Message || !store.deliveries_of(own)?.iter().any(replaced) {
        return Ok(None);
    }
    let (ours, mut turns) = (text::letters(&store.body(own)?), turns(listed.body()));
    turns.retain(|turn| !ours.contains(&text::letters(&turn.text)));
    Ok(Some(Content::Turns(turns)))
}

fn take(writer: &Writer, destination: &str, group: &Group, listing: &Listing, listed: &Listed) -> Result<()> {
    let store = writer.store;
    let mut plain =
        Draft::new(group.clone(), listed.name(), listed.citation(), Content::Body(listed.body().to_owned()));
    if store.is_buried(group, &listed.print())? {
        return Ok(());
    }
    if plain.channel.is_source() {
        let Some(news) = news_in(store, group, listing, listed)? else { return Ok(()) };
        plain.content = news;
    }
    let kind = listed.source.as_deref().and_then(|kind| kind.parse().ok()).unwrap_or(Kind::Text);
    let role = if plain.channel.is_source() || kind == Kind::Message { Role::Document } else { Role::Note };
    let category = listed.category.as_deref().and_then(|name| name.parse().ok());
    // One that cannot be stored, such as an oversized one, costs only itself.
    let Ok(prepared) = writer.prepare(Draft { kind, role, category, time: listed.time(), shared: true, ..plain })
    else {
        return Ok(());
    };
    match writer.commit(prepared)? {
        Written::Stored(_, episode)
            if store
                .deliveries_of(&episode)?
                .iter()
                .all(|known| known.destination != destination || known.print.is_none()) =>
        {
            store.put_delivery(&listed_as(&episode, destination, listed))?;
            follow_correction(store, destination, listed, &episode)
        }
        _ => Ok(()),
    }
}

/// Retires our notes that a user has corrected on another machine.
fn follow_correction(store: &Store, destination: &str, listed: &Listed, correction: &Episode) -> Result<()> {
    if listed.replaces.is_empty() || listed.citation() != USERS_CITATION {
        return Ok(());
    }
    for delivery in store.deliveries(destination, &correction.group)? {
        let is_replaced = delivery.uuid.as_ref().is_some_and(|uuid| listed.replaces.contains(uuid));
        let ours = if is_replaced { store.episode_at(&Scope::All, delivery.episode)? } else { None };
        ours.into_iter().try_for_each(|note| standing::yield_to_teammate(store, note, correction))?;
    }
    Ok(())
}
