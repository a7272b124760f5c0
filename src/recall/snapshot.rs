//! Named checkpoints of a group's working context. One holds ids, so what is removed leaves it too.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::handoffs;
use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::memory::told;
use crate::memory::workspace::Workspace;
use crate::model::{Group, Scope, Snapshot};
use crate::search::recalled::Recalled;
use crate::search::{Hit, briefing, target};

const MOST_MEMORIES: usize = 40;

#[derive(Serialize)]
pub struct Loaded {
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// Its memories as they stand today: one that has been replaced since is labelled so.
    pub results: Vec<Recalled>,
}

/// Keeps the group's briefing, where its last conversation left off, and what hooks recalled of it
/// in the last day.
pub fn create(workspace: &Workspace, group: &Group, name: &str, note: &str) -> Result<Snapshot> {
    let (Workspace { config, store, .. }, writer, scope) = (workspace, workspace.writer()?, Scope::one(group));
    let name = text::headline(&writer.clean_label(name), 100);
    ensure!(!name.is_empty(), "the snapshot has no name: give one");
    told::gather(&config.home, store)?;
    store.transaction(|| {
        let taken = store.snapshots(&scope)?.iter().any(|known| known.name == name);
        ensure!(!taken, "{group} has a snapshot called {name:?} already: choose another name");
        let briefed =
            [briefing::useful(store, &scope, &config.settings)?, handoffs::left_off(config, store, group)?].concat();
        let recent =
            store.injections(None, 200)?.into_iter().filter(|injection| injection.moment.time().is_within(DAY));
        let own = |id: &String| target::find(store, id).is_ok_and(|target| target.episode.group == *group);
        let mut seen = foldhash::HashSet::default();
        let ids = briefed.iter().map(Hit::id).chain(recent.flat_map(|injection| injection.ids).filter(own));
        let ids = ids.filter(|id| seen.insert(id.clone())).take(MOST_MEMORIES).collect();
        let note = text::cut(&writer.clean_label(note), 10_000).to_owned();
        let snapshot = Snapshot { group: group.clone(), name, created: Time::now(), note, ids };
        store.add_snapshot(&snapshot).map(|()| snapshot)
    })
}

pub fn load(workspace: &Workspace, group: &Group, name: &str) -> Result<Loaded> {
    let store = &workspace.store;
    let snapshot = store.snapshots(&Scope::one(group))?.into_iter().find(|known| known.name == name.trim());
    let snapshot =
        snapshot.with_context(|| format!("{group} has no snapshot called {name:?}: `pbg snapshot list` names them"))?;
    let mut results = Vec::new();
    for target in snapshot.ids.iter().filter_map(|id| target::find(store, id).ok()) {
        results.extend(briefing::shown(store, target)?.iter().map(Recalled::from));
    }
    Ok(Loaded { snapshot, results })
}
