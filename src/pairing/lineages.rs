//! Works out the states of the memories that have come, and notices rival corrections.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::memory::write::standing;
use crate::model::{Change, Episode, Scope, State};
use crate::store::Store;

pub fn settle(store: &Store, arrived: &[String]) -> Result<()> {
    if arrived.is_empty() {
        return Ok(());
    }
    let arrived: BTreeSet<_> = arrived.iter().collect();
    // A correction may have come before what it replaces, so all of them are looked at.
    for correction in store.corrections()? {
        for id in
            correction.standing.replaces.iter().filter(|id| arrived.contains(id) || arrived.contains(&correction.id))
        {
            unite(store, &correction.id, id)?;
        }
    }
    let mut lineages = BTreeSet::new();
    for id in &arrived {
        lineages.extend(store.episode(&Scope::All, id)?.and_then(|memory| memory.standing.lineage));
    }
    for lineage in lineages {
        standing::settle(store, &lineage)?;
        flag_rivals(store, &store.lineage(&Scope::All, &lineage)?, &arrived)?;
    }
    Ok(())
}

fn unite(store: &Store, correction: &str, replaced: &str) -> Result<()> {
    let lineage = store.episode(&Scope::All, correction)?.and_then(|correction| correction.standing.lineage);
    let Some(replaced) = store.episode(&Scope::All, replaced)?.filter(|one| one.standing.lineage != lineage) else {
        return Ok(());
    };
    for mut member in crate::search::lineage::history(store, &replaced)? {
        member.standing.lineage.clone_from(&lineage);
        store.save_episode(&mut member)?;
    }
    Ok(())
}

/// Two memories that both stand, and go back to one, were written without knowing of each other.
fn flag_rivals(store: &Store, members: &[Episode], arrived: &BTreeSet<&String>) -> Result<()> {
    let mut standing: Vec<_> = members.iter().filter(|one| one.standing.state == State::Current).collect();
    standing.sort_by_key(|one| (one.time, &one.id));
    for (at, later) in standing.iter().enumerate() {
        for earlier in standing[..at].iter().filter(|one| arrived.contains(&one.id) || arrived.contains(&later.id)) {
            let is_known = store.changes_of(later)?.contains(&Change::Flagged(earlier.id.clone()))
                || store.changes_of(earlier)?.contains(&Change::Flagged(later.id.clone()));
            if !is_known && !ancestors(members, later).is_disjoint(&ancestors(members, earlier)) {
                store.log(later, &Change::Flagged(earlier.id.clone()))?;
            }
        }
    }
    Ok(())
}

/// The ids of what a member replaces, of what those replace, and so on.
fn ancestors<'a>(members: &'a [Episode], member: &'a Episode) -> BTreeSet<&'a String> {
    let (mut found, mut waiting) = (BTreeSet::new(), vec![member]);
    while let Some(next) = waiting.pop() {
        for id in &next.standing.replaces {
            if found.insert(id) {
                waiting.extend(members.iter().find(|one| one.id == *id));
            }
        }
    }
    found
}
