//! Forgetting a memory for good, and wiping a source so that it can be read again.

use anyhow::Result;

use crate::lang::echo::{self, GAP};
use crate::lang::prose;
use crate::memory::write::takeout::{self, drop_retellings, take_out, withdraw};
use crate::memory::write::tombstones::{self, body_mark, mark};
use crate::memory::write::writer::Writer;
use crate::model::{Episode, EpisodeRow, Group, Passage, Role, Scope, Support};
use crate::search::target::{self, Target};
use crate::store::{Selection, Store};

/// In words. A shorter statement may be said again by chance.
const SHORTEST_ECHO: usize = 5;

/// Removes a memory for good: a later ingest, import or pull leaves it out. The words that it was
/// distilled from, and the memories distilled from it, go too. Returns the ids of all that went.
pub fn forget(writer: &Writer, id: &str) -> Result<Vec<String>> {
    let store = writer.store;
    store.transaction(|| {
        let target = target::find(store, id)?;
        let Target { episode, passage } = &target;
        let mut gone = vec![target.id()];
        gone.extend(bury_derived(writer, episode, passage.as_ref().map(|passage| passage.serial), "forgotten")?);
        match passage {
            Some(passage) => edit_passage(writer, episode, passage, None)?,
            None => {
                let (quoted, text) = (store.supports_of(episode)?, store.body(episode)?);
                bury(writer, episode, "forgotten")?;
                for support in &quoted {
                    strike_replies(writer, support)?;
                    strike(writer, support)?;
                }
                if episode.role.is_statement() {
                    echoes(store, episode, &text)?.iter().try_for_each(|echo| strike(writer, echo))?;
                }
            }
        }
        Ok(gone)
    })
}

/// Buries the memories that rest only on an episode, or on one passage of it. Returns their ids.
pub fn bury_derived(writer: &Writer, episode: &Episode, serial: Option<u32>, why: &str) -> Result<Vec<String>> {
    let mut gone = Vec::new();
    for support in writer.store.supports_from(episode, serial)? {
        if let Some(memory) = withdraw(writer.store, &support)? {
            bury(writer, &memory, why)?;
            gone.push(memory.id);
        }
    }
    Ok(gone)
}

/// Removes an episode, and leaves tombstones for its key, its text and its copies on servers.
pub fn bury(writer: &Writer, episode: &Episode, why: &str) -> Result<()> {
    let store = writer.store;
    let body = store.body(episode)?;
    let prints =
        store.deliveries_of(episode)?.into_iter().flat_map(|delivery| [delivery.print, delivery.uuid]).flatten();
    for mark in prints.chain([episode.key.clone(), body_mark(&body)]) {
        store.bury(&episode.group, &mark)?;
    }
    // Its source still names the group that it was moved from.
    for moved in store.events_of(episode)?.iter().filter(|event| event.kind == "moved") {
        if let Ok(group) = moved.detail.parse() {
            store.bury(&group, &episode.key)?;
        }
    }
    take_out(writer.store, episode, why)
}

/// Where conversations that could recall a memory have repeated it word for word.
fn echoes(store: &Store, memory: &Episode, text: &str) -> Result<Vec<Support>> {
    let quote = text.trim().trim_end_matches('.');
    if prose::word_count(quote) < SHORTEST_ECHO {
        return Ok(Vec::new());
    }
    let widely_read = memory.group.is_fleet() || memory.group.is_pins();
    let scope = if widely_read { Scope::All } else { Scope::one(&memory.group) };
    let echo = |(row, serial)| Support { memory: memory.row, episode: Some(row), serial, quote: quote.to_owned() };
    Ok(store.turns_holding(&scope, quote)?.into_iter().map(echo).collect())
}

/// Takes a forgotten memory's quote out of the conversation that it came from.
fn strike(writer: &Writer, support: &Support) -> Result<()> {
    edit_turn(writer, support.episode, support.serial, |turn| turn.text.replace(&support.quote, GAP))
}

fn strike_replies(writer: &Writer, support: &Support) -> Result<()> {
    let Some(source) = writer.store.episode_at(&Scope::All, support.episode.unwrap_or_default())? else {
        return Ok(());
    };
    writer.store.replies_to(&source, support.serial)?.iter().try_for_each(|reply| {
        edit_turn(writer, support.episode, reply.serial, |turn| echo::without(&support.quote, &turn.text))
    })
}

fn edit_turn(writer: &Writer, row: Option<EpisodeRow>, serial: u32, edit: impl Fn(&Passage) -> String) -> Result<()> {
    let store = writer.store;
    let Some(source) = store.episode_at(&Scope::All, row.unwrap_or_default())? else { return Ok(()) };
    let Some(turn) = store.passage_numbered(&source, serial)? else { return Ok(()) };
    let rest = edit(&turn);
    if source.role != Role::Conversation || rest == turn.text {
        return Ok(());
    }
    edit_passage(writer, &source, &turn, rest.contains(char::is_alphanumeric).then_some(rest))
}

/// Replaces a passage's text, or removes the passage, so that its source cannot bring it back.
fn edit_passage(writer: &Writer, episode: &Episode, passage: &Passage, text: Option<String>) -> Result<()> {
    let store = writer.store;
    drop_retellings(writer.store, episode, "forgotten")?;
    store.bury(&episode.group, &mark(&[&episode.key]))?;
    store.bury(&episode.group, &mark(&[&episode.key, &passage.text]))?;
    let edited = text.map(|text| Passage { text, ..passage.clone() });
    let keep = |stored: Passage| if stored.serial == passage.serial { edited.clone() } else { Some(stored) };
    let passages: Vec<_> = store.passages(episode)?.into_iter().filter_map(keep).collect();
    // A message stays forgotten when its author edits it.
    if let Some(link) = passage.link.as_ref().filter(|_| passages.iter().all(|other| other.link != passage.link)) {
        store.bury(&episode.group, &mark(&[&episode.key, link]))?;
    }
    if passages.is_empty() {
        return take_out(writer.store, episode, "forgotten");
    }
    writer.revise(episode, &mut episode.clone(), passages, None)?;
    store.log("forgotten", episode, &episode.passage_id(passage.serial))
}

/// Removes episodes and leaves them ready to be ingested again: no tombstone, and no cursor past them.
pub fn wipe(writer: &Writer, episodes: &[Episode]) -> Result<()> {
    writer.store.transaction(|| {
        let sources: std::collections::BTreeSet<_> =
            episodes.iter().map(|episode| (&episode.group, episode.channel)).collect();
        sources
            .into_iter()
            .try_for_each(|(group, channel)| writer.store.drop_settings(&takeout::cursor_prefix(group, channel)))?;
        episodes.iter().try_for_each(|episode| take_out(writer.store, episode, "wiped"))
    })
}

/// Forgets again, in a store that has been put back to an earlier state, what these tombstones stand for.
pub fn again(writer: &Writer, tombstones: &[(Group, String)]) -> Result<()> {
    let (store, mut groups) = (writer.store, Vec::new());
    for (group, mark) in tombstones {
        if !store.is_buried(group, mark)? {
            store.bury(group, mark)?;
            groups.extend((!groups.contains(group)).then(|| group.clone()));
        }
    }
    for listed in store.episodes(&Scope::Only(groups), &Selection::default())? {
        let Some(episode) = store.episode_at(&Scope::All, listed.row)? else { continue };
        if store.is_buried(&episode.group, &episode.key)? {
            bury_derived(writer, &episode, None, "forgotten")?;
            bury(writer, &episode, "forgotten")?;
        } else if tombstones::has_gaps(store, &episode)? {
            for passage in store.passages(&episode)? {
                if tombstones::was_forgotten_in(store, &episode.group, &episode.key, &passage.text)?
                    && let Some(now) = store.episode_at(&Scope::All, episode.row)?
                {
                    edit_passage(writer, &now, &passage, None)?;
                }
            }
        }
    }
    Ok(())
}
