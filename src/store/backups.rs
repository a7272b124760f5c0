//! Finds the copies of the store that pbg has made.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::connection::Store;
use crate::base::files;
use crate::base::time::{DAY, Time};
use crate::config::Home;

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

/// Removes the copies that upgrades made, once the upgraded store has been in use for a month.
pub fn drop_old_formats(home: &Home) -> Result<()> {
    let is_old_format =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("format-"));
    let has_expired = |file: &PathBuf| files::modified(file).is_some_and(|at| Time::now().since(at) > 30 * DAY);
    copies_in(&home.backups()).filter(is_old_format).filter(has_expired).try_for_each(|file| files::remove(&file))
}

/// Every copy of the store that pbg has made and can still find.
pub fn all(home: &Home, store: &Store) -> Result<Vec<PathBuf>> {
    let elsewhere = store.backup_folders()?;
    let elsewhere = elsewhere.iter().flat_map(|folder| copies_in(folder)).filter(|file| made_at(file).is_some());
    Ok(copies_in(&home.backups()).chain(elsewhere).collect())
}

impl Store {
    /// The folders apart from pbg's own that a backup has gone to.
    pub fn backup_folders(&self) -> Result<Vec<PathBuf>> {
        self.all("SELECT folder FROM backup_folders", [], |row| Ok(row.get::<_, String>(0)?.into()))
    }

    pub fn add_backup_folder(&self, folder: &Path) -> Result<()> {
        self.run("INSERT OR IGNORE INTO backup_folders VALUES (?)", [folder.to_string_lossy()])
    }

    pub fn drop_backup_folders(&self) -> Result<()> {
        self.run("DELETE FROM backup_folders", [])
    }
}
