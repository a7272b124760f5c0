//! Adds what is new in a transcript to its conversation's episode. Hooks and `ingest sessions`
//! both come through here, which is why neither stores what the other already has.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::{fixes, naming};
use crate::base::files;
use crate::base::time::Time;
use crate::memory::pause::Pauses;
use crate::memory::write::{standing, takeout};
use crate::memory::{Writer, Written, project};
use crate::model::{
    Cause, Channel, Content, Departure, Draft, Episode, Group, Kind, Part, Passage, Role, Scope, State,
};
use crate::store::{Conversation, Store};
use crate::transcript::Reading;
use crate::transcript::condense::condense;

pub struct Taking<'a> {
    pub session: &'a str,
    pub transcript: &'a Path,
    /// For a conversation not seen before. A known one stays in its group.
    pub group: &'a Group,
    /// Marks the records as read and stores none of them.
    pub discard: bool,
    /// Where a hook saw the conversation, if one did. Its turns are then in order, whatever the clock says.
    pub held_in: Option<&'a Path>,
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
        history: 0,
    };
    let mut conversation = store.conversation(session)?.unwrap_or_else(fresh);
    let pauses = match taking.held_in {
        Some(folder) => Pauses::at(store, &conversation.group, folder)?,
        None => Pauses::of(store, &conversation.group)?,
    };
    let pauses = pauses.and_at(store, reading.folder.as_deref())?;
    let pauses = if taking.held_in.is_some() { pauses.seen_live() } else { pauses };
    project::note_folder(store, &conversation.group, session, reading.folder.as_deref())?;
    let mut records = Vec::new();
    for record in reading.records {
        let wanted = !taking.discard && !record.moment.is_some_and(|moment| pauses.cover(moment));
        if store.take_record(record.mark, wanted.then_some(session))? && wanted {
            records.push(record);
        }
    }
    let calls = fixes::unread(writer, reading.calls, &pauses, (!taking.discard).then_some(session))?;
    let turns = condense(&records);
    (conversation.offset, conversation.tail) = (reading.offset, reading.tail);
    conversation.prompts += records.iter().filter(|record| record.is_prompt()).count();
    conversation.last_turn = turns.last().map_or(conversation.last_turn, |last| last.time.unwrap_or_else(Time::now));
    store.put_conversation(&conversation)?;
    let Some(opening) = turns.iter().find(|turn| turn.part == Some(Part::Prompt)).or(turns.first()) else {
        rewind(writer, &conversation.group, session, &reading.rewound)?;
        if let Some(mut episode) = conversation_of(store, &conversation.group, session)? {
            fixes::learn(writer, &episode, calls)?;
            if !reading.rewound.is_empty() {
                naming::name(store, &mut episode)?;
            }
        }
        return Ok(None);
    };
    let time = opening.time.unwrap_or_else(Time::now);
    let source = reading.agent.cite_conversation(&project_dir(taking.transcript), session);
    let draft = Draft {
        kind: Kind::Message,
        role: Role::Conversation,
        time,
        session: Some(session.to_owned()),
        code_entities: taking.code_entities,
        branch: turns.last().and_then(|last| last.branch.clone()),
        ..Draft::document(
            &conversation.group,
            Channel::Sessions,
            key(session),
            String::new(),
            source,
            Content::Turns(turns),
        )
    };
    let mut written = writer.append(writer.prepare(draft)?)?;
    rewind(writer, &conversation.group, session, &reading.rewound)?;
    if let Written::Stored(_, episode) = &mut written {
        naming::name(store, episode)?;
        fixes::learn(writer, episode, calls)?;
    }
    Ok(Some(written))
}

/// Lets a conversation go on in the project at `folder`, as an episode of its own there. Returns that project.
pub fn move_to(store: &Store, session: &str, folder: &Path) -> Result<Group> {
    let group = project::project_of_past(store, folder)?;
    if let Some(known) = store.conversation(session)?.filter(|known| known.group != group) {
        let earlier_visit = store.episode_keyed(&group, &Episode::key_for(&key(session)))?;
        let distilled = earlier_visit.map_or(0, |episode| episode.serials);
        store.put_conversation(&Conversation { group: group.clone(), distilled, history: 0, prompts: 0, ..known })?;
    }
    Ok(group)
}

/// Marks the turns that the user rewound or edited away, and retires what rested on them alone.
pub fn rewind(writer: &Writer, group: &Group, session: &str, rewound: &HashSet<i64>) -> Result<()> {
    let store = writer.store;
    let Some(episode) = conversation_of(store, group, session)?.filter(|_| !rewound.is_empty()) else { return Ok(()) };
    for passage in store.passages(&episode)? {
        if passage.part() == Part::Rewound || !passage.record.is_some_and(|mark| rewound.contains(&mark)) {
            continue;
        }
        for support in store.supports_from(&episode, Some(passage.serial))? {
            let Some(mut memory) = store.episode_at(&Scope::All, support.memory)? else { continue };
            if memory.is_distilled() && memory.holds(None) && store.supports_of(&memory)?.len() == 1 {
                // It never held, so whatever it had replaced holds again.
                let before = memory.clone();
                (memory.standing.lineage, memory.standing.replaces) = (None, Vec::new());
                standing::set(store, &mut memory, State::Expired, Some(before.time), Cause::Rewound)?;
                standing::close_gap(store, &before, true)?;
            }
        }
        store.annotate_passage(&episode, &Passage { part: Some(Part::Rewound), ..passage })?;
        takeout::drop_retellings(writer.store, &episode, Departure::Rewound)?;
    }
    Ok(())
}

/// The name of Claude Code's folder for a transcript's project. A subagent's may lie two folders deeper.
pub fn project_dir(transcript: &Path) -> String {
    let folder = files::folder_of(transcript);
    let project = folder.ancestors().nth(if folder.ends_with("subagents") { 2 } else { 0 });
    project.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}
