//! The files and symbols that episodes are about.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::{Anchor, Drift, Episode, EpisodeRow, Group, Scope};

impl Store {
    pub fn anchors(&self, episode: &Episode) -> Result<Vec<Anchor>> {
        self.all("SELECT name, is_symbol, path, revision, drift FROM anchors WHERE episode = ?", [episode.row], |row| {
            Ok(Anchor {
                name: row.get(0)?,
                is_symbol: row.get(1)?,
                path: row.get(2)?,
                commit: row.get(3)?,
                drift: row.get(4)?,
            })
        })
    }

    pub fn put_anchors(&self, episode: &Episode, anchors: &[Anchor]) -> Result<()> {
        self.run("DELETE FROM anchors WHERE episode = ?", [episode.row])?;
        anchors.iter().try_for_each(|Anchor { name, is_symbol, path, commit, drift }| {
            let sql = "INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?, ?, ?)";
            self.run(sql, params![episode.row, name, is_symbol, path, commit, drift])
        })
    }

    /// Notes how a memory stood against the commit with this mark.
    pub fn put_drift(&self, memory: &Episode, drift: Option<Drift>, head: i64) -> Result<()> {
        self.run("UPDATE episodes SET drift = ?, checked = ? WHERE row = ?", params![drift, head, memory.row])?;
        self.run("REPLACE INTO drifts SELECT ?1, ?2, ?3 WHERE ?2 != 0", params![memory.row, head, drift])
    }

    pub fn was_checked(&self, memory: &Episode) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM episodes WHERE row = ? AND checked IS NOT NULL)", [memory.row])
    }

    /// The notes that have not been held against the commit with this mark, the newest first.
    pub fn unchecked_notes(&self, group: &Group, head: i64) -> Result<Vec<Episode>> {
        let condition = "group_id = ? AND role = 'note' AND checked IS NOT ? AND state IN ('current', 'disputed')
                         AND category IS NOT 'handoff' AND channel != 'failed-command' ORDER BY time DESC";
        self.episodes_where(&Scope::one(group), condition, params![group, head])
    }

    /// The memories that hold although their code has changed, the newest first.
    pub fn drifted(&self, scope: &Scope) -> Result<Vec<Episode>> {
        self.episodes_where(scope, "drift IS NOT NULL AND +state = 'current' ORDER BY time DESC", [])
    }

    /// Has the commits that changed a file follow it to its new path.
    pub fn follow_rename(&self, group: &Group, from: &str, to: &str) -> Result<()> {
        let sql = "UPDATE anchors SET path = ? WHERE path = ?
                   AND (SELECT group_id = ? AND channel = 'git' FROM episodes WHERE row = episode)";
        self.run(sql, params![to, from, group])
    }

    /// Drops the anchors that have such a name or path.
    pub fn drop_anchors(&self, is_doomed: impl Fn(&str) -> bool) -> Result<()> {
        let all: Vec<(EpisodeRow, String, String)> =
            self.all("SELECT episode, name, path FROM anchors", [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let mut doomed = all.iter().filter(|(_, name, path)| is_doomed(name) || is_doomed(path));
        doomed.try_for_each(|(row, name, _)| {
            self.run("DELETE FROM anchors WHERE episode = ? AND name = ?", params![row, name])
        })
    }

    /// The branches that a project's conversations and memories were on, the latest first.
    pub fn branches_of(&self, group: &Group, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT branch FROM (SELECT b.branch, b.time FROM branches b CROSS JOIN episodes ON row = episode WHERE group_id = ?1
                   UNION ALL SELECT branch, time FROM episodes WHERE group_id = ?1 AND branch IS NOT NULL)
                   WHERE branch != '' GROUP BY branch ORDER BY max(time) DESC LIMIT ?2";
        self.all(sql, params![group, limit], |row| row.get(0))
    }
}
