//! Forgetting a memory for good, and wiping a source so that it can be read again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::lang::echo::{self, GAP};
use crate::lang::{prose, spans};
use crate::memory::workspace::Workspace;
use crate::memory::write::takeout::{drop_retellings, take_out, withdraw};
use crate::memory::write::tombstones::{self, body_mark, mark};
use crate::memory::write::writer::Writer;
use crate::model::{Change, Departure, Episode, EpisodeRow, Group, Passage, Role, Scope, Support};
use crate::search::target::{self, Target};
use crate::store::{Selection, Store};

/// In words. A shorter statement may be said again by chance.
const SHORTEST_ECHO: usize = 5;

/// Removes a memory for good: a later ingest, import or pull leaves it out. The words that it was
/// distilled from, and the memories distilled from it, go too. Returns the ids of all that went.
///
/// `traces::clear` must follow, once this is committed.
pub fn forget(workspace: &Workspace, id: &str) -> Result<Vec<String>> {
    let store = &workspace.store;
    let writer = &workspace.writer()?;
    store.transaction(|| {
        let target = target::find(store, id)?;
        let Target { episode, passage } = &target;
        let serial = passage.as_ref().map(|passage| passage.serial);
        let mut at_stake = vec![episode.clone()];
        for support in store.supports_from(episode, serial)? {
            at_stake.extend(store.unfenced(|| store.episode_at(&Scope::All, support.memory))?);
        }
        workspace.spare_users_notes(&at_stake)?;

        store.note_traces(false)?;
        // Its words must also leave the conversations that the caller may not see.
        store.unfenced(|| {
            let mut gone = vec![target.id()];
            gone.extend(bury_derived(writer, episode, serial, Departure::Forgotten)?);
            match passage {
                Some(passage) => forget_passage(writer, episode, passage)?,
                None => forget_whole(writer, episode)?,
            }
            Ok(gone)
        })
    })
}

/// Buries an episode, and takes its words out of the turns that it quotes or that repeat it.
fn forget_whole(writer: &Writer, episode: &Episode) -> Result<()> {
    let store = writer.store;
    let (quoted, text) = (store.supports_of(episode)?, store.body(episode)?);
    bury(writer, episode, Departure::Forgotten)?;
    for support in &quoted {
        strike_replies(writer, support)?;
        strike(writer, std::slice::from_ref(support))?;
    }
    let mut echoes = if episode.role.is_statement() { echoes(store, episode, &text)? } else { Vec::new() };
    echoes.sort_by_key(|echo| echo.episode);
    echoes.chunk_by(|a, b| a.episode == b.episode).try_for_each(|same| strike(writer, same))
}

/// Removes one passage, and what the replies to a user's statement only say back of it. The same words in another
/// conversation stay, since people type the same request again and again.
fn forget_passage(writer: &Writer, episode: &Episode, passage: &Passage) -> Result<()> {
    let store = writer.store;
    if episode.role == Role::Conversation && passage.part().is_users() && !spans::is_question(&passage.text) {
        let replies = store.replies_to(episode, passage.serial)?.into_iter().map(|reply| reply.serial);
        edit_turns(writer, Some(episode.row), replies, |reply| echo::without_mere_echoes(&passage.text, &reply.text))?;
    }
    let Some(episode) = store.episode_at(&Scope::All, episode.row)? else { return Ok(()) };
    edit_passages(writer, &episode, &[(passage.serial, None)].into())
}

/// Buries the memories that rest only on an episode, or on one passage of it. Returns their ids.
pub fn bury_derived(writer: &Writer, episode: &Episode, serial: Option<u32>, why: Departure) -> Result<Vec<String>> {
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
pub fn bury(writer: &Writer, episode: &Episode, why: Departure) -> Result<()> {
    let store = writer.store;
    let body = store.body(episode)?;
    let prints =
        store.deliveries_of(episode)?.into_iter().flat_map(|delivery| [delivery.print, delivery.uuid]).flatten();
    for mark in prints.chain([episode.key.clone(), body_mark(&body)]) {
        store.bury(&episode.group, &mark)?;
    }
    // Its source still names the group that it was moved from.
    for group in store.groups_left(episode)? {
        store.bury(&group, &episode.key)?;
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
    let readers =
        store.clients()?.into_iter().filter(|(_, client)| *client == memory.group).map(|(project, _)| project);
    let scope = if widely_read { Scope::All } else { Scope::Only(readers.chain([memory.group.clone()]).collect()) };
    let echo = |(row, serial)| Support { memory: memory.row, episode: Some(row), serial, quote: quote.to_owned() };
    Ok(store.turns_holding(&scope, quote)?.into_iter().map(echo).collect())
}

/// Takes a forgotten memory's quote out of the turns of one conversation.
fn strike(writer: &Writer, supports: &[Support]) -> Result<()> {
    let Some(first) = supports.first() else { return Ok(()) };
    edit_turns(writer, first.episode, supports.iter().map(|support| support.serial), |turn| {
        turn.text.replace(&first.quote, GAP)
    })
}

fn strike_replies(writer: &Writer, support: &Support) -> Result<()> {
    let Some(source) = writer.store.episode_at(&Scope::All, support.episode.unwrap_or_default())? else {
        return Ok(());
    };
    let replies = writer.store.replies_to(&source, support.serial)?.into_iter().map(|reply| reply.serial);
    edit_turns(writer, support.episode, replies, |turn| echo::without(&support.quote, &turn.text))
}

fn edit_turns(
    writer: &Writer,
    row: Option<EpisodeRow>,
    serials: impl Iterator<Item = u32>,
    edit: impl Fn(&Passage) -> String,
) -> Result<()> {
    let store = writer.store;
    let source = store.episode_at(&Scope::All, row.unwrap_or_default())?;
    let Some(source) = source.filter(|source| source.role == Role::Conversation) else { return Ok(()) };
    let mut edits = BTreeMap::new();
    let serials: BTreeSet<_> = serials.collect();
    for turn in store.passages(&source)?.into_iter().filter(|turn| serials.contains(&turn.serial)) {
        let rest = Some(edit(&turn)).filter(|rest| *rest != turn.text);
        edits.extend(rest.map(|rest| (turn.serial, rest.contains(char::is_alphanumeric).then_some(rest))));
    }
    edit_passages(writer, &source, &edits)
}

/// Gives passages a new text by their serials, or removes them, so that their source cannot bring them back.
fn edit_passages(writer: &Writer, episode: &Episode, edits: &BTreeMap<u32, Option<String>>) -> Result<()> {
    if edits.is_empty() {
        return Ok(());
    }
    let store = writer.store;
    drop_retellings(store, episode, Departure::Forgotten)?;
    store.drop_suggestions()?;
    store.bury(&episode.group, &mark(&[&episode.key]))?;
    let (mut passages, mut links) = (Vec::new(), BTreeSet::new());
    for stored in store.passages(episode)? {
        let Some(edit) = edits.get(&stored.serial) else {
            passages.push(stored);
            continue;
        };
        store.bury(&episode.group, &mark(&[&episode.key, &stored.text]))?;
        links.extend(stored.link.clone());
        passages.extend(edit.clone().map(|text| Passage { text, ..stored }));
    }
    // A message stays forgotten when its author edits it.
    for link in passages.iter().filter_map(|kept| kept.link.as_ref()) {
        links.remove(link);
    }
    links.iter().try_for_each(|link| store.bury(&episode.group, &mark(&[&episode.key, link])))?;
    if passages.is_empty() {
        return take_out(store, episode, Departure::Forgotten);
    }
    writer.revise(episode, &mut episode.clone(), passages, None)?;
    edits.keys().try_for_each(|serial| {
        store.log(episode, &Change::Removed(Departure::Forgotten, Some(episode.passage_id(*serial))))
    })
}

/// Removes episodes and leaves them ready to be ingested again: no tombstone, and no cursor past them.
pub fn wipe(writer: &Writer, episodes: &[Episode]) -> Result<()> {
    writer.store.transaction(|| {
        let sources: BTreeSet<_> = episodes.iter().map(|episode| (&episode.group, episode.channel)).collect();
        sources.into_iter().try_for_each(|(group, channel)| writer.store.drop_cursors(group, channel))?;
        episodes.iter().try_for_each(|episode| take_out(writer.store, episode, Departure::Wiped))
    })
}

/// Forgets again, in a store that has been put back to an earlier state, what these tombstones stand for.
pub fn again(writer: &Writer, tombstones: &[(Group, String)], latest: &Store) -> Result<()> {
    let (store, mut groups) = (writer.store, Vec::new());
    for (group, mark) in tombstones {
        if !store.is_buried(group, mark)? {
            store.bury(group, mark)?;
            groups.extend((!groups.contains(group)).then(|| group.clone()));
        }
    }
    let scope = Scope::Only(groups);
    forget_buried(writer, &scope)?;
    drop_buried_passages(writer, &scope, Some(latest))
}

/// Forgets the episodes whose keys have a tombstone. Memories go first, so that a turn loses only their words.
pub fn forget_buried(writer: &Writer, scope: &Scope) -> Result<()> {
    let mut episodes = writer.store.buried_episodes(scope)?;
    episodes.sort_by_key(|episode| !episode.role.is_statement());
    episodes.iter().try_for_each(|episode| forget_as_elsewhere(writer, episode))
}

/// Does to an episode what was done to its twin in another store.
pub fn forget_as_elsewhere(writer: &Writer, episode: &Episode) -> Result<()> {
    let Some(episode) = writer.store.episode_at(&Scope::All, episode.row)? else { return Ok(()) };
    writer.store.note_traces(false)?;
    bury_derived(writer, &episode, None, Departure::Forgotten)?;
    forget_whole(writer, &episode)
}

/// Removes the passages that have a tombstone. The `latest` store may tell what is left of one.
pub fn drop_buried_passages(writer: &Writer, scope: &Scope, latest: Option<&Store>) -> Result<()> {
    let store = writer.store;
    for listed in store.episodes(scope, &Selection::default())? {
        if !tombstones::has_gaps(store, &listed)? {
            continue;
        }
        let Some(episode) = store.episode_at(&Scope::All, listed.row)? else { continue };
        let mut edits = BTreeMap::new();
        for passage in store.passages(&episode)? {
            if tombstones::was_forgotten_in(store, &episode.group, &episode.key, &passage.text)? {
                store.note_traces(false)?;
                edits.insert(passage.serial, latest.map_or(Ok(None), |latest| rest_of(latest, &episode, &passage))?);
            }
        }
        edit_passages(writer, &episode, &edits)?;
    }
    Ok(())
}

/// What the latest store has kept of a turn from which words were struck.
fn rest_of(latest: &Store, episode: &Episode, turn: &Passage) -> Result<Option<String>> {
    let Some(twin) = latest.episode_keyed(&episode.group, &episode.key)? else { return Ok(None) };
    let is_its_rest = |rest: &String| echo::is_rest_of(rest, &turn.text);
    Ok(latest.passage_numbered(&twin, turn.serial)?.map(|kept| kept.text).filter(is_its_rest))
}
