//! The lines of a file in the target. Changing what they mean takes a new [`FORMAT`].

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::time::{Moment, Time};
use crate::memory::write::revise;
use crate::model::{Category, Channel, Entity, Erasure, Fact, Fix, Group, Guard, Kind, Passage, Role, State, Trust};

pub const FORMAT: u32 = 1;

/// A file's first line.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The name that it was given. A copy has another.
    pub name: String,
    pub machine: String,
    pub written: Moment,
    /// By id, the machines that the writer has heard of, itself included.
    pub machines: BTreeMap<String, Machine>,
    /// The remotes of each of the writer's projects.
    pub origins: BTreeMap<Group, Vec<String>>,
    /// It holds all that its writer has, and so the files with these names can go. The latest come first.
    pub replaces: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub heard: Time,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Erasure(Erasure),
    Tombstone { group: Group, mark: String, stamp: Stamp, is_buried: bool },
    Pause { group: Option<Group>, began: Moment, stamp: Stamp, ended: Option<Moment> },
    Project { group: Group, stamp: Stamp, choices: Choices },
    Memory { id: String, stamps: [Stamp; PARTS], memory: Box<Memory> },
    Gone { id: String, group: Group, stamp: Stamp, is_for_good: bool },
}

/// Orders the versions of one part.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// How often it has been forgotten, so that a forget beats whatever did not know of it.
    pub forgets: u32,
    /// Always later than the version before, whatever the clock says.
    pub milliseconds: i64,
    /// Decides between equals.
    pub lot: u32,
}

impl Stamp {
    /// That of the next version, which is dated no earlier than `at`.
    pub fn next(self, at: Moment) -> Result<Self> {
        Ok(Self {
            forgets: self.forgets,
            milliseconds: at.0.max(self.milliseconds.saturating_add(1)),
            lot: getrandom::u32()?,
        })
    }
}

/// What the user has decided of a project.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub client: Option<Group>,
    pub is_left_out: bool,
    /// When all of it was last erased. What is older goes, also where it had not been sent yet.
    pub erased: Option<Time>,
}

/// How many of a memory's parts have a stamp. Changes to different parts on two machines are both kept.
pub const PARTS: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub text: Text,
    pub place: Place,
    /// Set if it was expired or archived. The other states follow from `replaces`.
    pub retired: Option<(State, Option<Time>)>,
    pub replaces: Vec<String>,
    pub guard: Option<Guard>,
    /// What follows its own id in each id that is marked unhelpful.
    pub muted: Vec<String>,
    pub gains: Gains,
}

#[derive(Serialize, Deserialize)]
pub struct Text {
    pub name: String,
    pub source: String,
    pub kind: Kind,
    pub channel: Channel,
    pub role: Role,
    pub time: Time,
    pub session: Option<String>,
    pub collection: Option<String>,
    pub code_entities: bool,
    pub category: Option<Category>,
    pub branch: Option<String>,
    pub serials: u32,
    /// Each with the mark of its transcript record.
    pub passages: Vec<(Passage, Option<i64>)>,
    pub body: Option<String>,
    pub fix: Option<Fix>,
    pub is_made_of_turns: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub group: Group,
    pub key: String,
    pub trust: Trust,
    pub is_pinned: bool,
}

/// What only grows, and so is joined without a stamp.
#[derive(Serialize, Deserialize)]
pub struct Gains {
    /// The ids that it has on other machines.
    pub other_ids: Vec<String>,
    pub created: Time,
    pub updated: Time,
    pub importance: u8,
    pub confidence: f64,
    pub confirmed: Time,
    pub quotes: Vec<Quote>,
    pub entities: Vec<Entity>,
    pub facts: Vec<Fact>,
    pub extracted: u32,
    pub progress: Option<Progress>,
    /// The time, kind and detail of each.
    pub events: Vec<(Time, String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Quote {
    pub source: Option<String>,
    pub serial: u32,
    pub text: String,
}

/// How far a conversation has been read and distilled.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub offset: u64,
    pub tail: String,
    pub distilled: u32,
    pub last_turn: Time,
    /// The hash of the folder without git in which it began.
    pub folder: Option<String>,
}

impl Text {
    pub fn take_passages(&mut self) -> Vec<Passage> {
        std::mem::take(&mut self.passages).into_iter().map(|(passage, record)| Passage { record, ..passage }).collect()
    }

    /// As a stored episode has it.
    pub fn hash(&self) -> String {
        let passages: Vec<_> = self.passages.iter().map(|(passage, _)| passage.clone()).collect();
        crate::base::text::sha256(self.body.clone().unwrap_or_else(|| crate::model::join(self.kind, &passages)))
    }

    /// Lets `edit` change the passages. The name goes with the words that it was made of.
    pub fn edit_passages(&mut self, edit: impl FnOnce(&mut Vec<Passage>) -> Result<()>) -> Result<()> {
        let mut passages = self.take_passages();
        let opening: Vec<_> = passages.iter().take(revise::OPENING).cloned().collect();
        edit(&mut passages)?;
        if let Some(name) = revise::new_name(self.role, &self.name, &opening, &passages) {
            self.name = name;
        }
        self.put_passages(passages);
        Ok(())
    }

    pub fn put_passages(&mut self, passages: Vec<Passage>) {
        let apart = |passage: Passage| {
            let record = passage.record;
            (passage, record)
        };
        self.passages = passages.into_iter().map(apart).collect();
    }
}

impl Memory {
    /// In the order of the stamps.
    pub fn hashes(&self) -> Result<[i64; PARTS]> {
        Ok([
            hash(&self.text)?,
            hash(&self.place)?,
            hash(&self.retired)?,
            hash(&self.replaces)?,
            hash(&self.guard)?,
            hash(&self.muted)?,
        ])
    }

    /// Which parts are as in a new memory. Where two stores first meet, those give way to the other's.
    pub fn untouched_parts(&self) -> [bool; PARTS] {
        let was_moved = self.gains.events.iter().any(|(_, kind, _)| kind == "moved");
        let is_in_place = !self.place.is_pinned && !was_moved;
        [
            false,
            is_in_place,
            self.retired.is_none(),
            self.replaces.is_empty(),
            self.guard.is_none(),
            self.muted.is_empty(),
        ]
    }
}

pub fn hash(part: &impl Serialize) -> Result<i64> {
    Ok(crate::base::text::mark(&serde_json::to_string(part)?))
}
