//! Writes what the ledger names as the records of one file.

use std::collections::BTreeMap;

use anyhow::Result;

use super::ledger::{Entry, Ledger, TEXT, Version};
use super::record::Record;
use super::view;
use crate::model::{Group, Scope};
use crate::store::{Subject, Travelling};

/// The remotes by which another machine knows each project.
pub fn origins(ledger: Ledger) -> Result<BTreeMap<Group, Vec<String>>> {
    let mut all = BTreeMap::<Group, Vec<String>>::new();
    for claim in ledger.store.claims()?.into_iter().filter(|claim| !ledger.config.is_local(&claim.group)) {
        let (origin, known) = (claim.known_as(), all.entry(claim.group).or_default());
        known.extend((!known.contains(&origin)).then_some(origin));
    }
    Ok(all)
}

/// Gives `put` each record that is unsent, or with `everything` all of them.
pub fn records(ledger: Ledger, everything: bool, put: &mut dyn FnMut(&Record) -> Result<()>) -> Result<()> {
    ledger.store.reading(|| {
        for kind in Travelling::ALL {
            for subject in ledger.store.ledger(*kind, !everything)? {
                record(ledger, &subject)?.iter().try_for_each(&mut *put)?;
            }
        }
        Ok(())
    })
}

/// `None` for what stays here, and for what has changed since it was stamped, which the next exchange sends.
fn record(ledger: Ledger, subject: &Subject) -> Result<Option<Record>> {
    let store = ledger.store;
    if subject.kind == Travelling::Memory {
        return store.ledger_entry(subject)?.map_or(Ok(None), |entry| memory(ledger, &subject.name, entry));
    }
    if ledger.stays_here(subject)? {
        return Ok(None);
    }
    let stamp = store.ledger_entry::<Version>(subject)?.unwrap_or_default().stamp;
    Ok(match (subject.kind, subject.group.clone()) {
        (Travelling::Tombstone, Some(group)) => {
            let is_buried = store.is_buried(&group, &subject.name)?;
            Some(Record::Tombstone { group, mark: subject.name.clone(), stamp, is_buried })
        }
        (Travelling::Project, Some(group)) => {
            Some(Record::Project { choices: view::choices(store, &group)?, group, stamp })
        }
        (Travelling::Pause, group) => view::pause(store, subject)?.map(|pause| Record::Pause {
            group,
            began: pause.began,
            stamp,
            ended: pause.ended,
        }),
        _ => store.erasures()?.into_iter().find(|erasure| erasure.digest == subject.name).map(Record::Erasure),
    })
}

fn memory(ledger: Ledger, id: &str, entry: Entry) -> Result<Option<Record>> {
    let Ledger { config, store } = ledger;
    if config.is_local(&entry.group) {
        return Ok(None);
    }
    if entry.parts[TEXT].hash.is_none() {
        let (stamp, is_for_good) = (entry.parts[TEXT].stamp, entry.is_gone_for_good);
        return Ok(Some(Record::Gone { id: id.into(), group: entry.group, stamp, is_for_good }));
    }
    let Some(episode) = store.episode(&Scope::All, id)?.filter(|episode| !config.is_local(&episode.group)) else {
        return Ok(None);
    };
    let stamps = entry.parts.map(|version| version.stamp);
    Ok(Some(Record::Memory { id: episode.id.clone(), stamps, memory: view::memory(store, &episode)?.into() }))
}
