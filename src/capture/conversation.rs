//! Adds what is new in a transcript to its conversation's episode. Hooks and `ingest sessions`
//! both come through here, which is why neither stores what the other already has.

use std::path::Path;

use anyhow::Result;

use super::condense;
use super::pause::Pauses;
use super::transcript::Reading;
use crate::memory::{Channel, Content, Draft, Episode, Kind, Role, Writer, Written};
use crate::scope::Group;
use crate::store::{Conversation, Store};
use crate::time::Time;
use crate::{files, text};

pub struct Taking<'a> {
    pub session: &'a str,
    pub transcript: &'a Path,
    /// For a conversation not seen before. A known one stays in its group.
    pub group: &'a Group,
    /// Marks the records as read and stores none of them.
    pub discard: bool,
    pub code_entities: bool,
}

fn key(session: &str) -> String {
    format!("session:{session}")
}

pub fn conversation_of(store: &Store, group: &Group, session: &str) -> Result<Option<Episode>> {
    let group = store.conversation(session)?.map_or_else(|| group.clone(), |conversation| conversation.group);
    store.episode_keyed(&group, &Episode::key_for(&key(session)))
}

/// `None` if the reading held nothing new. Call it inside a transaction.
pub fn take(writer: &Writer, taking: &Taking, reading: Reading) -> Result<Option<Written>> {
    let (store, session) = (writer.store, taking.session);
    let fresh = || Conversation {
        session: session.to_owned(),
        group: taking.group.clone(),
        offset: 0,
        tail: String::new(),
        distilled: 0,
        prompts: 0,
        last_turn: Time(0),
    };
    let mut conversation = store.conversation(session)?.unwrap_or_else(fresh);
    let pauses = Pauses::of(store, &conversation.group)?.and_at(store, reading.folder.as_deref())?;
    let mut records = Vec::new();
    for record in reading.records {
        let wanted = !taking.discard && !record.moment.is_some_and(|moment| pauses.cover(moment));
        if store.take_record(record.mark, wanted.then_some(session))? && wanted {
            records.push(record);
        }
    }
    let turns = condense(&records);
    (conversation.offset, conversation.tail) = (reading.offset, reading.tail);
    conversation.prompts += records.iter().filter(|record| record.from_user).count();
    conversation.last_turn = turns.last().map_or(conversation.last_turn, |last| last.time.unwrap_or_else(Time::now));
    store.put_conversation(&conversation)?;
    let Some(opening) = turns.iter().find(|turn| turn.speaker.as_deref() == Some(super::USER)).or(turns.first()) else {
        return Ok(None);
    };
    // Without a name, the episode gets the first words of what is kept.
    let name = if writer.holds_erased(&opening.text) {
        String::new()
    } else {
        text::headline(&writer.clean(&opening.text), 60)
    };
    let time = opening.time.unwrap_or_else(Time::now);
    let source = format!("claude-session://{}/{session}", project_dir(taking.transcript));
    let draft = Draft {
        kind: Kind::Message,
        role: Role::Conversation,
        time,
        session: Some(session.to_owned()),
        code_entities: taking.code_entities,
        ..Draft::document(&conversation.group, Channel::Sessions, key(session), name, source, Content::Turns(turns))
    };
    writer.append(writer.prepare(draft)?).map(Some)
}

/// The name of Claude Code's folder for a transcript's project. A subagent's may lie two folders deeper.
pub fn project_dir(transcript: &Path) -> String {
    let folder = files::folder_of(transcript);
    let project = folder.ancestors().nth(if folder.ends_with("subagents") { 2 } else { 0 });
    project.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}
