//! Gives a new stamp to each part that differs from the version which the ledger has.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::record::{Memory, PARTS, Stamp, hash};
use super::view;
use crate::base::time::Moment;
use crate::config::Config;
use crate::model::{Group, Scope, Trust};
use crate::store::{Store, Subject, Travelling};

/// How many things are stamped in one transaction.
const BATCH: usize = 500;

/// The place of a memory's text among its parts. One that is gone has no hash there.
pub const TEXT: usize = 0;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Version {
    pub stamp: Stamp,
    pub hash: Option<i64>,
}

/// A memory's entry. Anything else has one [`Version`].
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub group: Group,
    pub parts: [Version; PARTS],
    pub gains: i64,
    pub is_gone_for_good: bool,
}

/// How a change came about.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// It was made on this machine, and is dated by the clock.
    Own,
    /// It only follows from what was taken in. Its stamp is the least that will do, so any real change beats it.
    Received,
}

#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
}

impl Entry {
    pub fn new(group: Group) -> Self {
        Self { group, parts: Default::default(), gains: 0, is_gone_for_good: false }
    }
}

impl Cause {
    fn moment(self) -> Moment {
        if self == Self::Own { Moment::now() } else { Moment(0) }
    }
}

impl Ledger<'_> {
    /// Stamps all that has changed.
    pub fn catch_up(self, cause: Cause) -> Result<()> {
        let store = self.store;
        while !store.touched(1)?.is_empty() {
            store.transaction(|| {
                store.touched(BATCH)?.iter().try_for_each(|subject| self.stamp_if_touched(subject, cause))
            })?;
        }
        // There are few of these, so all are looked at.
        let mut few: Vec<_> = store.pauses()?.iter().map(view::subject_of_pause).collect();
        let projects = store.left_out()?.into_iter().chain(store.clients()?.into_iter().map(|(project, _)| project));
        few.extend(projects.chain(store.erased_groups()?).map(|project| view::subject_of_project(&project)));
        few.extend(store.ledger(Travelling::Project, false)?);
        few.iter().try_for_each(|subject| self.stamp(subject, cause))
    }

    /// Of a project that is kept to this machine only the removals travel, and only if the others have had some of it.
    pub fn stays_here(self, subject: &Subject) -> Result<bool> {
        let Some(group) = subject.group.as_ref().filter(|group| self.config.is_local(group)) else { return Ok(false) };
        Ok(subject.kind != Travelling::Tombstone || !self.store.is_paired_name(group.as_str())?)
    }

    pub fn stamp_if_touched(self, subject: &Subject, cause: Cause) -> Result<()> {
        if self.store.untouch(subject)? { self.stamp(subject, cause) } else { Ok(()) }
    }

    fn stamp(self, subject: &Subject, cause: Cause) -> Result<()> {
        let store = self.store;
        if self.stays_here(subject)? {
            return Ok(());
        }
        let mut is_forget = false;
        let now = match (subject.kind, &subject.group) {
            (Travelling::Memory, _) => return self.stamp_memory(subject, cause),
            (Travelling::Tombstone, Some(group)) => {
                is_forget = store.is_buried(group, &subject.name)?;
                hash(&is_forget)?
            }
            (Travelling::Project, Some(group)) => hash(&view::choices(store, group)?)?,
            (Travelling::Pause, _) => hash(&view::pause(store, subject)?.and_then(|pause| pause.ended))?,
            _ => hash(&store.erasures()?.iter().find(|erasure| erasure.digest == subject.name))?,
        };
        let known: Version = store.ledger_entry(subject)?.unwrap_or_default();
        if known.hash == Some(now) {
            return Ok(());
        }
        let mut stamp = known.stamp.next(cause.moment())?;
        stamp.forgets += u32::from(is_forget);
        store.put_ledger_entry(subject, &Version { stamp, hash: Some(now) }, true)
    }

    fn stamp_memory(self, subject: &Subject, cause: Cause) -> Result<()> {
        let Self { config, store } = self;
        let known: Option<Entry> = store.ledger_entry(subject)?;
        let episode = store.episode(&Scope::All, &subject.name)?;
        if let Some(episode) = episode.filter(|episode| view::travels(episode) && !config.is_local(&episode.group)) {
            return self.stamp_parts(subject, known, &view::memory(store, &episode)?, cause);
        }
        // To keep a project here from now on is not to take back what the others have of it.
        let Some(mut entry) = known.filter(|entry| entry.parts[TEXT].hash.is_some() && !config.is_local(&entry.group))
        else {
            return Ok(());
        };
        entry.is_gone_for_good = cause == Cause::Own && store.was_removed_for_good(&subject.name)?;
        let mut stamp = entry.parts[TEXT].stamp.next(cause.moment())?;
        stamp.forgets += u32::from(entry.is_gone_for_good);
        entry.parts[TEXT] = Version { stamp, hash: None };
        store.put_ledger_entry(subject, &entry, true)
    }

    fn stamp_parts(self, subject: &Subject, known: Option<Entry>, memory: &Memory, cause: Cause) -> Result<()> {
        let (is_new, group) = (known.is_none(), &memory.place.group);
        if known.as_ref().is_none_or(|known| known.group != *group) {
            self.store.put_paired_name(&format!("own {group}"), group.as_str())?;
        }
        let mut entry = known.unwrap_or_else(|| Entry::new(memory.place.group.clone()));
        let gains = hash(&memory.gains)?;
        let mut has_changed = gains != entry.gains && cause == Cause::Own;
        for (at, (version, now)) in entry.parts.iter_mut().zip(memory.hashes()?).enumerate() {
            if version.hash == Some(now) {
                continue;
            }
            let moment = match is_new {
                true if at == TEXT => memory.gains.updated.into(),
                true if memory.untouched_parts()[at] => Moment(2 * i64::from(memory.place.trust == Trust::User)),
                _ => cause.moment(),
            };
            *version = Version { stamp: version.stamp.next(moment)?, hash: Some(now) };
            has_changed = true;
        }
        let entry = Entry { group: memory.place.group.clone(), gains, is_gone_for_good: false, ..entry };
        self.store.put_ledger_entry(subject, &entry, has_changed)
    }
}
