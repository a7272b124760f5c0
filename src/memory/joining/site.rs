//! The folders that are known to be one project, and what they show of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::layout::{Nest, name_of, nest_of};
use super::traces::Traces;
use crate::memory::project;
use crate::model::Group;
use crate::store::Store;

pub struct Folder {
    pub path: PathBuf,
    pub(super) name: String,
    pub(super) nest: Option<Nest>,
    conversations: usize,
    on_trunk: bool,
    /// The group that holds its conversations now.
    pub group: Option<Group>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Footing {
    /// It may become part of another project.
    Loose,
    /// It keeps its id, and others may join it.
    Fixed,
}

pub struct Site {
    /// `None` until it has been given an id.
    pub group: Option<Group>,
    pub footing: Footing,
    pub folders: Vec<Folder>,
    pub conversations: usize,
    pub traces: Traces,
    /// The user has said that it belongs to no other project.
    pub kept_apart: bool,
}

impl Site {
    pub fn new(group: Option<Group>, footing: Footing) -> Self {
        Self { group, footing, folders: Vec::new(), conversations: 0, traces: Traces::default(), kept_apart: false }
    }

    pub fn add_folder(&mut self, path: &Path, conversations: usize, traces: &Traces, user_home: &Path) {
        self.traces.add(traces);
        self.conversations += conversations;
        if self.folders.iter().all(|known| known.path != path) {
            let (nest, group) = (nest_of(path, user_home), self.group.clone());
            self.folders.push(Folder {
                path: path.into(),
                name: name_of(path),
                nest,
                conversations,
                on_trunk: traces.on_trunk,
                group,
            });
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.traces.add(&other.traces);
        self.conversations += other.conversations;
        self.folders.extend(other.folders);
    }

    /// What it may have in common with another site. Nothing speaks for joining two that have none of it in common.
    pub(super) fn clues(&self) -> impl Iterator<Item = &str> {
        let names = self
            .folders
            .iter()
            .flat_map(|folder| [Some(&folder.name), folder.nest.as_ref().map(|nest| &nest.repository)]);
        let paths = self.folders.iter().filter_map(|folder| folder.path.to_str());
        names.flatten().map(String::as_str).chain(paths).chain(self.traces.clues())
    }

    /// The folder that is most like the main checkout.
    pub fn lead(&self) -> Option<&Folder> {
        if let [only] = &self.folders[..] {
            return Some(only);
        }
        let paths: foldhash::HashSet<_> = self.folders.iter().map(|folder| folder.path.as_path()).collect();
        let is_top = |one: &Folder| one.path.ancestors().skip(1).all(|above| !paths.contains(above));
        self.folders.iter().rev().max_by_key(|one| (one.nest.is_none(), is_top(one), one.on_trunk, one.conversations))
    }

    /// The nest that names it, when nothing but worktrees is known of it.
    fn nest(&self) -> Option<&Nest> {
        self.lead()?.nest.as_ref().filter(|_| self.folders.len() > 1 || self.traces.is_like_a_worktree())
    }

    /// What people call it, before it has an id.
    pub(super) fn name(&self) -> String {
        match (&self.group, self.nest()) {
            (Some(group), _) if self.footing == Footing::Fixed => group.to_string(),
            (_, Some(nest)) => nest.repository.clone(),
            _ => self.lead().map(|lead| name_of(&lead.path)).unwrap_or_default(),
        }
    }

    /// Where it is or was.
    pub fn place(&self) -> PathBuf {
        let nested = self.nest().map(|nest| nest.main.as_ref().unwrap_or(&nest.folder));
        nested.or(self.lead().map(|lead| &lead.path)).cloned().unwrap_or_default()
    }

    /// Gives it an id if it needs one, and records that for each folder that is gone.
    pub fn settle(&self, store: &Store) -> Result<Group> {
        let (lead, name) = (self.lead().context("a project has no folder")?, self.name());
        // Worktrees that have come together take their repository's name, unless they have it already.
        let keeps_its_id = |group: &Group| {
            self.nest().is_none()
                || self.folders.len() == 1
                || group.as_str().starts_with(Group::from_name(&name).as_str())
        };
        let group = match (&self.group, &lead.group) {
            (Some(group), _) if self.footing == Footing::Fixed => group.clone(),
            (Some(group), _) if self.nest().is_some() && keeps_its_id(group) => group.clone(),
            (_, Some(group)) if keeps_its_id(group) => group.clone(),
            _ => project::id_for_gone(store, &name, &lead.path)?,
        };
        for folder in self.folders.iter().filter(|folder| !folder.path.exists()) {
            store.put_past_folder(&folder.path, &group)?;
        }
        if self.kept_apart {
            store.keep_apart(&group)?;
        }
        Ok(group)
    }
}
