//! The record of failed commands, from which a fix's standing follows. It holds no text.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::time::Time;
use crate::model::{EpisodeRow, Group};

/// How many of an error's latest failures count.
const REMEMBERED: usize = 100;

pub struct Failure {
    pub conversation: EpisodeRow,
    pub time: Time,
    /// A hash of what then worked.
    pub remedy: Option<i64>,
    /// The fix that was known by then was tried, and did not help.
    pub in_vain: bool,
}

impl Store {
    pub fn add_failure(&self, error: i64, failure: &Failure) -> Result<()> {
        let Failure { conversation, time, remedy, in_vain } = failure;
        self.run("INSERT INTO failures VALUES (?, ?, ?, ?, ?)", params![conversation, error, time, remedy, in_vain])
    }

    /// The latest first.
    pub fn failures(&self, group: &Group, error: i64) -> Result<Vec<Failure>> {
        let sql =
            "SELECT conversation, f.time, remedy, in_vain FROM failures f CROSS JOIN episodes ON row = conversation
                   WHERE error = ? AND group_id = ? ORDER BY f.time DESC, f.rowid DESC LIMIT ?";
        self.all(sql, params![error, group, REMEMBERED], |row| {
            Ok(Failure { conversation: row.get(0)?, time: row.get(1)?, remedy: row.get(2)?, in_vain: row.get(3)? })
        })
    }
}
