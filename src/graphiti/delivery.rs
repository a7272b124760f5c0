//! Empties the outbox, server by server, and backs off from one that fails.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};

use super::client::{Client, Refused};
use super::listing::Listing;
use super::route::{Effort, PULL_EVERY, Route};
use super::{lookup, pull};
use crate::base::progress::{self, Progress};
use crate::base::text;
use crate::base::time::MINUTE;
use crate::config::Config;
use crate::memory::write::outbox;
use crate::memory::{self, Writer};
use crate::model::{Erasure, Group, Role, Scope, occurrences};
use crate::store::{Delivery, DeliveryState, Selection, Store, explain};

/// Delivers to every server that is owed something, and pulls the groups in use from the one that
/// is set. Returns what could not be done.
pub fn exchange(
    config: &Config,
    store: &Store,
    project: &Group,
    effort: Effort,
    progress: &dyn Progress,
) -> Result<Vec<String>> {
    memory::follow_the_clock(store)?;
    let mut routes = BTreeMap::<String, BTreeSet<Group>>::new();
    for (destination, group) in store.open_routes()? {
        routes.entry(destination).or_default().insert(group);
    }
    if let Some(server) = &config.graphiti {
        let in_use = store.read_by(project)?.into_iter().chain(store.groups_at(&server.url)?);
        let due =
            |group: &Group| effort != Effort::Background || !store.was_listed_within(&server.url, group, PULL_EVERY);
        routes
            .entry(server.url.clone())
            .or_default()
            .extend(in_use.filter(|group| !config.is_local(group) && due(group)));
    }
    let mut problems = Vec::new();
    for (destination, groups) in routes.iter().filter(|(_, groups)| !groups.is_empty()) {
        let failing = store.failing_server(destination)?;
        let is_resting =
            failing.as_ref().is_some_and(|server| server.tried.is_within(MINUTE << server.failures.min(6)));
        if effort == Effort::Background && is_resting {
            continue;
        }
        let before = problems.len();
        let visit = |client: Client| {
            let accepted = client
                .arguments_of("add_memory")?
                .context("the server has no add_memory tool, so it is no Graphiti: check the URL")?;
            for group in groups {
                let route =
                    Route { config, store, client: &client, destination, group, effort, accepted: &accepted, progress };
                match route.run(&mut problems) {
                    Err(error) if error.is::<Refused>() => problems.push(format!("group {group}: {error:#}")),
                    outcome => outcome?,
                }
            }
            Ok(())
        };
        let outcome = config.server(destination).and_then(|server| Client::connect(&server, None)).and_then(visit);
        problems.extend(outcome.err().map(|error| format!("{}. Nothing is lost: pbg tries again", explain(&error))));
        if problems.len() > before {
            store.note_failed_exchange(destination)?;
        } else {
            lookup::note_reachable(config, destination);
            if failing.is_some() {
                store.note_good_exchange(destination)?;
            }
        }
    }
    Ok(problems)
}

/// Has the servers drop what was just removed here. Returns a line for each that still holds some.
pub fn remove_now(config: &Config, store: &Store) -> Result<Vec<String>> {
    let routes: BTreeSet<_> =
        store.removals()?.into_iter().map(|removal| (removal.destination, removal.group)).collect();
    let mut notices = Vec::new();
    for (destination, group) in &routes {
        let remove = || {
            let client = Client::connect(&config.server(destination)?, Some(Duration::from_secs(30)))?;
            let (progress, effort) = (&progress::Unwatched, Effort::Now);
            let route = Route { config, store, client: &client, destination, group, effort, accepted: &[], progress };
            route.remove(&Listing::fetch(&client, group)?)
        };
        let cause = remove().map_or_else(|error| format!("{error:#}"), |()| "its list cannot show that yet".into());
        let left = store
            .removals()?
            .iter()
            .filter(|removal| (&removal.destination, &removal.group) == (destination, group))
            .count();
        notices.push(match left {
            0 => format!("Removed from {destination} too. Graphiti may keep words of it in the summaries of entities."),
            _ => format!(
                "{destination} may still hold {} of {group} ({cause}). pbg keeps trying.",
                text::count(left, "episode")
            ),
        });
    }
    Ok(notices)
}

/// Brings groups up to date from the server that is set, if there is one.
pub fn pull_now(config: &Config, store: &Store, groups: &[Group]) -> Result<()> {
    let shared: BTreeSet<_> = groups.iter().filter(|group| !config.is_local(group)).collect();
    let Some(server) = config.graphiti.as_ref().filter(|_| !shared.is_empty()) else { return Ok(()) };
    let client = Client::connect(server, Some(Duration::from_secs(120)))?;
    shared
        .into_iter()
        .try_for_each(|group| pull::absorb(store, &server.url, group, &Listing::fetch(&client, group)?, true))
}

/// Asks for the removal of what the server still holds of these erasures: a pull leaves that out,
/// so it was not here to be erased. The rest of such a document is sent again.
pub fn purge(config: &Config, writer: &Writer, groups: &[Group], erasures: &[Erasure]) -> Result<()> {
    let shared: BTreeSet<_> = groups.iter().filter(|group| !config.is_local(group)).collect();
    let Some(server) = config.graphiti.as_ref().filter(|_| !erasures.is_empty()) else { return Ok(()) };
    let (store, client) = (writer.store, Client::connect(server, Some(Duration::from_secs(120)))?);
    for group in shared {
        let (listing, asked) = (Listing::fetch(&client, group)?, store.removals()?);
        for (print, listed) in listing.0.iter().map(|(print, copies)| (print, &copies[0])) {
            let text = [listed.name(), listed.citation(), listed.body()].join("\n");
            if occurrences(erasures, &text).is_empty() || asked.iter().any(|removal| removal.print == *print) {
                continue;
            }
            let row = store
                .delivery_known_as(&listed.uuid)?
                .map_or(crate::model::EpisodeRow::UNSTORED, |delivery| delivery.episode);
            match store.episode_at(&Scope::All, row)? {
                Some(episode) => store.transaction(|| outbox::replace_copies(writer.store, &episode))?,
                None => store.put_removal(&listed.removal(&server.url, group))?,
            }
        }
    }
    Ok(())
}

/// Queues what was stored in `groups` before a server was set. With `doubt`, what the server has
/// listed must be confirmed anew. That is not done unasked, since a teammate may have removed it.
pub fn send_stored(config: &Config, writer: &Writer, groups: &[Group], doubt: bool) -> Result<()> {
    let store = writer.store;
    for group in groups {
        config
            .graphiti
            .as_ref()
            .context("no Graphiti server is set: set GRAPHITI_URL, or run `pbg setup --url URL`")?;
        let destination = config
            .destination(group)
            .with_context(|| format!("{group} is marked local: take it out of local_groups in config.toml"))?;
        for episode in store.episodes(&Scope::one(group), &Selection::of(&[Role::Note, Role::Document]))? {
            if !episode.is_never_sent() && !episode.shared && episode.holds(None) {
                // To name the group of the pins is to share them.
                if group.is_pins() {
                    outbox::publish(store, &episode)?;
                }
                outbox::send(writer.store, &episode, &destination)?;
                let confirmed = |delivery: &Delivery| {
                    delivery.destination == destination && delivery.state == DeliveryState::Listed
                };
                if let Some(delivery) = store.deliveries_of(&episode)?.into_iter().find(confirmed).filter(|_| doubt) {
                    store.put_delivery(&Delivery { state: DeliveryState::Sent, ..delivery })?;
                }
            }
        }
    }
    Ok(())
}
