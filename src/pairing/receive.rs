//! Takes the records of one file into the store. Taking them in again changes nothing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::ledger::{Cause, Entry, Ledger, TEXT, Version};
use super::merge::Merge;
use super::names::Names;
use super::record::{Choices, Header, Memory, PARTS, Record, Stamp, hash};
use super::{lineages, view};
use crate::memory::Writer;
use crate::memory::remove::{erase, forget};
use crate::memory::write::takeout;
use crate::model::{Departure, Erasure, Group, Scope};
use crate::store::{Pause, Subject};

/// How many passages one transaction takes in. Larger batches index faster, and keep other writers waiting longer.
const BATCH: usize = 12_000;

#[derive(Default)]
pub struct Outcome {
    /// How many memories came, changed or went.
    pub memories: usize,
    /// It has something of a project that is kept to this machine, which was left out.
    pub is_withheld: bool,
    /// It has text that was forgotten or erased.
    pub is_suspect: bool,
}

struct Receiver<'a> {
    ledger: Ledger<'a>,
    names: Names<'a>,
    outcome: Outcome,
    /// The groups of the file's tombstones.
    buried_in: BTreeSet<Group>,
}

pub fn take_in(ledger: Ledger, header: &Header, records: impl Iterator<Item = Result<Record>>) -> Result<Outcome> {
    let names = Names::new(ledger.store, header);
    let mut receiver = Receiver { ledger, names, outcome: Outcome::default(), buried_in: BTreeSet::new() };
    let (mut batch, mut passages) = (Vec::new(), 0);
    for record in records {
        let record = record?;
        passages += if let Record::Memory { memory, .. } = &record { 4 + memory.text.passages.len() } else { 0 };
        batch.push(record);
        if passages >= BATCH {
            receiver.commit(std::mem::take(&mut batch), false)?;
            passages = 0;
        }
    }
    receiver.commit(batch, true)?;
    Ok(receiver.outcome)
}

impl Receiver<'_> {
    fn commit(&mut self, mut batch: Vec<Record>, is_last: bool) -> Result<()> {
        let (ledger, store) = (self.ledger, self.ledger.store);
        store.transaction(|| {
            ledger.catch_up(Cause::Own)?;
            let first_memory =
                batch.partition_point(|record| !matches!(record, Record::Memory { .. } | Record::Gone { .. }));
            let memories = batch.split_off(first_memory);
            self.rule_out(batch)?;
            let (writer, mut changed) = (Writer::new(store)?, Vec::new());
            for record in memories {
                match record {
                    Record::Memory { id, stamps, memory } => {
                        changed.extend(self.take_memory(&writer, &id, stamps, *memory)?)
                    }
                    Record::Gone { id, group, stamp, is_for_good } => {
                        self.take_gone(&writer, &id, &group, stamp, is_for_good)?
                    }
                    _ => {}
                }
            }
            lineages::settle(store, &changed)?;
            if is_last && !self.buried_in.is_empty() {
                forget::drop_buried_passages(&writer, &Scope::Only(self.buried_in.iter().cloned().collect()), None)?;
            }
            ledger.catch_up(Cause::Received)
        })
    }

    /// `None` if the project is kept to this machine.
    fn project(&mut self, theirs: &Group) -> Result<Option<Group>> {
        let ours = Some(self.names.project(theirs)?).filter(|ours| !self.ledger.config.is_local(ours));
        self.outcome.is_withheld |= ours.is_none();
        Ok(ours)
    }

    /// Notes a version, and says whether it is newer than ours.
    fn adopt(&self, subject: &Subject, stamp: Stamp, value: &impl serde::Serialize) -> Result<bool> {
        let store = self.ledger.store;
        let is_newer = store.ledger_entry::<Version>(subject)?.is_none_or(|known| known.stamp < stamp);
        if is_newer {
            store.put_ledger_entry(subject, &Version { stamp, hash: Some(hash(value)?) }, false)?;
        }
        Ok(is_newer)
    }

    /// Takes in erasures, tombstones, pauses and the choices for projects, and removes what they rule out.
    fn rule_out(&mut self, records: Vec<Record>) -> Result<()> {
        let store = self.ledger.store;
        let mut erasures: Vec<Erasure> = Vec::new();
        let has_tombstones = records.iter().any(|record| matches!(record, Record::Tombstone { .. }));
        for record in records {
            match record {
                Record::Erasure(erasure) => {
                    if self.adopt(&Subject::erasure(&erasure.digest), Stamp::default(), &erasure)? {
                        erasures.push(erasure);
                    }
                }
                Record::Tombstone { group, mark, stamp, is_buried } => {
                    let group = self.names.project(&group)?;
                    match self.adopt(&Subject::tombstone(&group, &mark), stamp, &is_buried)? {
                        true if is_buried => store.bury(&group, &mark)?,
                        true => store.unbury(&group, &mark)?,
                        false => {}
                    }
                    self.buried_in.insert(group);
                }
                Record::Pause { group, began, stamp, ended } => {
                    let ours = group.as_ref().map(|group| self.project(group)).transpose()?.flatten();
                    let pause = Pause { group: ours, began, ended };
                    if pause.group.is_some() == group.is_some()
                        && self.adopt(&view::subject_of_pause(&pause), stamp, &ended)?
                    {
                        store.put_pause(&pause)?;
                    }
                }
                Record::Project { group, stamp, choices } => self.take_choices(&group, stamp, choices)?,
                Record::Memory { .. } | Record::Gone { .. } => {}
            }
        }
        erase::from_elsewhere(store, &erasures)?;
        if has_tombstones {
            forget::forget_buried(&Writer::new(store)?, &Scope::Only(self.buried_in.iter().cloned().collect()))?;
        }
        Ok(())
    }

    fn take_choices(&mut self, theirs: &Group, stamp: Stamp, mut choices: Choices) -> Result<()> {
        let Some(project) = self.project(theirs)? else { return Ok(()) };
        let store = self.ledger.store;
        if let Some(at) = choices.erased.filter(|at| store.time_erased(&project).is_ok_and(|known| known < Some(*at))) {
            erase::group_as_elsewhere(store, &project, at)?;
        }
        choices.client = choices.client.map(|client| self.names.project(&client)).transpose()?;
        if self.adopt(&view::subject_of_project(&project), stamp, &choices)? {
            store.set_client(&project, choices.client.as_ref())?;
            store.put_left_out(&project, choices.is_left_out)?;
        }
        Ok(())
    }

    /// A memory's entry, up to date. `None` if it has moved into a project that is kept to this machine.
    fn entry(&mut self, id: &str, group: &Group) -> Result<Option<Entry>> {
        let Ledger { config, store } = self.ledger;
        if store.episode(&Scope::All, id)?.is_some_and(|episode| config.is_local(&episode.group)) {
            return Ok(None);
        }
        self.ledger.stamp_if_touched(&Subject::memory(id), Cause::Received)?;
        Ok(Some(store.ledger_entry(&Subject::memory(id))?.unwrap_or_else(|| Entry::new(group.clone()))))
    }

    /// Returns its id if it is stored now.
    fn take_memory(
        &mut self,
        writer: &Writer,
        theirs: &str,
        stamps: [Stamp; PARTS],
        mut memory: Memory,
    ) -> Result<Option<String>> {
        let store = writer.store;
        let Some(group) = self.project(&memory.place.group)? else { return Ok(None) };
        if store.time_erased(&group)?.is_some_and(|at| memory.gains.created < at) {
            self.outcome.is_suspect = true;
            return Ok(None);
        }
        let id = self.own_id(theirs, &group, &mut memory)?;
        let Some(mut entry) = self.entry(&id, &group)? else { return Ok(None) };
        memory.place.group = group;
        memory.replaces = memory.replaces.iter().map(|id| self.names.memory(id)).collect::<Result<_>>()?;
        memory.replaces.sort();

        let (hashes, mut is_newer) = (memory.hashes()?, [false; PARTS]);
        let was_gone = entry.parts[TEXT].hash.is_none();
        if was_gone && stamps[TEXT] <= entry.parts[TEXT].stamp {
            self.outcome.is_suspect |= entry.is_gone_for_good;
            return Ok(None);
        }
        for (at, version) in entry.parts.iter_mut().enumerate().filter(|(at, version)| version.stamp < stamps[*at]) {
            is_newer[at] = version.hash != Some(hashes[at]);
            *version = Version { stamp: stamps[at], hash: Some(hashes[at]) };
        }
        let subject = Subject::memory(&id);
        store.put_ledger_entry(&subject, &entry, false)?;
        store.touch(&subject)?;
        let merge = Merge {
            writer,
            names: &self.names,
            is_newer: if was_gone { [true; PARTS] } else { is_newer },
            awaited_as: theirs,
        };
        self.outcome.is_suspect |= merge.take(&id, memory)?;
        self.outcome.memories += usize::from(is_newer.contains(&true));
        Ok(Some(id))
    }

    /// Both machines may have made it for themselves. The key of a file's section has its project's name in it,
    /// so where the names differ, each machine keeps its own key.
    fn own_id(&self, theirs: &str, group: &Group, memory: &mut Memory) -> Result<String> {
        let store = self.ledger.store;
        let mut known = None;
        for id in [theirs].into_iter().chain(memory.gains.other_ids.iter().map(String::as_str)) {
            known = known.or(store.episode(&Scope::All, &self.names.memory(id)?)?);
        }
        if known.is_none() {
            known = store.episode_keyed(group, &memory.place.key)?;
        }
        if let (None, Some(collection)) = (&known, &memory.text.collection) {
            if *group != memory.place.group && !store.has_read_files(group)? {
                let mut claims = store.claims()?.into_iter().filter(|claim| claim.group == *group);
                claims.try_for_each(|claim| store.put_lasting_name(&claim.root, memory.place.group.as_str()))?;
            }
            known = store.section_like(group, &memory.text.name, &memory.text.hash(), collection)?;
            known.take_if(|known| view::without_path(&known.source) != memory.text.source);
        }
        let id = known.as_ref().map_or_else(|| self.names.memory(theirs), |known| Ok(known.id.clone()))?;
        for other in memory.gains.other_ids.iter().map(String::as_str).chain([theirs]).filter(|other| *other != id) {
            if store.episode(&Scope::All, other)?.is_none() {
                store.put_paired_name(other, &id)?;
            }
        }
        if let Some(own) = known.filter(|own| own.collection.is_some() && own.id != theirs) {
            (memory.place.key, memory.text.collection) = (own.key, own.collection);
        }
        Ok(id)
    }

    fn take_gone(
        &mut self,
        writer: &Writer,
        theirs: &str,
        group: &Group,
        stamp: Stamp,
        is_for_good: bool,
    ) -> Result<()> {
        let store = writer.store;
        let Some(group) = self.project(group)? else { return Ok(()) };
        let id = self.names.memory(theirs)?;
        let Some(mut entry) = self.entry(&id, &group)?.filter(|entry| entry.parts[TEXT].stamp < stamp) else {
            return Ok(());
        };
        entry.parts[TEXT] = Version { stamp, hash: None };
        entry.is_gone_for_good = is_for_good;
        store.put_ledger_entry(&Subject::memory(&id), &entry, false)?;
        let Some(episode) = store.episode(&Scope::All, &id)?.filter(view::travels) else { return Ok(()) };
        self.outcome.memories += 1;
        if is_for_good {
            store.note_traces(false)?;
        }
        // A handoff that went with a forgotten turn has no tombstone, since a new one may follow.
        if is_for_good && !episode.retells() {
            forget::forget_as_elsewhere(writer, &episode)
        } else {
            takeout::take_out(store, &episode, Departure::Removed)
        }
    }
}
