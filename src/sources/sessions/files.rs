//! Finds the agents' transcripts, and tells which conversation each holds.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::files;
use crate::capture;
use crate::config::Config;
use crate::model::{Agent, DELEGATED};
use crate::transcript::Head;

/// The transcripts of these agents, or of all, under `given` or in their own folders. The oldest come first, so
/// that a fork's shared turns go to its parent.
pub fn find(config: &Config, given: Option<&Path>, agents: &[Agent]) -> Vec<PathBuf> {
    let wanted = |agent: &Agent| agents.is_empty() || agents.contains(agent);
    let own = |agent: &Agent| {
        let folder = config.environment.folder_of(*agent);
        under(&folder.join(agent.traits().transcripts)).chain(under(&folder.join("archived_sessions")))
    };
    let mut found: Vec<_> = match given {
        Some(root) => under(root).filter(|path| agents.is_empty() || wanted(&head(path).agent)).collect(),
        None => Agent::ALL.iter().filter(|agent| wanted(agent)).flat_map(own).collect(),
    };
    let begun = |path: &Path| {
        let found = path.metadata().ok()?;
        [found.created(), found.modified()].into_iter().flatten().min()
    };
    found.sort_by_cached_key(|path| (begun(path), path.clone()));
    found
}

fn under(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(root).follow_links(true).max_depth(6).into_iter().flatten();
    let is_old_chat = |path: &Path| files::has_extension(path, "json") && files::folder_of(path).ends_with("chats");
    let has_lines = |path: &Path| files::has_extension(path, "jsonl") || path.to_string_lossy().ends_with(".jsonl.zst");
    entries
        .filter(|entry| entry.file_type().is_file())
        .filter(move |file| file.depth() == 0 || has_lines(file.path()) || is_old_chat(file.path()))
        .map(walkdir::DirEntry::into_path)
}

/// A file that cannot be read is reported when its turns are.
fn head(path: &Path) -> Head {
    Head::of(path).unwrap_or_default()
}

pub fn session_id(path: &Path) -> String {
    match head(path) {
        Head { session: Some(id), is_delegated: true, .. } => format!("{DELEGATED}{id}"),
        Head { session: Some(id), .. } => id,
        _ => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

/// The name that Claude Code gives the folder of a project's transcripts, or would give it.
pub fn project_name(path: &Path) -> String {
    let hyphenated = |folder: PathBuf| folder.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    head(path).folder.map_or_else(|| capture::project_dir(path), hyphenated)
}
