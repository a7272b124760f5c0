//! What a fix or a handoff has beyond its text.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::{Episode, Fix, Remedy};

impl Store {
    /// `None` for anything but a fix that was captured.
    pub fn fix(&self, episode: &Episode) -> Result<Option<Fix>> {
        let sql = "SELECT command, error, remedy, remedy_goes_first, seen FROM fixes WHERE episode = ?";
        self.first(sql, [episode.row], |row| {
            let remedy = if row.get(3)? { Remedy::Before(row.get(2)?) } else { Remedy::Instead(row.get(2)?) };
            Ok(Fix { command: row.get(0)?, error: row.get(1)?, remedy, seen: row.get(4)? })
        })
    }

    pub fn put_fix(&self, episode: &Episode, fix: &Fix) -> Result<()> {
        self.touch_row(episode.row)?;
        let goes_first = matches!(fix.remedy, Remedy::Before(_));
        self.run(
            "REPLACE INTO fixes VALUES (?, ?, ?, ?, ?, ?)",
            params![episode.row, fix.command, fix.error, fix.remedy.command(), goes_first, fix.seen],
        )
    }

    /// Whether it is a handoff that was put together from turns, and so only repeats them.
    pub fn is_made_of_turns(&self, episode: &Episode) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM excerpted_handoffs WHERE episode = ?)", [episode.row])
    }

    pub fn note_handoff(&self, handoff: &Episode, is_made_of_turns: bool) -> Result<()> {
        self.touch_row(handoff.row)?;
        if is_made_of_turns {
            self.run("REPLACE INTO excerpted_handoffs VALUES (?)", [handoff.row])
        } else {
            self.run("DELETE FROM excerpted_handoffs WHERE episode = ?", [handoff.row])
        }
    }
}
