//! When each chore was last done, and which are still due.

use anyhow::Result;

use super::connection::Store;
use crate::base::time::Time;

/// Removals that are committed, and whose text may still lie in the file's free pages, the logs and the backups.
#[derive(Clone, Copy)]
pub struct Traces {
    removals: i64,
    pub group_erased: bool,
}

impl Store {
    pub fn last_curated(&self) -> Result<Option<Time>> {
        self.value("SELECT curated FROM upkeep", [])
    }

    pub fn note_curated(&self, time: Time) -> Result<()> {
        self.run("UPDATE upkeep SET curated = ?", [time])
    }

    /// When the hooks' notes were last copied into the store.
    pub fn last_gathered(&self) -> Result<Option<Time>> {
        self.value("SELECT gathered FROM upkeep", [])
    }

    pub fn note_gathered(&self, time: Time) -> Result<()> {
        self.run("UPDATE upkeep SET gathered = ?", [time])
    }

    /// What the vectors are relative to, as JSON.
    pub fn vector_space(&self) -> Result<Option<String>> {
        self.value("SELECT vector_space FROM upkeep", [])
    }

    pub fn put_vector_space(&self, json: Option<&str>) -> Result<()> {
        self.run("UPDATE upkeep SET vector_space = ?", [json])
    }

    pub fn needs_reindex(&self) -> Result<bool> {
        self.value("SELECT needs_reindex FROM upkeep", [])
    }

    pub fn set_needs_reindex(&self, is_needed: bool) -> Result<()> {
        self.run("UPDATE upkeep SET needs_reindex = ?", [is_needed])
    }

    /// The sessions whose transcripts are still to be read again after the upgrade from format 1.
    pub fn rereads(&self) -> Result<Vec<String>> {
        self.all("SELECT session FROM rereads", [], |row| row.get(0))
    }

    pub fn finish_reread(&self, session: &str) -> Result<()> {
        self.run("DELETE FROM rereads WHERE session = ?", [session])
    }

    pub fn traces(&self) -> Result<Option<Traces>> {
        let sql = "SELECT removals, group_erased FROM upkeep WHERE removals > 0";
        self.first(sql, [], |row| Ok(Traces { removals: row.get(0)?, group_erased: row.get(1)? }))
    }

    /// Call it in the transaction that removes, so that a command that is killed afterwards leaves the work due.
    pub fn note_traces(&self, group_erased: bool) -> Result<()> {
        self.drop_suggestions()?;
        self.run("UPDATE paired_files SET is_suspect = 1", [])?;
        self.run("UPDATE upkeep SET removals = removals + 1, group_erased = group_erased OR ?", [group_erased])
    }

    /// If more has been removed since these were seen, all stay due.
    pub fn note_cleared(&self, traces: Traces) -> Result<()> {
        self.run("UPDATE upkeep SET removals = 0, group_erased = 0 WHERE removals = ?", [traces.removals])
    }
}
