//! Taking things out of the store, along with what rested on them.

use anyhow::Result;

use super::{Episode, Passage, Role, Support, Target, Writer, echo};

use crate::scope::{Group, Scope};
use crate::search::index;
use crate::store::Store;
use crate::text;
use crate::time::Time;

/// Stands where words were taken out of a passage.
pub const GAP: &str = "[…]";
/// In words. A shorter statement may be said again by chance.
const SHORTEST_ECHO: usize = 5;

/// A tombstone's form of some text.
pub(super) fn mark(parts: &[&str]) -> String {
    text::fingerprint(&[&["forgotten"], parts].concat())
}

/// The tombstone of a whole text, whichever headings stand above it.
pub(super) fn body_mark(body: &str) -> String {
    mark(&[text::below_headings(body)])
}

/// Stands for a removed episode whose id on the server was never learnt. Its facts there bear its time.
pub fn time_mark(time: Time) -> String {
    mark(&["time", &time.to_string()])
}

pub fn was_forgotten(store: &Store, group: &Group, body: &str) -> Result<bool> {
    store.is_buried(group, &body_mark(body))
}

/// Whether the passage with this text or link was forgotten out of the episode with this key.
pub fn was_forgotten_in(store: &Store, group: &Group, key: &str, text_or_link: &str) -> Result<bool> {
    store.is_buried(group, &mark(&[key, text_or_link]))
}

/// Removes a memory for good: a later ingest, import or pull leaves it out. The words that it was
/// distilled from, and the memories distilled from it, go too. Returns the ids of all that went.
pub fn forget(writer: &Writer, id: &str) -> Result<Vec<String>> {
    let store = writer.store;
    store.transaction(|| {
        let target = super::find(store, id)?;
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
pub(super) fn bury_derived(writer: &Writer, episode: &Episode, serial: Option<u32>, why: &str) -> Result<Vec<String>> {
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
pub(super) fn bury(writer: &Writer, episode: &Episode, why: &str) -> Result<()> {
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
    take_out(writer, episode, why)
}

/// Where conversations that could recall a memory have repeated it word for word.
fn echoes(store: &Store, memory: &Episode, text: &str) -> Result<Vec<Support>> {
    let quote = text.trim().trim_end_matches('.');
    if text::word_count(quote) < SHORTEST_ECHO {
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
    let Some(source) = writer.store.episode_at(&Scope::All, support.episode.unwrap_or(0))? else { return Ok(()) };
    echo::replies_to(writer.store, &source, support.serial)?.iter().try_for_each(|reply| {
        edit_turn(writer, support.episode, reply.serial, |turn| echo::without(&support.quote, &turn.text))
    })
}

fn edit_turn(writer: &Writer, row: Option<i64>, serial: u32, edit: impl Fn(&Passage) -> String) -> Result<()> {
    let store = writer.store;
    let Some(source) = store.episode_at(&Scope::All, row.unwrap_or(0))? else { return Ok(()) };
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
    drop_handoff(writer, episode, "forgotten")?;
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
        return take_out(writer, episode, "forgotten");
    }
    writer.revise(episode, &mut episode.clone(), passages, None)?;
    store.log("forgotten", episode, &episode.passage_id(passage.serial))
}

/// Drops the passages that were forgotten out of the episode with this key. Says if there were any.
pub(super) fn leave_out_forgotten(
    store: &Store,
    group: &Group,
    key: &str,
    passages: &mut Vec<Passage>,
) -> Result<bool> {
    if !store.is_buried(group, &mark(&[key]))? {
        return Ok(false);
    }
    for passage in std::mem::take(passages) {
        let forgotten = |part: &str| was_forgotten_in(store, group, key, part);
        if !forgotten(&passage.text)? && !passage.link.as_deref().map_or(Ok(false), forgotten)? {
            passages.push(passage);
        }
    }
    Ok(true)
}

/// Removes an episode, here and on its servers, with the facts that only it supported. It leaves
/// no tombstone, so its source can bring it again. `why` is for the event log.
pub fn take_out(writer: &Writer, episode: &Episode, why: &str) -> Result<()> {
    let store = writer.store;
    store.transaction(|| {
        let Some(episode) = &store.episode_at(&Scope::All, episode.row)? else { return Ok(()) };
        for support in store.supports_from(episode, None)? {
            release(writer, &support, why)?;
        }
        if why != "moved" {
            drop_handoff(writer, episode, why)?;
        }
        super::graph::withdraw_attributes(store, episode)?;
        for passage in store.passages(episode)? {
            index::remove(store, episode, &passage)?;
        }
        if let (Role::Conversation, Some(session), false) =
            (episode.role, &episode.session, matches!(why, "forgotten" | "erased"))
        {
            store.release_conversation(session)?;
        }
        writer.replace_copies(episode)?;
        store.delete_episode(episode)?;
        super::lineage::close_gap(store, episode, why != "erased")?;
        store.log(why, episode, "")
    })
}

/// A handoff retells its conversation in other words, so it goes when any of that does.
pub fn drop_handoff(writer: &Writer, conversation: &Episode, why: &str) -> Result<()> {
    let Some(session) = conversation.session.as_ref().filter(|_| conversation.role == Role::Conversation) else {
        return Ok(());
    };
    let memories = writer.store.episodes_of_session(&Scope::All, session)?;
    let automatic = |memory: &&Episode| memory.is_handoff() && super::Channel::DISTILLED.contains(&memory.channel);
    memories.iter().filter(automatic).try_for_each(|handoff| take_out(writer, handoff, why))
}

/// Whether any passage was ever forgotten out of an episode.
pub fn has_gaps(store: &Store, episode: &Episode) -> Result<bool> {
    store.is_buried(&episode.group, &mark(&[&episode.key]))
}

/// Removes episodes and leaves them ready to be ingested again: no tombstone, and no cursor past them.
pub fn wipe(writer: &Writer, episodes: &[Episode]) -> Result<()> {
    writer.store.transaction(|| {
        let sources: std::collections::BTreeSet<_> =
            episodes.iter().map(|episode| (&episode.group, episode.channel)).collect();
        sources.into_iter().try_for_each(|(group, channel)| {
            writer.store.drop_settings(&crate::sources::cursor_prefix(group, channel))
        })?;
        episodes.iter().try_for_each(|episode| take_out(writer, episode, "wiped"))
    })
}

/// After an edit, follows each quote to the passage that now holds it, or lets it go.
pub(super) fn recheck_quotes(writer: &Writer, episode: &Episode) -> Result<()> {
    let store = writer.store;
    let supports = store.supports_from(episode, None)?;
    let passages = if supports.is_empty() { Vec::new() } else { store.passages(episode)? };
    for support in supports {
        let holding: Vec<_> = passages.iter().filter(|passage| passage.text.contains(&support.quote)).collect();
        match holding.first() {
            None => release(writer, &support, "removed")?,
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
fn release(writer: &Writer, support: &Support, why: &str) -> Result<()> {
    let store = writer.store;
    match withdraw(store, support)? {
        Some(fact) if fact.role == Role::Fact => take_out(writer, &fact, why),
        Some(_) => store.add_support(&Support { episode: None, ..support.clone() }).map(drop),
        None => Ok(()),
    }
}

/// Removes one support, and returns the memory if it has no other.
fn withdraw(store: &Store, support: &Support) -> Result<Option<Episode>> {
    store.drop_support(support)?;
    let Some(memory) = store.episode_at(&Scope::All, support.memory)? else { return Ok(None) };
    Ok(store.supports_of(&memory)?.is_empty().then_some(memory))
}
