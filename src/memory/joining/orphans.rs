//! Groups that a vanished folder was given to itself, and moving them into their projects.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::gather::{Ask, Doubt, gather};
use super::site::{Footing, Site};
use super::stored;
use crate::memory::project;
use crate::memory::revise::relocate::relocate;
use crate::memory::workspace::Workspace;
use crate::model::{Claim, Group, Scope};
use crate::store::{Selection, Store};

#[derive(Serialize)]
pub struct Join {
    pub from: Vec<Group>,
    pub to: Group,
}

#[derive(Default)]
pub struct Plan {
    sites: Vec<Site>,
    pub unclear: Vec<Doubt>,
}

pub fn plan(workspace: &Workspace, ask: Ask) -> Result<Plan> {
    if !project::has_gone_folders(&workspace.store)? {
        return Ok(Plan::default());
    }
    let mut sites = stored::sites(workspace)?;
    if sites.iter().all(|site| site.footing == Footing::Fixed) {
        return Ok(Plan::default());
    }
    stored::ask_git(&workspace.config, &mut sites);
    let (mut sites, unclear) = gather(sites, &workspace.config.environment.user_home, ask)?;
    sites.retain(|site| site.kept_apart || site.folders.iter().any(|folder| folder.group != site.group));
    Ok(Plan { sites, unclear })
}

impl Plan {
    /// What [`Self::carry_out`] would do.
    pub fn joins(&self, workspace: &Workspace) -> Result<Vec<Join>> {
        if self.sites.is_empty() { Ok(Vec::new()) } else { workspace.store.rehearse(|| self.settle(workspace)) }
    }

    /// Returns how many episodes were moved.
    pub fn carry_out(&self, workspace: &Workspace) -> Result<usize> {
        workspace.store.transaction(|| self.settle(workspace)?.iter().map(|one| join(workspace, one)).sum())
    }

    fn settle(&self, workspace: &Workspace) -> Result<Vec<Join>> {
        let mut joins = Vec::new();
        for site in &self.sites {
            let to = site.settle(&workspace.store)?;
            let groups = site.folders.iter().filter_map(|folder| folder.group.clone());
            let mut from: Vec<_> = groups.filter(|group| *group != to).collect();
            from.sort();
            from.dedup();
            joins.extend((!from.is_empty()).then_some(Join { from, to }));
        }
        Ok(joins)
    }
}

/// Moves all that the groups hold, with their pauses, and has their folders lead to the project from now on.
pub fn join(workspace: &Workspace, Join { from, to }: &Join) -> Result<usize> {
    let store = &workspace.store;
    if let Some(reserved) = from.iter().chain([to]).find(|group| group.is_reserved()) {
        anyhow::bail!("{reserved} is no project: `pbg move` moves episodes into or out of it");
    }
    ensure!(!from.contains(to), "{to} cannot join itself: give another --to");
    let clients = store.client_groups()?;
    if let Some(client) = from.iter().chain([to]).find(|group| clients.contains(group)) {
        anyhow::bail!(
            "{client} is a client's group, which other projects read: `pbg move` moves episodes into or out of it"
        );
    }
    store.transaction(|| {
        for group in from {
            keep_client(store, group, to)?;
        }
        let episodes = store.episodes(&Scope::Only(from.clone()), &Selection::listed())?;
        let moved = relocate(workspace, &episodes, to)?;
        for group in from {
            store.copy_tombstones(group, to)?;
            store.copy_pauses(group, to)?;
        }
        for (folder, _) in store.past_folders()?.iter().filter(|(_, group)| from.contains(group)) {
            store.put_past_folder(folder, to)?;
        }
        for claim in store.claims()?.into_iter().filter(|claim| from.contains(&claim.group)) {
            store.put_claim(&Claim { group: to.clone(), ..claim })?;
        }
        Ok(moved)
    })
}

fn keep_client(store: &Store, from: &Group, to: &Group) -> Result<()> {
    match (store.client_of(from)?, store.client_of(to)?) {
        (Some(client), None) => store.set_client(to, Some(&client)),
        (Some(client), Some(other)) if client != other => {
            anyhow::bail!(
                "{from} belongs to {client}, and {to} to {other}: give them one client with `pbg scope --client`"
            )
        }
        _ => Ok(()),
    }
}
