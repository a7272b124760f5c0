//! Which checkout holds which project id.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::Claim;

impl Store {
    pub fn claims(&self) -> Result<Vec<Claim>> {
        self.all("SELECT root, origin, mark, group_id, chosen FROM claims", [], |row| {
            let root = row.get::<_, String>(0)?.into();
            Ok(Claim { root, origin: row.get(1)?, mark: row.get(2)?, group: row.get(3)?, chosen: row.get(4)? })
        })
    }

    pub fn put_claim(&self, claim: &Claim) -> Result<()> {
        let Claim { root, origin, mark, group, chosen } = claim;
        self.run(
            "REPLACE INTO claims VALUES (?, ?, ?, ?, ?)",
            params![root.to_string_lossy(), origin, mark, group, chosen],
        )
    }

    pub fn drop_claim(&self, root: &Path) -> Result<()> {
        self.run("DELETE FROM claims WHERE root = ?", [root.to_string_lossy()])
    }
}
