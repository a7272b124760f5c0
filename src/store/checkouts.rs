//! What holds of the code in one checkout, and need not hold in another.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::model::{Drift, Episode, Group};

/// How long a checkout that is not used keeps its verdicts.
const KEPT: i64 = 30 * DAY;

fn hash(top: &Path) -> i64 {
    text::mark(&dunce::canonicalize(top).unwrap_or_else(|_| top.to_owned()).to_string_lossy())
}

impl Store {
    /// Notes the commit that a checkout is at, and takes up the verdicts that were reached for that commit before.
    pub fn note_checkout(&self, project: &Group, top: &Path, head: i64) -> Result<()> {
        self.transaction(|| {
            let before: Option<i64> =
                self.first("SELECT head FROM checkouts WHERE top_hash = ?", [hash(top)], |row| row.get(0))?;
            if before != Some(head) {
                self.run("REPLACE INTO checkouts VALUES (?, ?, ?)", params![hash(top), head, Time::now()])?;
                self.run("DELETE FROM checkouts WHERE seen < ?", [Time::now().plus(-KEPT)])?;
                // Someone who leaves a branch often comes straight back.
                let sql = "DELETE FROM drifts WHERE head NOT IN (SELECT head FROM checkouts) AND head IS NOT ?";
                self.run(sql, [before])?;
                self.run("DELETE FROM branch_reverts WHERE head NOT IN (SELECT head FROM checkouts)", [])?;
            }
            let sql = "UPDATE episodes SET drift = d.drift, checked = d.head FROM drifts d
                       WHERE d.episode = row AND d.head = ?1 AND group_id = ?2 AND checked IS NOT ?1";
            self.run(sql, params![head, project])
        })
    }

    /// Has lists and searches show the verdicts for the checkout at `top`, if another was judged since.
    pub fn take_up_verdicts(&mut self, project: &Group, top: &Path) -> Result<()> {
        let sql = "SELECT head FROM checkouts WHERE top_hash = ? AND EXISTS (
                   SELECT 1 FROM drifts d CROSS JOIN episodes e ON e.row = d.episode
                   WHERE d.head = checkouts.head AND e.group_id = ? AND e.drift IS NOT d.drift)";
        let head: Option<i64> = self.first(sql, params![hash(top), project], |row| row.get(0))?;
        head.filter(|_| self.may_keep_notes())
            .map_or(Ok(()), |head| self.if_free(|store| store.note_checkout(project, top, head)))
    }

    /// How a note stands in the checkout at `top`. If that has not been judged, it stands as it last did anywhere.
    pub fn drift_in(&self, note: &Episode, top: &Path) -> Result<Option<Drift>> {
        let sql = "SELECT drift FROM drifts JOIN checkouts USING (head) WHERE episode = ? AND top_hash = ?";
        Ok(self.first(sql, params![note.row, hash(top)], |row| row.get(0))?.unwrap_or(note.drift))
    }

    pub fn note_revert_at(&self, commit: &Episode, head: i64) -> Result<()> {
        self.run("INSERT OR IGNORE INTO branch_reverts VALUES (?, ?)", params![commit.row, head])
    }

    /// Takes back the revert of a commit as of one head, or of every head.
    pub fn drop_reverts(&self, commit: &Episode, head: Option<i64>) -> Result<()> {
        self.run("DELETE FROM branch_reverts WHERE episode = ? AND head = coalesce(?, head)", params![commit.row, head])
    }

    pub fn is_reverted_in(&self, commit: &Episode, top: &Path) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM branch_reverts JOIN checkouts USING (head) WHERE episode = ? AND top_hash = ?)";
        self.value(sql, params![commit.row, hash(top)])
    }
}
