//! Finding episodes by date, by branch and by what cites them.

use anyhow::Result;
use rusqlite::params;

use super::connection::{Store, json_list};
use crate::base::time::Time;
use crate::model::{Episode, EpisodeRow, Filter, Group, Scope};

impl Store {
    /// The episodes that have a passage which `filter` admits, each with the time of the last such passage.
    pub fn rows_admitted(&self, groups: &[Group], filter: &Filter) -> Result<Vec<(EpisodeRow, Time)>> {
        let sql = "SELECT row, max(p.time) FROM episodes e CROSS JOIN passages p ON p.key BETWEEN row << 20 AND (row << 20) + 0xfffff
            WHERE group_id IN (SELECT value FROM json_each(?1))
            AND p.time - iif(p.time % 86400, 0, ?5) BETWEEN coalesce(?2, -1e18) AND coalesce(?3, 1e18)
            AND (?4 IS NULL OR iif(role = 'conversation', p.branch, e.branch) = ?4) GROUP BY row";
        self.all(sql, params![json_list(groups), filter.since, filter.until, filter.branch, filter.utc_offset], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    /// The conversations whose session id begins with `prefix`.
    pub fn conversations_beginning(&self, prefix: &str) -> Result<Vec<Episode>> {
        self.episodes_where(&Scope::All, "session >= ?1 AND session < ?1 || x'f7' AND role = 'conversation'", [prefix])
    }

    /// The episodes with this citation, or with one that only adds a place within it.
    pub fn episodes_from(&self, source: &str) -> Result<Vec<Episode>> {
        self.episodes_where(
            &Scope::All,
            "role != 'fact' AND (source = ?1 OR instr(source, ?1 || '#') = 1) ORDER BY source != ?1",
            [source],
        )
    }

    /// The episode's row and the serial of the first passage with this link.
    pub fn passage_linked(&self, link: &str) -> Result<Option<(EpisodeRow, u32)>> {
        self.first("SELECT key >> 20, serial FROM passages WHERE link = ?", [link], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }
}
