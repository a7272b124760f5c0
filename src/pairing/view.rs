//! Reads what travels out of the store.

use anyhow::Result;

use super::record::{Choices, Gains, Memory, Place, Progress, Quote, Text};
use crate::model::{Change, Channel, Episode, Group, Role, Scope, State, join};
use crate::store::{Pause, Store, Subject, Travelling};

/// What each machine reads for itself, from a checkout, a server or Claude Code's own folder, does not.
pub fn travels(episode: &Episode) -> bool {
    let is_commit = episode.channel == Channel::Git && episode.role == Role::Document;
    !episode.shared && !is_commit && episode.channel != Channel::AutoMemory
}

pub fn memory(store: &Store, episode: &Episode) -> Result<Memory> {
    let Episode { group, key, trust, pinned, standing, .. } = episode.clone();
    let events = store.events_of(episode)?;
    let mut muted = std::collections::BTreeSet::new();
    let mut history = Vec::new();
    for event in events {
        let suffix = event.detail.strip_prefix(&episode.id).unwrap_or("").to_owned();
        match event.change() {
            Some(Change::Muted(_)) => drop(muted.insert(suffix)),
            Some(Change::Unmuted(_)) => drop(muted.remove(&suffix)),
            // Each store works these out, and logs them, for itself.
            Some(Change::Became(State::Superseded | State::Disputed, _) | Change::Removed(_, None)) => {}
            _ => history.push((event.time, event.kind, event.detail)),
        }
    }
    let mut replaces = standing.replaces;
    replaces.sort();
    let gains = Gains {
        other_ids: store.other_names(&episode.id)?,
        created: episode.created,
        updated: episode.updated,
        importance: episode.importance,
        confidence: standing.confidence,
        confirmed: standing.confirmed,
        quotes: quotes(store, episode)?,
        entities: store.entities_in(episode)?,
        facts: store.facts_of(episode)?,
        extracted: store.extracted_up_to(episode)?,
        progress: progress(store, episode)?,
        events: history,
    };
    Ok(Memory {
        text: text(store, episode)?,
        place: Place { group, key, trust, is_pinned: pinned },
        retired: matches!(standing.state, State::Expired | State::Archived)
            .then_some((standing.state, standing.invalid_at)),
        replaces,
        guard: store.guard(episode, true)?,
        muted: muted.into_iter().collect(),
        gains,
    })
}

fn text(store: &Store, episode: &Episode) -> Result<Text> {
    let Episode {
        name,
        source,
        kind,
        channel,
        role,
        time,
        session,
        collection,
        code_entities,
        category,
        branch,
        serials,
        ..
    } = episode.clone();
    let passages = store.passages(episode)?;
    let body = store.own_body(episode)?.filter(|body| *body != join(kind, &passages));
    let mut text = Text {
        name,
        source: without_path(&source),
        kind,
        channel,
        role,
        time,
        session,
        collection,
        code_entities,
        category,
        branch,
        serials,
        body,
        passages: Vec::new(),
        fix: store.fix(episode)?,
        is_made_of_turns: store.is_made_of_turns(episode)?,
    };
    text.put_passages(passages);
    Ok(text)
}

/// A citation without what it tells of this machine's folders.
pub fn without_path(source: &str) -> String {
    if let Some((_, session)) = source.strip_prefix("claude-session://").and_then(|rest| rest.split_once('/')) {
        return format!("claude-session://…/{session}");
    }
    let Some((prefix, path)) = source.split_once("file://") else { return source.to_owned() };
    let mut last: Vec<_> = path.rsplit(['/', '\\']).filter(|part| *part != "…").take(2).collect();
    last.reverse();
    format!("{prefix}file://…/{}", last.join("/"))
}

fn quotes(store: &Store, memory: &Episode) -> Result<Vec<Quote>> {
    let mut quotes = Vec::new();
    for support in store.supports_of(memory)? {
        let source = match support.episode {
            Some(row) => store.episode_at(&Scope::All, row)?.map(|source| source.id),
            None => store.awaited_source(memory, support.serial)?,
        };
        quotes.push(Quote { source, serial: support.serial, text: support.quote });
    }
    Ok(quotes)
}

fn progress(store: &Store, episode: &Episode) -> Result<Option<Progress>> {
    let Some(session) = episode.session.as_ref().filter(|_| episode.role == Role::Conversation) else {
        return Ok(None);
    };
    let Some(known) = store.conversation(session)?.filter(|known| known.group == episode.group) else {
        return Ok(None);
    };
    let folder = store.folder_of_session(session)?;
    Ok(Some(Progress {
        offset: known.offset,
        tail: known.tail,
        distilled: known.distilled,
        last_turn: known.last_turn,
        folder,
    }))
}

pub fn choices(store: &Store, project: &Group) -> Result<Choices> {
    Ok(Choices {
        client: store.client_of(project)?,
        is_left_out: store.is_left_out(project)?,
        erased: store.time_erased(project)?,
    })
}

pub fn subject_of_pause(pause: &Pause) -> Subject {
    Subject { kind: Travelling::Pause, group: pause.group.clone(), name: pause.began.0.to_string() }
}

pub fn subject_of_project(project: &Group) -> Subject {
    Subject { kind: Travelling::Project, group: Some(project.clone()), name: String::new() }
}

pub fn pause(store: &Store, subject: &Subject) -> Result<Option<Pause>> {
    Ok(store.pauses()?.into_iter().find(|pause| subject_of_pause(pause) == *subject))
}
