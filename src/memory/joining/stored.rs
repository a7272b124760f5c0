//! The projects that the store knows, as sites.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::site::{Footing, Site};
use super::traces::Traces;
use crate::config::Config;
use crate::memory::workspace::Workspace;
use crate::model::{Episode, Group, Role, Scope};
use crate::repository::git::Git;
use crate::store::{Selection, Store};

/// How many of a project's newest conversations are read for evidence.
const MOST_READ: usize = 200;

/// A project is loose if all its folders are gone, and neither an origin nor the user gave it its id.
pub fn sites(workspace: &Workspace) -> Result<Vec<Site>> {
    let (store, claims) = (&workspace.store, workspace.store.claims()?);
    let mut folders: BTreeMap<Group, Vec<PathBuf>> = BTreeMap::new();
    let claimed = claims.iter().map(|claim| (claim.root.clone(), claim.group.clone()));
    for (folder, group) in claimed.chain(store.past_folders()?) {
        folders.entry(group).or_default().push(folder);
    }
    let (firsts, mut sites) = (store.gone_names()?, Vec::new());
    for group in store.groups(&Scope::All)? {
        folders.entry(group).or_default();
    }
    for (group, mut folders) in folders.into_iter().filter(|(group, _)| !group.is_reserved()) {
        let conversations = store.episodes(&Scope::one(&group), &Selection::of(&[Role::Conversation]))?;
        if folders.is_empty() {
            folders.extend(conversations.last().and_then(|oldest| unrecorded_folder(&firsts, oldest)));
        }
        let is_fixed = group == workspace.project
            || conversations.is_empty()
            || store.client_of(&group)?.is_some()
            || folders.iter().any(|folder| folder.exists())
            || claims.iter().any(|claim| claim.group == group && (claim.chosen || claim.origin.is_some()));
        let mut site = Site::new(Some(group.clone()), if is_fixed { Footing::Fixed } else { Footing::Loose });
        site.kept_apart = store.is_kept_apart(&group)?;
        let (traces, mut number) = (traces_of(store, &conversations, &folders)?, conversations.len());
        for folder in &folders {
            site.add_folder(folder, std::mem::take(&mut number), &traces, &workspace.config.environment.user_home);
        }
        sites.extend((!folders.is_empty()).then_some(site));
    }
    Ok(sites)
}

fn traces_of(store: &Store, conversations: &[Episode], folders: &[PathBuf]) -> Result<Traces> {
    let mut traces = Traces::default();
    for conversation in conversations.iter().take(MOST_READ) {
        for turn in store.passages(conversation)? {
            traces.note_turn(folders.first().map(PathBuf::as_path), &turn);
        }
    }
    Ok(traces)
}

/// Earlier releases recorded only the first vanished folder of each name. For a later one there is
/// its citation, in which every separator of the path has become a hyphen.
fn unrecorded_folder(firsts: &[(String, PathBuf)], conversation: &Episode) -> Option<PathBuf> {
    let cited = conversation.source.strip_prefix("claude-session://")?.split('/').next()?;
    let spelt = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    firsts.iter().find_map(|(name, first)| {
        let suffix = conversation.group.as_str().strip_prefix(Group::from_name(name).as_str())?;
        if suffix.is_empty() || (suffix.len() == 7 && cited == spelt(&first.to_string_lossy())) {
            return Some(first.clone());
        }
        let above = cited.strip_suffix(&spelt(name)).filter(|_| suffix.len() == 7)?;
        // The recorded folders show which of the hyphens were always hyphens.
        let known = firsts.iter().flat_map(|(_, first)| first.ancestors());
        let rests = known.filter_map(|known| {
            Some((known, above.strip_prefix(&spelt(&known.to_string_lossy()))?.strip_prefix('-')?))
        });
        let (known, rest) =
            rests.min_by_key(|(_, rest)| rest.len()).unwrap_or((Path::new("/"), above.trim_start_matches('-')));
        Some(known.join(rest.trim_start_matches('-').replace("--", "/.").replace('-', "/")).join(name))
    })
}

/// Adds what git knows to each site whose checkout is still there.
pub fn ask_git(config: &Config, sites: &mut [Site]) {
    let mut sought = Traces::default();
    sites.iter().filter(|site| site.footing == Footing::Loose).for_each(|site| sought.add(&site.traces));
    for site in sites.iter_mut().filter(|site| site.footing == Footing::Fixed) {
        let mut tops = site.folders.iter().filter(|folder| folder.path.join(".git").exists());
        if let Some(git) = tops.find_map(|folder| Git::if_any(&config.environment, &folder.path)) {
            // A checkout that git cannot read gives less evidence, and so more is asked.
            let _ = site.traces.note_checkout(&git, &sought);
        }
    }
}
