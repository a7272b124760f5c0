//! Finds a folder's project, and records each checkout's claim on its id.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::base::platform::Platform;
use crate::base::text;
use crate::model::{Claim, Group, Place};
use crate::repository::checkout::Checkout;
use crate::repository::naming::{claim_for, free_id, suffixed};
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
        let (group, root) =
            chosen_folder(store, &place.folder)?.map_or((Group::host(), None), |claim| (claim.group, Some(claim.root)));
        return Ok(Project { group, root, origin: None, displaced_from: None });
    };
    let claims = store.claims()?;
    // A submodule that has an id of its own already keeps that, and the memory under it.
    if let Some(above) =
        checkout.above_if_submodule().filter(|_| claims.iter().all(|claim| claim.root != checkout.root))
    {
        return project_of(store, &Place { folder: above.to_owned(), ddev_project: None });
    }
    let mut claim = claim_for(&claims, &[], &checkout);
    if !claims.contains(&claim) {
        // Only a new id must keep clear of the clients' names, so most hooks are spared this query.
        let clients = store.client_groups()?;
        // Decided again under the write lock, so that two new checkouts cannot take one name.
        let record = || {
            store.transaction(|| {
                let claim = claim_for(&store.claims()?, &clients, &checkout);
                store.put_claim(&claim).map(|()| claim)
            })
        };
        let recorded = store.may_keep_notes().then(record);
        claim = recorded.and_then(Result::ok).unwrap_or_else(|| claim_for(&claims, &clients, &checkout));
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

/// A claim without a mark or an origin is on a folder that has no git.
fn is_on_a_folder(claim: &Claim) -> bool {
    claim.chosen && claim.mark.is_empty() && claim.origin.is_none()
}

/// The claim on the nearest folder without git, at or above this one, whose id the user has chosen.
pub fn chosen_folder(store: &Store, folder: &Path) -> Result<Option<Claim>> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let above = store
        .claims()?
        .into_iter()
        .filter(|claim| is_on_a_folder(claim) && Platform::HERE.lies_in(&folder, &claim.root));
    Ok(above.max_by(|a, b| a.root.cmp(&b.root)))
}

/// The project of a past conversation, whose folder may be gone by now.
pub fn project_of_past(store: &Store, folder: &Path) -> Result<Group> {
    if let Some(group) = known_project(store, folder)? {
        return Ok(group);
    }
    if let Some(claim) = chosen_folder(store, folder)? {
        return Ok(claim.group);
    }
    id_for_gone(store, folder.to_string_lossy().rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(""), folder)
}

/// `None` for a folder that is gone, and of which neither the store nor a checkout knows.
pub fn known_project(store: &Store, folder: &Path) -> Result<Option<Group>> {
    if folder.exists() || Checkout::around(folder).is_some() {
        return Ok(Some(project_of(store, &Place { folder: folder.to_owned(), ddev_project: None })?.group));
    }
    if let Some(group) = past_project(store, folder, Platform::HERE)? {
        return Ok(Some(group));
    }
    // What lay in a folder without git may have been a checkout of its own.
    let claims: Vec<_> = store.claims()?.into_iter().filter(|claim| !is_on_a_folder(claim)).collect();
    let holds = |root: &PathBuf| Platform::HERE.lies_in(folder, root);
    let above = claims.iter().filter(|claim| holds(&claim.root)).max_by_key(|claim| &claim.root);
    let holds_worktree = |claim: &&Claim| Checkout::worktrees(&claim.root).iter().any(holds);
    Ok(above.or_else(|| claims.iter().find(holds_worktree)).map(|claim| claim.group.clone()))
}

fn past_project(store: &Store, folder: &Path, platform: Platform) -> Result<Option<Group>> {
    let known = store.past_folder(folder)?;
    if known.is_some() || platform == Platform::Linux {
        return Ok(known);
    }
    Ok(store
        .past_folders()?
        .into_iter()
        .find(|(past, _)| platform.is_same_folder(past, folder))
        .map(|(_, group)| group))
}

/// It makes no claim, since a checkout that moved should find its history. But two that are gone stay apart.
pub fn id_for_gone(store: &Store, name: &str, folder: &Path) -> Result<Group> {
    if name.is_empty() {
        return Ok(Group::host());
    }
    let path = folder.to_string_lossy();
    if !Platform::HERE.is_same_folder(&store.first_gone(name, folder)?, folder) {
        return Ok(suffixed(&Group::from_name(name), &path));
    }
    Ok(free_id(&store.claims()?, &store.client_groups()?, name, &path))
}

pub fn has_gone_folders(store: &Store) -> Result<bool> {
    Ok(!store.gone_names()?.is_empty()
        || store.claims()?.iter().any(|claim| !claim.is_from_afar() && !claim.root.exists()))
}

/// Takes in a claim from another machine, as one on `root`.
pub fn move_claim(store: &Store, claim: &Claim, root: &Path) -> Result<()> {
    store.put_past_folder(&claim.root, &claim.group)?;
    if let Some(name) = store.lasting_name(&claim.root)? {
        store.put_lasting_name(root, &name)?;
    }
    // A mark means nothing on another disk, and must not happen to match a checkout there.
    let mark = if claim.mark.is_empty() { "" } else { "another machine" };
    store.put_claim(&Claim { root: root.to_owned(), mark: mark.into(), ..claim.clone() })
}

/// Makes `group` the id of the checkout at `place`, or of the folder if it is in none. With `None` the id is
/// worked out again.
pub fn assign(store: &Store, place: &Place, group: Option<Group>) -> Result<()> {
    ensure!(place.ddev_project.is_none(), "DDEV_PROJECT sets the id here: change or unset that variable");
    let Checkout { root, origin, mark } = match Checkout::around(&place.folder) {
        Some(checkout) => checkout,
        None => {
            let here = place.folder.canonicalize().context("this folder is gone: run this inside the project")?;
            let chosen = chosen_folder(store, &here)?.filter(|_| group.is_none());
            Checkout { root: chosen.map_or(here, |claim| claim.root), origin: None, mark: String::new() }
        }
    };
    if let Some(group) = &group {
        ensure!(!group.is_reserved(), "{group} is reserved and cannot be a project's id: choose another");
    }
    store.transaction(|| {
        let before = project_of(store, place)?.group;
        if !mark.is_empty() && store.lasting_name(&root)?.is_none() && store.has_read_files(&before)? {
            store.put_lasting_name(&root, before.as_str())?;
        }
        match group {
            Some(group) => store.put_claim(&Claim { root, origin, mark, group, chosen: true })?,
            None => store.drop_claim(&root)?,
        }
        let after = project_of(store, place)?.group;
        store.copy_tombstones(&before, &after)?;
        // All other folders without git share `host`, and must not be paused with this one.
        if after == Group::host() { Ok(()) } else { store.copy_pauses(&before, &after) }
    })
}

/// The id that a checkout had when its files were first ingested, which is part of their keys.
pub fn lasting_name(store: &Store, folder: &Path) -> Result<String> {
    let project = project_of(store, &Place { folder: folder.to_owned(), ddev_project: None })?;
    let earlier = project.root.map(|root| store.lasting_name(&root)).transpose()?.flatten();
    Ok(earlier.unwrap_or_else(|| project.group.into()))
}

fn folder_hash(folder: &Path) -> String {
    text::fingerprint(&[&dunce::canonicalize(folder).as_deref().unwrap_or(folder).to_string_lossy()])
}

/// All folders without git share `host`, so its conversations are told apart by where they began.
pub fn note_folder(store: &Store, group: &Group, session: &str, folder: Option<&Path>) -> Result<()> {
    let folder = folder.filter(|_| *group == Group::host());
    folder.map_or(Ok(()), |folder| store.note_folder_of_session(session, &folder_hash(folder)))
}

/// The conversations of `host` that began in another folder.
pub fn sessions_elsewhere(store: &Store, folder: &Path) -> Result<Vec<String>> {
    store.sessions_outside(&folder_hash(folder))
}
