//! Finishes the migration from format 1, which kept neither branches nor the user's answers, refusals,
//! plans, command arguments and fixes. Those are read again from the transcripts that are still on disk.
//! No stored turn changes its text or its id.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::conversation::{self, conversation_of};
use super::{fixes, naming};
use crate::base::{files, text};
use crate::config::Config;
use crate::lang::{prose, spans};
use crate::memory::pause::Pauses;
use crate::memory::verify::reindex;
use crate::memory::write::tombstones;
use crate::memory::{Writer, project};
use crate::model::{ASSISTANT, Content, Draft, Episode, Group, Part, Passage, USER};
use crate::store::{Conversation, Store};
use crate::transcript::condense::condense;
use crate::transcript::{self, Reading};

pub fn reread(config: &Config, store: &Store) -> Result<()> {
    reindex(store)?;
    let waiting = store.rereads()?;
    let on_disk = if waiting.is_empty() { HashMap::new() } else { transcripts(config) };
    for session in &waiting {
        let known = store.conversation(session)?;
        // What lies past the cursor is for the next capture, and a file that cannot be read has nothing to add.
        let read = |path: &PathBuf| transcript::read(path, None, Some(known.as_ref()?.offset), false).ok()?;
        let reading = on_disk.get(session).and_then(read).unwrap_or_default();
        store.transaction(|| {
            store.finish_reread(session)?;
            known.map_or(Ok(()), |known| amend(&Writer::new(store)?, known, reading))
        })?;
    }
    Ok(())
}

fn transcripts(config: &Config) -> HashMap<String, PathBuf> {
    let files =
        files::entries(&config.claude_dir.join("projects")).into_iter().flat_map(|project| files::entries(&project));
    let named = |file: PathBuf| Some((file.file_stem()?.to_str()?.to_owned(), file));
    files.filter(|file| files::has_extension(file, "jsonl")).filter_map(named).collect()
}

fn amend(writer: &Writer, mut known: Conversation, reading: Reading) -> Result<()> {
    let store = writer.store;
    let Some(mut episode) = conversation_of(store, &known.group, &known.session)? else { return Ok(()) };
    let turns = |records: &[transcript::Record]| {
        let draft = Draft::new(episode.group.clone(), "", "", Content::Turns(condense(records)));
        writer.prepare(draft).map(|prepared| prepared.into_passages())
    };
    let (mut stored, reread) = (store.passages(&episode)?, turns(&reading.records)?);
    project::note_folder(store, &known.group, &known.session, reading.folder.as_deref())?;
    store.drop_branches(&episode)?;
    for passage in &mut stored {
        annotate(passage, &reread);
        store.annotate_passage(&episode, passage)?;
    }
    // What the user has forgotten of a conversation could stand again in a plan or an answer.
    let whole = !tombstones::has_gaps(store, &episode)?;
    let pauses = Pauses::of(store, &episode.group)?.and_at(store, reading.folder.as_deref())?;
    let mut missed = Vec::new();
    for record in reading.records {
        let wanted = whole
            && !repeats_forgotten(store, &episode, &record.text)?
            && !record.moment.is_some_and(|moment| pauses.cover(moment));
        if store.take_record(record.mark, wanted.then_some(&known.session))? && wanted {
            missed.push(record);
        }
    }
    fixes::learn(writer, &episode, fixes::unread(writer, reading.calls, &pauses, whole.then_some(&known.session))?)?;
    let missed = turns(&missed)?;
    episode.branch = stored.last().and_then(|last| last.branch.clone());
    store.save_episode(&mut episode)?;
    if !missed.is_empty() {
        let serials = episode.serials;
        insert(writer, &mut episode, stored, missed)?;
        // An upgrade costs no model call.
        if known.distilled == serials {
            known.distilled = episode.serials;
            known.history = if known.history == serials { episode.serials } else { known.history };
            store.put_conversation(&known)?;
        }
    }
    conversation::rewind(writer, &known.group, &known.session, &reading.rewound)?;
    naming::rename(store, &mut episode)
}

/// Whether a text has a line or a sentence that was forgotten as a note.
fn repeats_forgotten(store: &Store, conversation: &Episode, text: &str) -> Result<bool> {
    for line in text.lines().map(|line| line.rsplit(" → ").next().unwrap_or(line).trim()) {
        let sentences = prose::sentences(line).into_iter().map(|(from, to)| &line[from..to]).chain([line]);
        for said in sentences.flat_map(|said| [said.trim_end_matches('.').to_owned(), spans::closed(said)]) {
            for group in [conversation.group.clone(), Group::fleet(), Group::pins()] {
                if tombstones::was_forgotten(store, &group, &said)? {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// Gives a stored passage what is known of the turn that it came from, which began at the same time.
fn annotate(passage: &mut Passage, reread: &[Passage]) {
    let from = reread.partition_point(|turn| turn.time < passage.time);
    let speaker = if passage.speaker.as_deref() == Some(USER) { USER } else { ASSISTANT };
    let own = reread[from..].iter().take(200).skip_while(|turn| turn.speaker.as_deref() != Some(speaker));
    let own: Vec<_> = own.take_while(|turn| turn.part() != Part::Prompt || speaker == USER).collect();
    let overlaps = |turn: &&&Passage| {
        passage.text.contains(text::cut(&turn.text, 60)) || turn.text.contains(text::cut(&passage.text, 60))
    };
    let reply = own.iter().filter(|turn| turn.part() == Part::Reply).find(overlaps);
    if let Some(turn) = reply.or(own.iter().find(overlaps)).or(own.first()) {
        passage.branch.clone_from(&turn.branch);
        passage.record = turn.record.filter(|_| overlaps(&turn));
        if reply.is_some() && speaker == ASSISTANT {
            passage.part = Some(Part::Reply);
        }
    }
}

/// Puts each missed passage among the stored ones, by its time.
fn insert(writer: &Writer, episode: &mut Episode, mut stored: Vec<Passage>, missed: Vec<Passage>) -> Result<()> {
    for passage in missed {
        let after = stored.iter().rposition(|other| other.time <= passage.time);
        stored.insert(after.map_or(0, |at| at + 1), passage);
    }
    writer.revise(&episode.clone(), episode, stored, None)
}
