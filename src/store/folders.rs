//! What is known of folders beyond their claims: those that are gone, and those without git.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::text;
use crate::model::Group;

impl Store {
    /// The project of a vanished folder, if that has been settled.
    pub fn past_folder(&self, folder: &Path) -> Result<Option<Group>> {
        self.first("SELECT group_id FROM past_folders WHERE folder = ?", [folder.to_string_lossy()], |row| row.get(0))
    }

    pub fn past_folders(&self) -> Result<Vec<(PathBuf, Group)>> {
        self.all("SELECT folder, group_id FROM past_folders", [], |row| {
            Ok((row.get::<_, String>(0)?.into(), row.get(1)?))
        })
    }

    pub fn put_past_folder(&self, folder: &Path, project: &Group) -> Result<()> {
        self.run("REPLACE INTO past_folders VALUES (?, ?)", params![folder.to_string_lossy(), project])
    }

    /// The first vanished folder that had this name, which is `folder` if there was none.
    pub fn first_gone(&self, name: &str, folder: &Path) -> Result<PathBuf> {
        let first =
            self.first("SELECT folder FROM gone_names WHERE name = ?", [name], |row| row.get::<_, String>(0))?;
        if first.is_none() {
            self.run("INSERT INTO gone_names VALUES (?, ?)", params![name, folder.to_string_lossy()])?;
        }
        Ok(first.map_or_else(|| folder.to_owned(), PathBuf::from))
    }

    /// Each name that a vanished folder has had, with the first such folder.
    pub fn gone_names(&self) -> Result<Vec<(String, PathBuf)>> {
        self.all("SELECT name, folder FROM gone_names", [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.into())))
    }

    /// The id that a checkout had when its files were first ingested, if it has been given another since.
    pub fn lasting_name(&self, root: &Path) -> Result<Option<String>> {
        self.first("SELECT name FROM lasting_names WHERE root_hash = ?", [hash_of(root)], |row| row.get(0))
    }

    pub fn put_lasting_name(&self, root: &Path, name: &str) -> Result<()> {
        self.run("REPLACE INTO lasting_names VALUES (?, ?)", params![hash_of(root), name])
    }

    /// A hash of the folder without git in which a conversation began.
    pub fn folder_of_session(&self, session: &str) -> Result<Option<String>> {
        self.first("SELECT folder_hash FROM session_folders WHERE session = ?", [session], |row| row.get(0))
    }

    /// The first that is noted stays.
    pub fn note_folder_of_session(&self, session: &str, folder_hash: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO session_folders VALUES (?, ?)", [session, folder_hash])
    }

    pub fn sessions_outside(&self, folder_hash: &str) -> Result<Vec<String>> {
        self.all("SELECT session FROM session_folders WHERE folder_hash != ?", [folder_hash], |row| row.get(0))
    }
}

fn hash_of(folder: &Path) -> String {
    text::fingerprint(&[&folder.to_string_lossy()])
}
