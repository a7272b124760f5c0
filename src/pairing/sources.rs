//! Adds what hangs from a memory and only grows: its quotes, entities, history, and how far it has been distilled.

use anyhow::Result;
use foldhash::HashMap;

use super::names::Names;
use super::record::{Gains, Progress, Quote};
use crate::memory::Writer;
use crate::memory::graph::entities::{self, Mention};
use crate::model::{Episode, Scope, Support};
use crate::store::{Conversation, Event, Store};

pub fn add(writer: &Writer, names: &Names, memory: &Episode, gains: Gains) -> Result<()> {
    let store = writer.store;
    for quote in gains.quotes.iter().filter(|quote| !writer.holds_erased(&quote.text)) {
        add_quote(writer, names, memory, quote)?;
    }
    let mut ours = HashMap::default();
    for entity in &gains.entities {
        ours.extend(entities::mention(writer, memory, &Mention::from(entity))?.map(|own| (&entity.id, own)));
    }
    for fact in &gains.facts {
        let end = |id: &Option<String>| ours.get(id.as_ref()?);
        match (end(&fact.source), fact.relation.as_ref().filter(|name| !writer.holds_erased(name)), end(&fact.target)) {
            (Some(source), Some(relation), Some(target)) => {
                drop(entities::add_edge(store, memory, source, relation, target)?)
            }
            _ => entities::add_statement(store, memory)?,
        }
    }
    if gains.extracted > store.extracted_up_to(memory)? {
        store.mark_extracted(&Episode { serials: gains.extracted, ..memory.clone() })?;
    }
    if let Some((session, progress)) = memory.session.as_ref().zip(gains.progress) {
        add_progress(store, memory, session, progress)?;
    }
    let mut met = HashMap::default();
    for (time, kind, detail) in gains.events {
        let nth = *met.entry((time, kind.clone(), detail.clone())).and_modify(|met| *met += 1).or_insert(1);
        let detail = names.memory(&detail)?;
        store.replay_event(
            &Event { number: 0, time, kind, group_id: memory.group.clone(), subject: memory.id.clone(), detail },
            nth,
        )?;
    }
    Ok(())
}

fn add_quote(writer: &Writer, names: &Names, memory: &Episode, quote: &Quote) -> Result<()> {
    let store = writer.store;
    let mut support =
        Support { memory: memory.row, episode: None, serial: quote.serial, quote: writer.clean(&quote.text) };
    if store.supports_of(memory)?.iter().any(|known| (known.serial, &known.quote) == (support.serial, &support.quote)) {
        return Ok(());
    }
    if let Some(theirs) = &quote.source {
        match store.episode(&Scope::All, &names.memory(theirs)?)? {
            Some(source) if store.passage_numbered(&source, quote.serial)?.is_some() => {
                support.episode = Some(source.row)
            }
            _ => store.await_source(theirs, memory, quote.serial)?,
        }
    }
    store.add_support(&support).map(drop)
}

/// Ties the quotes that came before their source to it.
pub fn serve_awaiting(store: &Store, source: &Episode, awaited_as: &str) -> Result<()> {
    for (row, serial) in store.take_awaiting(awaited_as)? {
        let Some(memory) = store.episode_at(&Scope::All, row)? else { continue };
        if store.passage_numbered(source, serial)?.is_none() {
            store.await_source(awaited_as, &memory, serial)?;
            continue;
        }
        for support in
            store.supports_of(&memory)?.into_iter().filter(|one| one.episode.is_none() && one.serial == serial)
        {
            store.drop_support(&support)?;
            store.add_support(&Support { episode: Some(source.row), ..support })?;
        }
    }
    Ok(())
}

/// If its transcript is here too, what was read and distilled there is not done again. Only the machine that imported a
/// conversation offers to distil it.
fn add_progress(store: &Store, conversation: &Episode, session: &str, theirs: Progress) -> Result<()> {
    let known = store.conversation(session)?;
    let Progress { offset, tail, distilled, last_turn, folder } = theirs;
    let fresh = Conversation {
        session: session.into(),
        group: conversation.group.clone(),
        offset,
        tail,
        distilled,
        prompts: 0,
        last_turn,
        history: 0,
    };
    let joined = match known {
        // It has moved on to another project here.
        Some(known) if known.group != fresh.group && known.last_turn > last_turn => return Ok(()),
        Some(known) if known.group == fresh.group && known.last_turn >= last_turn => {
            Conversation { distilled: distilled.max(known.distilled), ..known }
        }
        Some(known) if known.group == fresh.group => {
            Conversation { distilled: distilled.max(known.distilled), history: known.history, ..fresh }
        }
        _ => fresh,
    };
    store.put_conversation(&joined)?;
    folder.iter().try_for_each(|hash| store.note_folder_of_session(session, hash))?;
    store.take_records_of(conversation, session)
}
