//! Pausing. What is said during a pause is never captured, not even by a later ingest.

use std::path::Path;

use anyhow::Result;

use super::project::project_of_past;
use crate::base::platform::Platform;
use crate::base::time::{Moment, Time};
use crate::model::Group;
use crate::repository::checkout::{Checkout, top_of};
use crate::repository::naming::suffixed;
use crate::store::{Pause, Store};

/// The pauses that apply to one project.
pub struct Pauses(Vec<Pause>);

impl Pauses {
    pub fn of(store: &Store, project: &Group) -> Result<Self> {
        let mut pauses = store.pauses()?;
        pauses.retain(|pause| pause.group.as_ref().is_none_or(|group| group == project));
        Ok(Self(pauses))
    }

    /// Those of a project, and those of the folder in which it is being used.
    pub fn at(store: &Store, project: &Group, folder: &Path) -> Result<Self> {
        let mut pauses = store.pauses()?;
        let mut applying = vec![project.clone()];
        if pauses.iter().any(|pause| pause.group.is_some()) {
            applying.extend(ids_around(folder));
        }
        pauses.retain(|pause| pause.group.as_ref().is_none_or(|group| applying.contains(group)));
        Ok(Self(pauses))
    }

    /// Adds those of the project in `folder`, for a conversation that is stored in another group.
    pub fn and_at(mut self, store: &Store, folder: Option<&Path>) -> Result<Self> {
        let of_projects = store.pauses()?.iter().any(|pause| pause.group.is_some());
        if let Some(folder) = folder.filter(|_| of_projects) {
            self.0.extend(Self::at(store, &project_of_past(store, folder)?, folder)?.0);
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

/// All folders without git share the project `host`, so one of them is paused under an id of its own.
pub fn id_of_folder(folder: &Path) -> Group {
    let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    suffixed(&Group::from_name(&format!("folder-{name}")), &Platform::HERE.spelling(&folder))
}

/// The ids under which a pause holds for `folder`: its own, and those of the folders above it as far as the top of
/// a checkout. So a folder that gets git stays paused, and a checkout is not paused with the folder that it lies in.
pub fn ids_around(folder: &Path) -> Vec<Group> {
    let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let top = Checkout::around(&folder).map(|_| top_of(&folder));
    folder.ancestors().take_while(|above| top.is_none_or(|top| above.starts_with(top))).map(id_of_folder).collect()
}

/// Where pbg is paused now: project ids, and `everywhere`.
pub fn places(store: &Store) -> Result<Vec<String>> {
    let running = store.pauses()?.into_iter().filter(|pause| pause.ended.is_none());
    Ok(running.map(|pause| pause.group.map_or("everywhere".into(), String::from)).collect())
}
