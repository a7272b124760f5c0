//! Finds a folder's project, and records each checkout's claim on its id.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::base::text;
use crate::config::checkout::Checkout;
use crate::config::project::{claim_for, free_id, suffixed};
use crate::model::{Claim, Group, Place};
use crate::store::Store;

#[derive(Clone, Debug, Serialize)]
pub struct Project {
    #[serde(rename = "group_id")]
    pub group: Group,
    pub root: Option<PathBuf>,
    pub origin: Option<String>,
    /// The id that the checkout's name would give, when that was taken or is reserved.
    pub displaced_from: Option<Group>,
}

/// The project at `place`. A checkout seen for the first time claims its id, if the store lets it.
pub fn project_of(store: &Store, place: &Place) -> Result<Project> {
    if let Some(name) = &place.ddev_project {
        let wanted = Group::from_name(name);
        let group = if wanted.is_reserved() { suffixed(&wanted, "ddev") } else { wanted.clone() };
        return Ok(Project { displaced_from: (group != wanted).then_some(wanted), group, root: None, origin: None });
    }
    let Some(checkout) = Checkout::around(&place.folder) else {
        return Ok(Project { group: Group::host(), root: None, origin: None, displaced_from: None });
    };
    let claims = store.claims()?;
    // A submodule that has an id of its own already keeps that, and the memory under it.
    if let Some(above) =
        checkout.above_if_submodule().filter(|_| claims.iter().all(|claim| claim.root != checkout.root))
    {
        return project_of(store, &Place { folder: above.to_owned(), ddev_project: None });
    }
    let mut claim = claim_for(&claims, &checkout);
    if !claims.contains(&claim) {
        // Decided again under the write lock, so that two new checkouts cannot take one name.
        let recorded = store.transaction(|| {
            let claim = claim_for(&store.claims()?, &checkout);
            store.put_claim(&claim).map(|()| claim)
        });
        claim = recorded.unwrap_or(claim);
    }
    let wanted = Group::from_name(&checkout.name());
    let displaced =
        !claim.chosen && claim.group.as_str().strip_prefix(wanted.as_str()).is_some_and(|rest| rest.len() == 7);
    Ok(Project {
        group: claim.group,
        root: Some(checkout.root),
        origin: checkout.origin,
        displaced_from: displaced.then_some(wanted),
    })
}

/// The project of a past conversation, whose folder may be gone by now.
pub fn project_of_past(store: &Store, folder: &Path) -> Result<Group> {
    if folder.exists() || Checkout::around(folder).is_some() {
        return Ok(project_of(store, &Place { folder: folder.to_owned(), ddev_project: None })?.group);
    }
    let claims = store.claims()?;
    if let Some(claim) = claims.iter().filter(|claim| folder.starts_with(&claim.root)).max_by_key(|claim| &claim.root) {
        return Ok(claim.group.clone());
    }
    let holds_worktree = |claim: &&Claim| Checkout::worktrees(&claim.root).iter().any(|tree| folder.starts_with(tree));
    if let Some(claim) = claims.iter().find(holds_worktree) {
        return Ok(claim.group.clone());
    }
    let path = folder.to_string_lossy();
    let Some(name) = path.rsplit(['/', '\\']).find(|part| !part.is_empty()) else { return Ok(Group::host()) };
    // It makes no claim, since a checkout that moved should find its history. But two that are gone stay apart.
    let (group, holder) = (free_id(&claims, name, &path), format!("gone {name}"));
    match store.setting(&holder)? {
        Some(first) if first != path => return Ok(suffixed(&Group::from_name(name), &path)),
        Some(_) => {}
        None => store.put_setting(&holder, &path)?,
    }
    Ok(group)
}

/// Makes `group` the id of the checkout at `place`, or with `None` lets it be worked out again.
pub fn assign(store: &Store, place: &Place, group: Option<Group>) -> Result<()> {
    ensure!(place.ddev_project.is_none(), "DDEV_PROJECT sets the id here: change or unset that variable");
    let Checkout { root, origin, mark } =
        Checkout::around(&place.folder).context("this folder is in no git checkout: run this inside the project")?;
    if let Some(group) = &group {
        ensure!(!group.is_reserved(), "{group} is reserved and cannot be a project's id: choose another");
    }
    store.transaction(|| {
        let before = project_of(store, place)?.group;
        if store.setting(&lasting_mark(&root))?.is_none() && store.has_read_files(&before)? {
            store.put_setting(&lasting_mark(&root), before.as_str())?;
        }
        match group {
            Some(group) => store.put_claim(&Claim { root, origin, mark, group, chosen: true })?,
            None => store.drop_claim(&root)?,
        }
        let after = project_of(store, place)?.group;
        store.copy_tombstones(&before, &after)?;
        store.copy_pauses(&before, &after)
    })
}

/// The id that a checkout had when its files were first ingested, which is part of their keys.
pub fn lasting_name(store: &Store, folder: &Path) -> Result<String> {
    let project = project_of(store, &Place { folder: folder.to_owned(), ddev_project: None })?;
    let earlier = project.root.map(|root| store.setting(&lasting_mark(&root))).transpose()?.flatten();
    Ok(earlier.unwrap_or_else(|| project.group.into()))
}

fn lasting_mark(root: &Path) -> String {
    format!("lasting name {}", text::fingerprint(&[&root.to_string_lossy()]))
}

const FOLDER_OF: &str = "folder of ";

fn folder_mark(folder: &Path) -> String {
    text::fingerprint(&[&dunce::canonicalize(folder).as_deref().unwrap_or(folder).to_string_lossy()])
}

/// All folders without git share `host`, so its conversations are told apart by where they began.
pub fn note_folder(store: &Store, group: &Group, session: &str, folder: Option<&Path>) -> Result<()> {
    let name = format!("{FOLDER_OF}{session}");
    match folder.filter(|_| *group == Group::host()) {
        Some(folder) if store.setting(&name)?.is_none() => store.put_setting(&name, &folder_mark(folder)),
        _ => Ok(()),
    }
}

/// The conversations of `host` that began in another folder.
pub fn sessions_elsewhere(store: &Store, folder: &Path) -> Result<Vec<String>> {
    let here = folder_mark(folder);
    let elsewhere = store.settings(FOLDER_OF)?.into_iter().filter(|(_, mark)| *mark != here);
    Ok(elsewhere.map(|(name, _)| name[FOLDER_OF.len()..].to_owned()).collect())
}
