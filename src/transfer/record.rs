//! The lines of an export, and how each goes back into a store. They name one another by id, never
//! by row, and each comes after those that it names.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::memory::workspace::Workspace;
use crate::memory::write::outbox;
use crate::memory::{Outcome, Writer, Written};
use crate::model::{
    Anchor, Cause, Change, Claim, Entity, Episode, Erasure, Fact, Fix, Group, Guard, Passage, PassageKey, Role, Scope,
    Snapshot, Support, form_of,
};
use crate::store::{Conversation, Delivery, Event, Injection, Pause, Store};

/// In format 1, a fix, a handoff and a preference were known by their wording.
pub const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Record {
    Header {
        format: u32,
        /// Whether the last line is an [`Self::End`].
        #[serde(default)]
        ends: bool,
    },
    Erasure(Erasure),
    Episode(Box<Stored>),
    Quote {
        memory_id: String,
        episode_id: Option<String>,
        serial: u32,
        quote: String,
    },
    Entity {
        #[serde(flatten)]
        entity: Entity,
        memory_ids: Vec<String>,
    },
    Fact {
        #[serde(flatten)]
        fact: Fact,
        memory_id: String,
    },
    Tombstone {
        group_id: Group,
        mark: String,
    },
    Snapshot(Snapshot),
    /// How far a transcript has been read, with the hashes of its records.
    Conversation {
        #[serde(flatten)]
        conversation: Conversation,
        marks: Vec<String>,
        /// The hash of the folder without git in which it began.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        folder: Option<String>,
    },
    /// Transcript records that are never to be captured.
    Discarded {
        marks: Vec<String>,
    },
    Pause(Pause),
    LeftOut {
        group_id: Group,
    },
    Claim(Claim),
    Client {
        project: Group,
        client: Group,
    },
    Injection(Injection),
    Event(Event),
    /// Tells a whole export from one that was cut at the end of a line.
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Stored {
    #[serde(flatten)]
    pub episode: Episode,
    pub passages: Vec<Passage>,
    /// Only where joining the passages would not give it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(default)]
    pub extracted: u32,
    #[serde(default)]
    pub deliveries: Vec<Delivery>,
    /// A commit's files. A note's anchors are worked out again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// It is a handoff that was put together from turns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_of_turns: bool,
    /// Whoever imports it gets it as a proposal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Guard>,
}

/// What one import has to know across its records.
#[derive(Default)]
pub struct Restoring {
    /// For an episode that this store holds under another id.
    renamed: HashMap<String, String>,
    /// How often each event has been met, since two can be alike in all but their number.
    events: HashMap<String, usize>,
    /// The ids of what is stored here, and was forgotten where the export was made.
    pub forgotten: Vec<String>,
}

impl Record {
    /// Refuses what no store could have written.
    pub fn check(&self) -> Result<()> {
        let is_hex =
            |text: &str, length: usize| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_id = |id: &str| id.len() <= 11 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let sound = match self {
            Self::Header { format, .. } => *format <= FORMAT,
            Self::Episode(stored) => {
                let Stored { episode, passages, .. } = &**stored;
                let serials: foldhash::HashSet<_> = passages
                    .iter()
                    .map(|passage| passage.serial)
                    .filter(|serial| (1..=episode.serials).contains(serial))
                    .collect();
                is_hex(&episode.id, 10)
                    && is_hex(&episode.key, 32)
                    && episode.standing.lineage.iter().chain(&episode.standing.replaces).all(|id| is_id(id))
                    && (1..=10).contains(&episode.importance)
                    && episode.serials < 1 << 30
                    && serials.len() == passages.len()
                    && passages.len() < PassageKey::POSITIONS as usize
            }
            Self::Entity { entity, .. } => is_id(&entity.id),
            Self::Fact { fact, .. } => is_id(&fact.id),
            Self::Erasure(erasure) => is_hex(&erasure.digest, 64),
            Self::Event(event) => {
                let is_word = |word: &str| word.len() <= 128 && !word.contains(char::is_whitespace);
                let has_named_cause =
                    matches!(event.change(), Some(Change::Became(_, cause)) if !matches!(cause, Cause::Memory(_)));
                is_word(&event.kind) && is_word(&event.subject) && (is_word(&event.detail) || has_named_cause)
            }
            _ => true,
        };
        ensure!(sound, "it is not as this version of pbg exports it: upgrade pbg, or export it again");
        Ok(())
    }

    /// Adds it, unless the store has it. One that names something missing is passed over.
    pub fn restore(self, workspace: &Workspace, writer: &Writer, state: &mut Restoring) -> Result<Option<Written>> {
        let store = writer.store;
        let episode = |id: &String| store.episode(&Scope::All, state.renamed.get(id).unwrap_or(id));
        let tidy = |label: &str| text::headline(&writer.clean_label(label), 300);
        match self {
            Self::Header { .. } | Self::Erasure(_) | Self::End => {}
            Self::Episode(stored) => return stored.restore(workspace, writer, state).map(Some),
            Self::Quote { memory_id, episode_id, serial, quote } => {
                let source = episode_id.as_ref().map(episode).transpose()?.flatten().map(|source| source.row);
                if let Some(memory) = episode(&memory_id)?
                    .filter(|_| source.is_some() == episode_id.is_some() && !writer.holds_erased(&quote))
                {
                    store.add_support(&Support {
                        memory: memory.row,
                        episode: source,
                        serial,
                        quote: writer.clean(&quote),
                    })?;
                }
            }
            Self::Entity { mut entity, memory_ids } => {
                let memories =
                    memory_ids.iter().filter_map(|id| episode(id).transpose()).collect::<Result<Vec<_>>>()?;
                if !memories.is_empty()
                    && !writer.holds_erased(&entity.name)
                    && store.entity(&Scope::All, &entity.id)?.is_none()
                {
                    entity.name = tidy(&entity.name);
                    entity
                        .aliases
                        .iter_mut()
                        .chain(entity.attributes.values_mut())
                        .chain(&mut entity.kind)
                        .for_each(|label| *label = tidy(label));
                    store.save_entity(&entity, form_of)?;
                }
                memories
                    .iter()
                    .filter(|memory| memory.group == entity.group)
                    .try_for_each(|memory| store.add_mention(&entity.id, memory))?;
            }
            Self::Fact { fact, memory_id } => {
                let ends: Vec<_> = [&fact.source, &fact.target]
                    .into_iter()
                    .flatten()
                    .map(|id| store.entity(&Scope::All, id))
                    .collect::<Result<_>>()?;
                if let Some(memory) = episode(&memory_id)?.filter(|_| ends.iter().all(Option::is_some)) {
                    store.add_fact(&Fact {
                        memory: memory.row,
                        relation: fact.relation.as_deref().map(tidy),
                        ..fact
                    })?;
                }
            }
            Self::Tombstone { group_id, mark } => {
                state.forgotten.extend(store.episode_keyed(&group_id, &mark)?.map(|episode| episode.id));
                store.bury(&group_id, &mark)?;
            }
            Self::Snapshot(snapshot) => {
                store.add_snapshot(&Snapshot {
                    name: tidy(&snapshot.name),
                    note: writer.clean_label(&snapshot.note),
                    ..snapshot
                })?;
            }
            Self::Conversation { conversation, marks, folder } => {
                folder.map_or(Ok(()), |mark| store.note_folder_of_session(&conversation.session, &mark))?;
                take_marks(store, &marks, Some(&conversation.session))?;
                if store
                    .conversation(&conversation.session)?
                    .is_none_or(|known| known.last_turn < conversation.last_turn)
                {
                    store.put_conversation(&conversation)?;
                }
            }
            Self::Discarded { marks } => take_marks(store, &marks, None)?,
            Self::Pause(pause) => store.add_pause(&pause)?,
            Self::LeftOut { group_id } => store.put_left_out(&group_id, true)?,
            Self::Client { project, client } => {
                if store.client_of(&project)?.is_none() {
                    store.set_client(&project, Some(&client))?;
                }
            }
            Self::Claim(claim) => {
                if store.claims()?.iter().all(|known| known.root != claim.root) {
                    store.put_claim(&claim)?;
                }
            }
            Self::Injection(injection) => drop(store.keep_injection(&injection)?),
            Self::Event(event) => {
                let identity =
                    [&event.time.to_string(), &event.kind, event.group_id.as_str(), &event.subject, &event.detail];
                let met = state.events.entry(text::fingerprint(&identity)).and_modify(|met| *met += 1).or_insert(1);
                store.replay_event(&event, *met)?;
            }
        }
        Ok(None)
    }
}

/// Marks are written as text, since many JSON readers would round a 64-bit number.
fn take_marks(store: &Store, marks: &[String], session: Option<&str>) -> Result<()> {
    marks.iter().filter_map(|mark| mark.parse().ok()).try_for_each(|mark| store.take_record(mark, session).map(drop))
}

impl Stored {
    fn restore(self, workspace: &Workspace, writer: &Writer, state: &mut Restoring) -> Result<Written> {
        let Self { mut episode, passages, body, extracted, deliveries, anchors, fix, made_of_turns, guard } = self;
        // A file cannot lend Claude the user's own standing.
        episode.trust = episode.trust.min(workspace.actor.trust());
        let (id, store) = (episode.id.clone(), writer.store);
        let written = writer.restore(episode, passages, body)?;
        let Written::Stored(outcome, episode) = &written else { return Ok(written) };
        if episode.id != id {
            state.renamed.insert(id, episode.id.clone());
        }
        if *outcome == Outcome::Added && !anchors.is_empty() {
            writer.anchor(episode, anchors)?;
        }
        if *outcome != Outcome::Unchanged {
            store.note_handoff(episode, made_of_turns)?;
            // Only its text has been cleaned, so the parts must say no more than that.
            let text = store.body(episode)?;
            fix.iter().filter(|fix| fix.sentence() == text).try_for_each(|fix| store.put_fix(episode, fix))?;
        }
        if let Some(guard) = guard.filter(|guard| *outcome == Outcome::Added && writer.may_store(guard)) {
            store.put_guard(episode, false, Some(&guard))?;
        }
        if *outcome == Outcome::Added && extracted > 0 {
            store.mark_extracted(&Episode { serials: extracted, ..(**episode).clone() })?;
        }
        // A file never chooses a server: only the one that is set here gets or is asked anything.
        let shareable =
            matches!(episode.role, Role::Note | Role::Document) && !episode.is_never_sent() && !episode.shared;
        if let Some(destination) = workspace.config.destination(&episode.group).filter(|_| *outcome == Outcome::Added) {
            match deliveries.into_iter().find(|delivery| delivery.destination == destination) {
                Some(delivery) => store.put_delivery(&Delivery { episode: episode.row, ..delivery })?,
                None if shareable && episode.holds(None) => outbox::send(writer.store, episode, &destination)?,
                None => {}
            }
        }
        Ok(written)
    }
}
