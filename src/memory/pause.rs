//! Pausing. What is said during a pause is never captured, not even by a later ingest.

use std::path::Path;

use anyhow::Result;

use super::project::project_of_past;
use crate::base::platform::Platform;
use crate::base::time::{Moment, Time};
use crate::base::{files, text};
use crate::model::Group;
use crate::repository::checkout::{Checkout, top_of};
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
        let has_folders = pauses.iter().filter_map(|pause| pause.group.as_ref()).any(FolderId::is_one);
        let around = if has_folders { FolderId::all_around(folder) } else { Vec::new() };
        let applies = |group: &Group| group == project || around.iter().any(|folder| folder.is(group));
        pauses.retain(|pause| pause.group.as_ref().is_none_or(applies));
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

/// All folders without git share the project `host`, so one of them is paused under an id of its own. That ends in
/// two hashes, since a folder can be renamed, and one that is gone or copied has only its path.
pub struct FolderId {
    name: String,
    of_path: String,
    of_identity: String,
}

impl FolderId {
    const PREFIX: &str = "folder-";

    pub fn of(folder: &Path) -> Self {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let hash = |text: String| text::fingerprint(&[&text])[..8].to_owned();
        Self {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            of_path: hash(Platform::HERE.spelling(&folder)),
            of_identity: hash(files::identity(&folder)),
        }
    }

    /// Its own, and those of the folders above it as far as the top of a checkout. So a folder that gets git stays
    /// paused, and a checkout is not paused with the folder that it lies in.
    fn all_around(folder: &Path) -> Vec<Self> {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let top = Checkout::around(&folder).map(|_| top_of(&folder));
        folder.ancestors().take_while(|above| top.is_none_or(|top| above.starts_with(top))).map(Self::of).collect()
    }

    pub fn group(&self) -> Group {
        let named = Group::from_name(&format!("{}{}", Self::PREFIX, self.name));
        named.with_suffix(&self.of_path).with_suffix(&self.of_identity)
    }

    fn is_one(group: &Group) -> bool {
        group.as_str().starts_with(Self::PREFIX)
    }

    fn is(&self, group: &Group) -> bool {
        let mut hashes = group.as_str().rsplit('-');
        Self::is_one(group) && (hashes.next() == Some(&self.of_identity) || hashes.next() == Some(&self.of_path))
    }

    /// The ids under which it has been paused.
    pub fn paused_as(&self, store: &Store) -> Result<Vec<Group>> {
        Ok(store.pauses()?.into_iter().filter_map(|pause| pause.group).filter(|group| self.is(group)).collect())
    }
}

/// Where pbg is paused now: project ids, and `everywhere`.
pub fn places(store: &Store) -> Result<Vec<String>> {
    let running = store.pauses()?.into_iter().filter(|pause| pause.ended.is_none());
    Ok(running.map(|pause| pause.group.map_or("everywhere".into(), String::from)).collect())
}
