//! The links from a memory to the passages that it quotes.

use anyhow::Result;
use rusqlite::{Row, params};

use super::connection::Store;
use crate::model::{Episode, Support};

fn read(row: &Row) -> rusqlite::Result<Support> {
    Ok(Support { memory: row.get(0)?, episode: row.get(1)?, serial: row.get(2)?, quote: row.get(3)? })
}

impl Store {
    /// Says whether the link is new.
    pub fn add_support(&self, support: &Support) -> Result<bool> {
        self.touch_row(support.memory)?;
        let sql = "INSERT INTO supports SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS
                   (SELECT 1 FROM supports WHERE memory = ?1 AND episode IS ?2 AND serial = ?3)";
        Ok(self.changed(sql, params![support.memory, support.episode, support.serial, support.quote])? > 0)
    }

    pub fn drop_support(&self, support: &Support) -> Result<()> {
        let sql = "DELETE FROM supports WHERE memory = ? AND episode IS ? AND serial = ?";
        self.run(sql, params![support.memory, support.episode, support.serial])
    }

    /// What a memory quotes, its first source first.
    pub fn supports_of(&self, memory: &Episode) -> Result<Vec<Support>> {
        let mut supports = self.all(
            "SELECT memory, episode, serial, quote FROM supports WHERE memory = ? ORDER BY rowid",
            [memory.row],
            read,
        )?;
        if self.is_veiled() {
            let is_shown = |row| self.episode_at(&crate::model::Scope::All, row).is_ok_and(|source| source.is_some());
            supports.retain(|support| support.episode.is_some_and(is_shown));
        }
        Ok(supports)
    }

    /// The quotes taken from an episode, or from one of its passages.
    pub fn supports_from(&self, episode: &Episode, serial: Option<u32>) -> Result<Vec<Support>> {
        let sql = "SELECT memory, episode, serial, quote FROM supports WHERE episode = ? AND serial BETWEEN ? AND ?";
        self.all(sql, params![episode.row, serial.unwrap_or(0), serial.unwrap_or(u32::MAX)], read)
    }
}
