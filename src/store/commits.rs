//! The commits that changed a file, as one worktree sees them.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::text;
use crate::model::{Episode, Group, Scope};

/// How many of a file's last commits are kept, so that each of a few branches finds its own.
const LAST_COMMITS: i64 = 6;

/// A worktree while it is on one branch.
#[derive(Clone, Copy)]
pub struct Viewpoint(i64);

impl Viewpoint {
    pub fn of(top: &Path, branch: Option<&str>) -> Self {
        let top = dunce::canonicalize(top).unwrap_or_else(|_| top.to_owned());
        Self(text::mark(&format!("{} {}", top.display(), branch.unwrap_or(""))))
    }
}

/// How a worktree differs from all that has been read of its repository.
pub struct Divergence {
    pub from: Viewpoint,
    /// The commits that it does not have.
    pub lacking: Vec<String>,
    /// Those that it still has, since it lacks their reverts.
    pub unreverted: Vec<String>,
}

impl Store {
    pub fn put_divergences(&self, repository: &str, divergences: &[Divergence]) -> Result<()> {
        let repository = text::mark(repository);
        self.run("DELETE FROM divergences WHERE repository = ?", [repository])?;
        for Divergence { from, lacking, unreverted } in divergences {
            for (commits, is_lacking) in [(unreverted, false), (lacking, true)] {
                let sql = "REPLACE INTO divergences VALUES (?, ?, ?, ?)";
                commits.iter().try_for_each(|id| self.run(sql, params![from.0, id, is_lacking, repository]))?;
            }
        }
        Ok(())
    }

    /// The newest commits that changed a file, under any of its names, and no more than `most_files` in all. One that
    /// has been reverted is among them if its revert is not in sight.
    pub fn commits_on(
        &self,
        group: &Group,
        path: &str,
        from: Viewpoint,
        most_files: usize,
        limit: usize,
    ) -> Result<Vec<Episode>> {
        let condition = "row IN (SELECT episode FROM anchors WHERE path = ?1) AND +group_id = ?2 AND +channel = 'git'
                         AND (+state = 'current' OR (+state = 'expired' AND EXISTS (
                             SELECT 1 FROM anchors CROSS JOIN divergences USING (revision)
                             WHERE episode = row AND checkout = ?3 AND NOT is_lacking)))
                         AND (SELECT count(*) FROM anchors WHERE episode = row) <= ?4
                         ORDER BY +time DESC LIMIT ?5";
        self.episodes_where(&Scope::one(group), condition, params![path, group, from.0, most_files, limit])
    }

    pub fn is_lacking(&self, commit: &Episode, from: Viewpoint) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM anchors CROSS JOIN divergences USING (revision)
                   WHERE episode = ? AND checkout = ? AND is_lacking)";
        self.value(sql, params![commit.row, from.0])
    }

    /// Notes a commit that was the last to change a file, whether or not that commit is kept.
    pub fn note_last_commit(&self, group: &Group, path: &str, commit: &str) -> Result<()> {
        let path = text::mark(path);
        let sql = "SELECT coalesce(max(nth), 0) + 1 FROM last_commits WHERE group_id = ? AND path_hash = ?";
        let nth: i64 = self.value(sql, params![group, path])?;
        self.run("REPLACE INTO last_commits VALUES (?, ?, ?, ?)", params![group, path, commit, nth])?;
        let sql = "DELETE FROM last_commits WHERE group_id = ? AND path_hash = ? AND nth <= ?";
        self.run(sql, params![group, path, nth - LAST_COMMITS])
    }

    /// The id of the last commit in sight that is known to have changed a file.
    pub fn last_commit_on(&self, group: &Group, path: &str, from: Viewpoint) -> Result<Option<String>> {
        let sql = "SELECT revision FROM last_commits WHERE group_id = ? AND path_hash = ?
                   AND revision NOT IN (SELECT revision FROM divergences WHERE checkout = ? AND is_lacking)
                   ORDER BY nth DESC LIMIT 1";
        self.first(sql, params![group, text::mark(path), from.0], |row| row.get(0))
    }
}
