//! What people are called in chat, so that erasing a person finds their messages too.

use anyhow::Result;

use super::connection::Store;
use crate::base::text;

impl Store {
    /// That of whoever has this name or address.
    pub fn handle_of(&self, name: &str) -> Result<Option<String>> {
        self.first("SELECT handle FROM handles WHERE name_hash = ?", [hash_of(name)], |row| row.get(0))
    }

    pub fn put_handle(&self, name: &str, handle: &str) -> Result<()> {
        self.run("REPLACE INTO handles VALUES (?, ?)", [&hash_of(name), handle])
    }

    pub fn handles(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT handle FROM handles", [], |row| row.get(0))
    }

    pub fn drop_handle(&self, handle: &str) -> Result<()> {
        self.run("DELETE FROM handles WHERE handle = ?", [handle])
    }
}

fn hash_of(name: &str) -> String {
    text::fingerprint(&[&name.trim().to_lowercase()])
}
