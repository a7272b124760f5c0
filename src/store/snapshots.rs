//! Named checkpoints.

use anyhow::Result;
use rusqlite::params;

use super::connection::{Store, json_list};
use crate::model::{Scope, Snapshot};

impl Store {
    /// The newest first.
    pub fn snapshots(&self, scope: &Scope) -> Result<Vec<Snapshot>> {
        let all = self.all("SELECT * FROM snapshots ORDER BY created DESC, name", [], |row| {
            let ids = serde_json::from_str(&row.get::<_, String>(4)?).unwrap_or_default();
            Ok(Snapshot { group: row.get(0)?, name: row.get(1)?, created: row.get(2)?, note: row.get(3)?, ids })
        })?;
        Ok(all.into_iter().filter(|snapshot| scope.allows(&snapshot.group)).collect())
    }

    pub fn add_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let Snapshot { group, name, created, note, ids } = snapshot;
        self.run(
            "INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?, ?, ?)",
            params![group, name, created, note, json_list(ids)],
        )
    }

    pub fn drop_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        self.run("DELETE FROM snapshots WHERE group_id = ? AND name = ?", params![snapshot.group, snapshot.name])
    }
}
