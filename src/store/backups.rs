//! Finds the copies of the store that pbg has made.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::connection::Store;
use crate::base::files;
use crate::base::time::Time;
use crate::config::Home;

/// The setting that lists every other folder that a backup went to.
pub const FOLDERS: &str = "backup folders";

pub fn copies_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    files::entries(folder).into_iter().filter(|file| files::has_extension(file, "db"))
}

/// When [`create`] made this file. `None` for any other.
pub fn made_at(file: &Path) -> Option<Time> {
    file.file_name()?.to_str()?.strip_prefix("memory-")?.get(..15)?.parse().ok()
}

pub fn newest(home: &Home) -> Option<PathBuf> {
    copies_in(&home.backups()).filter(|file| made_at(file).is_some()).max_by_key(|file| files::modified(file))
}

/// Every copy of the store that pbg has made and can still find.
pub fn all(home: &Home, store: &Store) -> Result<Vec<PathBuf>> {
    let elsewhere = other_folders(store)?;
    let elsewhere = elsewhere.iter().flat_map(|folder| copies_in(folder)).filter(|file| made_at(file).is_some());
    Ok(copies_in(&home.backups()).chain(elsewhere).collect())
}

pub fn other_folders(store: &Store) -> Result<Vec<PathBuf>> {
    Ok(store.setting(FOLDERS)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
}
