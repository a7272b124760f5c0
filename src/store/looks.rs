//! The ledger of second looks.

use anyhow::Result;
use rusqlite::{Row, params};
use serde::Serialize;

use super::connection::Store;
use crate::base::time::Time;
use crate::model::{Agent, Group, LookOutcome};

/// What some second looks add up to.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Looks {
    pub calls: usize,
    pub failed: usize,
    /// How many lines the model picked, whether or not they were then said.
    pub picks: usize,
    pub tokens: usize,
}

const SUMS: &str = "SELECT count(*), coalesce(sum(outcome = 'failed'), 0), coalesce(sum(picks), 0), coalesce(sum(tokens), 0) FROM looks";

fn sums(row: &Row) -> rusqlite::Result<Looks> {
    Ok(Looks { calls: row.get(0)?, failed: row.get(1)?, picks: row.get(2)?, tokens: row.get(3)? })
}

impl Store {
    /// Enters a call and returns its number, unless there have been `cap` today.
    pub fn book_look(
        &self,
        session: &str,
        project: &Group,
        agent: Agent,
        tokens: usize,
        cap: usize,
    ) -> Result<Option<i64>> {
        let now = Time::now();
        self.transaction(|| {
            if self.looks_since(Time::midnight(now.date()))?.calls >= cap {
                return Ok(None);
            }
            let sql = "INSERT INTO looks VALUES (NULL, ?, ?, ?, ?, NULL, 0, ?) RETURNING number";
            self.value(sql, params![now, session, project, agent, tokens]).map(Some)
        })
    }

    pub fn close_look(&self, number: i64, outcome: LookOutcome, picks: usize, tokens: usize) -> Result<()> {
        let sql = "UPDATE looks SET outcome = ?, picks = ?, tokens = ? WHERE number = ?";
        self.run(sql, params![outcome, picks, tokens, number])
    }

    /// Those from `time` to the end of today. Later ones were made before the clock was set back.
    pub fn looks_since(&self, time: Time) -> Result<Looks> {
        let sql = format!("{SUMS} WHERE time BETWEEN ? AND ? + 86399");
        Ok(self.first(&sql, [time, Time::midnight(Time::now().date())], sums)?.unwrap_or_default())
    }

    pub fn looks_in(&self, session: &str) -> Result<Looks> {
        Ok(self.first(&format!("{SUMS} WHERE session = ?"), [session], sums)?.unwrap_or_default())
    }

    /// When and how the last few in one project and agent ended, the last one first.
    pub fn latest_looks(&self, project: &Group, agent: Agent, limit: usize) -> Result<Vec<(Time, LookOutcome)>> {
        let sql = "SELECT time, outcome FROM looks WHERE group_id = ? AND agent = ? AND outcome NOT NULL
                   ORDER BY number DESC LIMIT ?";
        self.all(sql, params![project, agent, limit], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn drop_looks_before(&self, time: Time) -> Result<()> {
        self.run("DELETE FROM looks WHERE time < ?", [time])
    }
}
