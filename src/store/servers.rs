//! The servers that have been sent anything.

use anyhow::Result;

use super::connection::Store;

impl Store {
    pub fn servers_with_copies(&self) -> Result<Vec<String>> {
        let sql = "SELECT destination FROM deliveries WHERE sent IS NOT NULL OR uuid IS NOT NULL
                   UNION SELECT destination FROM removals";
        self.all(sql, [], |row| row.get(0))
    }
}
