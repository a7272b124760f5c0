//! What was forgotten or erased, as hashes that keep it from coming back.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::{Erasure, Group, Scope};

impl Store {
    pub fn tombstones(&self, scope: &Scope) -> Result<Vec<(Group, String)>> {
        let all = self.all("SELECT group_id, mark FROM tombstones", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(all.into_iter().filter(|(group, _)| scope.allows(group)).collect())
    }

    pub fn is_buried(&self, group: &Group, mark: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM tombstones WHERE group_id = ? AND mark = ?)", params![group, mark])
    }

    pub fn bury(&self, group: &Group, mark: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", params![group, mark])
    }

    pub fn copy_tombstones(&self, from: &Group, to: &Group) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tombstones SELECT ?, mark FROM tombstones WHERE group_id = ?", [to, from])
    }

    pub fn unbury(&self, group: &Group, mark: &str) -> Result<()> {
        self.run("DELETE FROM tombstones WHERE group_id = ? AND mark = ?", params![group, mark])
    }

    pub fn erasures(&self) -> Result<Vec<Erasure>> {
        self.all("SELECT * FROM erasures", [], |row| {
            Ok(Erasure { digest: row.get(0)?, length: row.get(1)?, rolling: row.get(2)?, whole_words: row.get(3)? })
        })
    }

    pub fn add_erasure(&self, erasure: &Erasure) -> Result<()> {
        self.run(
            "INSERT INTO erasures VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET whole_words = whole_words AND ?4",
            params![erasure.digest, erasure.length, erasure.rolling, erasure.whole_words],
        )
    }
}
