//! Works out which project each folder of some transcripts belongs to, before any of them is stored.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::memory::ingest::Ingest;
use crate::memory::joining::{Ask, Doubt, Footing, Site, Traces, gather, stored};
use crate::memory::project;
use crate::model::Group;
use crate::store::Store;
use crate::transcript;

/// How much of a transcript is read for its folder, if its first line does not name that. Failing that, all of it is.
const HEAD_BYTES: u64 = 1 << 16;

#[derive(Default)]
pub struct Survey {
    /// The transcripts that began in each folder.
    folders: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The projects that vanished folders have joined or founded.
    sites: Vec<Site>,
    pub unclear: Vec<Doubt>,
}

#[derive(Serialize)]
pub struct Found {
    pub group_id: Group,
    pub transcripts: usize,
    pub folders: Vec<PathBuf>,
}

impl Survey {
    pub fn of(ingest: &Ingest, transcripts: &[PathBuf], ask: Ask) -> Result<Self> {
        let mut survey = Self::default();
        for path in transcripts {
            let within = |bytes| transcript::read(path, None, bytes, true).ok()??.folder;
            if let Some(folder) = [Some(1), Some(HEAD_BYTES), None].into_iter().find_map(within) {
                survey.folders.entry(folder).or_default().push(path.clone());
            }
        }
        let known = ingest.in_store(|writer| survey.known(ingest, writer.store))?;
        if known.len() < survey.folders.len() {
            let (workspace, mut sites) = (ingest.workspace, survey.sites(ingest, &known)?);
            stored::ask_git(&workspace.config, &mut sites);
            (survey.sites, survey.unclear) = gather(sites, &workspace.config.environment.user_home, ask)?;
            survey.sites.retain(|site| site.folders.iter().any(|folder| folder.group.is_none()));
        }
        Ok(survey)
    }

    /// The folders whose project needs no evidence. Those that exist claim their ids first, for the others to find.
    fn known(&self, ingest: &Ingest, store: &Store) -> Result<HashMap<PathBuf, Group>> {
        let (present, gone): (Vec<_>, Vec<_>) = self.folders.keys().partition(|folder| folder.exists());
        let (place, mut known) = (ingest.workspace.config.place(None), HashMap::new());
        for folder in present.into_iter().chain(gone) {
            // Inside DDEV the project is mounted at one fixed path, whose name says nothing.
            let mounted = folder.starts_with("/var/www/html") || folder.starts_with(&place.folder);
            let group = if place.ddev_project.is_some() && mounted {
                Some(ingest.workspace.project.clone())
            } else {
                project::known_project(store, folder)?
            };
            known.extend(group.map(|group| (folder.clone(), group)));
        }
        Ok(known)
    }

    /// The projects that are known, and a loose site for each other folder.
    fn sites(&self, ingest: &Ingest, known: &HashMap<PathBuf, Group>) -> Result<Vec<Site>> {
        let user_home = &ingest.workspace.config.environment.user_home;
        let mut sites = stored::sites(ingest.workspace)?;
        sites.iter_mut().for_each(|site| site.footing = Footing::Fixed);
        ingest.progress.begin("Finding projects", Some(self.folders.len() as u64));
        for (folder, transcripts) in &self.folders {
            ingest.progress.advance(1);
            let (traces, group) = (traces_of(folder, transcripts), known.get(folder));
            let stands_alone = group.is_none() && !traces.is_in_git();
            if group.is_some_and(Group::is_reserved)
                || (stands_alone && project::chosen_folder(ingest.writer.store, folder)?.is_some())
            {
                continue;
            }
            let at =
                sites.iter().position(|site| group.is_some() && site.group.as_ref() == group).unwrap_or_else(|| {
                    sites.push(Site::new(group.cloned(), group.map_or(Footing::Loose, |_| Footing::Fixed)));
                    sites.len() - 1
                });
            sites[at].add_folder(folder, transcripts.len(), &traces, user_home);
        }
        ingest.progress.end();
        Ok(sites)
    }

    /// Each folder's project, which the store then remembers. Call it inside a transaction.
    pub fn settle(&self, ingest: &Ingest, store: &Store) -> Result<HashMap<PathBuf, Group>> {
        let mut projects = self.known(ingest, store)?;
        for site in &self.sites {
            let group = site.settle(store)?;
            projects.extend(site.folders.iter().map(|folder| (folder.path.clone(), group.clone())));
        }
        for folder in self.folders.keys() {
            if !projects.contains_key(folder) {
                projects.insert(folder.clone(), project::project_of_past(store, folder)?);
            }
        }
        Ok(projects)
    }

    /// The projects that [`Self::settle`] would give, the largest first.
    pub fn projects(&self, ingest: &Ingest) -> Result<Vec<Found>> {
        let store = ingest.writer.store;
        let (projects, mut found) = (store.rehearse(|| self.settle(ingest, store))?, BTreeMap::new());
        let mut folders: Vec<_> = self.folders.iter().collect();
        folders.sort_by_key(|(folder, transcripts)| std::cmp::Reverse((folder.exists(), transcripts.len())));
        for (folder, transcripts) in folders {
            let group = &projects[folder];
            let one =
                found.entry(group).or_insert(Found { group_id: group.clone(), transcripts: 0, folders: Vec::new() });
            one.transcripts += transcripts.len();
            one.folders.push(folder.clone());
        }
        let mut found: Vec<_> = found.into_values().collect();
        found.sort_by_key(|one| std::cmp::Reverse(one.transcripts));
        Ok(found)
    }
}

/// A transcript that cannot be read shows nothing here, and is reported when it is imported.
fn traces_of(folder: &Path, transcripts: &[PathBuf]) -> Traces {
    let mut traces = Traces::default();
    for reading in transcripts.iter().filter_map(|path| transcript::read(path, None, None, false).ok().flatten()) {
        reading.records.iter().for_each(|record| traces.note_record(folder, record));
    }
    traces
}
