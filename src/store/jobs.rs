//! The queue of work for a language model, and the ledger of what it cost.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::connection::Store;
use crate::base::time::Time;
use crate::model::{Episode, EpisodeRow};

#[derive(Serialize)]
pub struct Job {
    pub number: i64,
    /// What to do, as JSON. It names stored text and holds none.
    #[serde(skip)]
    pub work: String,
    pub attempts: u32,
    pub tried: Option<Time>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Spent {
    pub calls: usize,
    pub tokens: usize,
}

impl Store {
    pub fn add_job(&self, work: &str) -> Result<()> {
        self.run("INSERT INTO jobs (work) VALUES (?)", [work])
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.all("SELECT number, work, attempts, tried, error FROM jobs ORDER BY number", [], |row| {
            Ok(Job {
                number: row.get(0)?,
                work: row.get(1)?,
                attempts: row.get(2)?,
                tried: row.get(3)?,
                error: row.get(4)?,
            })
        })
    }

    pub fn save_job(&self, job: &Job) -> Result<()> {
        let sql = "UPDATE jobs SET work = ?, attempts = ?, tried = ?, error = ? WHERE number = ?";
        self.run(sql, params![job.work, job.attempts, job.tried, job.error, job.number])
    }

    pub fn clear_job_errors(&self) -> Result<()> {
        self.run("UPDATE jobs SET error = NULL", [])
    }

    pub fn finish_job(&self, job: &Job) -> Result<()> {
        self.run("DELETE FROM jobs WHERE number = ?", [job.number])
    }

    pub fn extracted_up_to(&self, episode: &Episode) -> Result<u32> {
        self.value("SELECT coalesce(max(serial), 0) FROM extracted WHERE episode = ?", [episode.row])
    }

    pub fn mark_extracted(&self, episode: &Episode) -> Result<()> {
        self.touch_row(episode.row)?;
        self.run(
            "REPLACE INTO extracted SELECT row, ?2 FROM episodes WHERE row = ?1",
            params![episode.row, episode.serials],
        )
    }

    pub fn unmark_extracted(&self, episode: EpisodeRow, after: u32) -> Result<()> {
        self.run("UPDATE extracted SET serial = min(serial, ?2) WHERE episode = ?1", params![episode, after])
    }

    /// What was spent in the 24 hours from `midnight`.
    pub fn spent_on(&self, midnight: Time) -> Result<Spent> {
        let sql = "SELECT count(*), coalesce(sum(tokens), 0) FROM model_calls WHERE time BETWEEN ?1 AND ?1 + 86399";
        Ok(self
            .first(sql, [midnight], |row| Ok(Spent { calls: row.get(0)?, tokens: row.get(1)? }))?
            .unwrap_or_default())
    }

    /// Enters a call before it is made, so that one that dies is still counted.
    pub fn book_call(&self, provider: &str, tokens: usize) -> Result<i64> {
        self.value(
            "INSERT INTO model_calls VALUES (NULL, ?, ?, ?) RETURNING number",
            params![Time::now(), provider, tokens],
        )
    }

    pub fn correct_call(&self, number: i64, tokens: usize) -> Result<()> {
        self.run("UPDATE model_calls SET tokens = ? WHERE number = ?", params![tokens, number])
    }
}
