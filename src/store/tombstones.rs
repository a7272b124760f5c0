//! What was forgotten or erased, as hashes that keep it from coming back.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use super::paired::Subject;
use crate::model::{Episode, Erasure, Group, Scope};

impl Store {
    pub fn tombstones(&self, scope: &Scope) -> Result<Vec<(Group, String)>> {
        let all = self.all("SELECT group_id, mark FROM tombstones", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(all.into_iter().filter(|(group, _)| scope.allows(group)).collect())
    }

    pub fn is_buried(&self, group: &Group, mark: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM tombstones WHERE group_id = ? AND mark = ?)", params![group, mark])
    }

    /// Those that are stored although their keys have a tombstone.
    pub fn buried_episodes(&self, scope: &Scope) -> Result<Vec<Episode>> {
        self.episodes_where(scope, "(group_id, key) IN (SELECT group_id, mark FROM tombstones) ORDER BY row", [])
    }

    pub fn bury(&self, group: &Group, mark: &str) -> Result<()> {
        let is_new = self.changed("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", params![group, mark])? > 0;
        if is_new { self.touch(&Subject::tombstone(group, mark)) } else { Ok(()) }
    }

    pub fn copy_tombstones(&self, from: &Group, to: &Group) -> Result<()> {
        let marks: Vec<String> =
            self.all("SELECT mark FROM tombstones WHERE group_id = ?", [from], |row| row.get(0))?;
        marks.iter().try_for_each(|mark| self.bury(to, mark))
    }

    pub fn unbury(&self, group: &Group, mark: &str) -> Result<()> {
        let was_buried =
            self.changed("DELETE FROM tombstones WHERE group_id = ? AND mark = ?", params![group, mark])? > 0;
        if was_buried { self.touch(&Subject::tombstone(group, mark)) } else { Ok(()) }
    }

    pub fn erasures(&self) -> Result<Vec<Erasure>> {
        self.all("SELECT * FROM erasures", [], |row| {
            Ok(Erasure { digest: row.get(0)?, length: row.get(1)?, rolling: row.get(2)?, whole_words: row.get(3)? })
        })
    }

    pub fn add_erasure(&self, erasure: &Erasure) -> Result<()> {
        self.touch(&Subject::erasure(&erasure.digest))?;
        self.run(
            "INSERT INTO erasures VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET whole_words = whole_words AND ?4",
            params![erasure.digest, erasure.length, erasure.rolling, erasure.whole_words],
        )
    }
}
