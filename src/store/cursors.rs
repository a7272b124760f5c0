//! How far each source has been read.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::{Channel, Group};

impl Store {
    /// `part` tells a source from the others of its channel.
    pub fn cursor(&self, group: &Group, channel: Channel, part: &str) -> Result<Option<String>> {
        let sql = "SELECT position FROM cursors WHERE group_id = ? AND channel = ? AND part = ?";
        self.first(sql, params![group, channel, part], |row| row.get(0))
    }

    pub fn put_cursor(&self, group: &Group, channel: Channel, part: &str, position: &str) -> Result<()> {
        self.run("REPLACE INTO cursors VALUES (?, ?, ?, ?)", params![group, channel, part, position])
    }

    pub fn drop_cursors(&self, group: &Group, channel: Channel) -> Result<()> {
        self.run("DELETE FROM cursors WHERE group_id = ? AND channel = ?", params![group, channel])
    }
}
