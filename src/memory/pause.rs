//! Pausing. What is said during a pause is never captured, not even by a later ingest.

use std::path::Path;

use anyhow::Result;

use super::project::project_of_past;
use crate::base::time::{Moment, Time};
use crate::model::Group;
use crate::store::{Pause, Store};

/// The pauses that apply to one project.
pub struct Pauses(Vec<Pause>);

impl Pauses {
    pub fn of(store: &Store, project: &Group) -> Result<Self> {
        Ok(Self(
            store
                .pauses()?
                .into_iter()
                .filter(|pause| pause.group.as_ref().is_none_or(|group| group == project))
                .collect(),
        ))
    }

    /// Adds those of the project in `folder`, for a conversation that is stored in another group.
    pub fn and_at(mut self, store: &Store, folder: Option<&Path>) -> Result<Self> {
        let of_projects = store.pauses()?.iter().any(|pause| pause.group.is_some());
        if let Some(folder) = folder.filter(|_| of_projects) {
            self.0.extend(Self::of(store, &project_of_past(store, folder)?)?.0);
        }
        Ok(self)
    }

    /// For what a hook has just seen. If a pause ended later than now, the clock was set back since, and
    /// what is dated up to now was said after it.
    pub fn seen_live(mut self) -> Self {
        let soon = Time::now().plus(1).into();
        for pause in self.0.iter_mut().filter(|pause| pause.ended.is_some_and(|ended| ended > soon)) {
            pause.began = pause.began.max(soon);
        }
        self
    }

    pub fn cover(&self, moment: Moment) -> bool {
        self.0.iter().any(|pause| pause.began <= moment && pause.ended.is_none_or(|ended| moment < ended))
    }

    pub fn in_force(&self) -> bool {
        self.0.iter().any(|pause| pause.ended.is_none())
    }
}

/// Where pbg is paused now: project ids, and `everywhere`.
pub fn places(store: &Store) -> Result<Vec<String>> {
    let running = store.pauses()?.into_iter().filter(|pause| pause.ended.is_none());
    Ok(running.map(|pause| pause.group.map_or("everywhere".into(), String::from)).collect())
}
