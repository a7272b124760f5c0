//! The rules' guards, what the user had to say again, and the rules that a model has suggested.

use anyhow::Result;
use rusqlite::params;

use super::connection::{Store, json_list};
use crate::base::time::Time;
use crate::model::{Change, Episode, EpisodeRow, Group, Guard, Scope};

/// A time that the user had to say a memory again.
pub struct Miss {
    pub memory_id: String,
    /// The prompt in which they did, and the one before it.
    pub prompt: String,
    pub prompt_before: Option<String>,
}

impl Store {
    /// The accepted guards, or the proposed ones, each with its rule. That may no longer hold.
    pub fn guards(&self, scope: &Scope, are_accepted: bool) -> Result<Vec<(Episode, Guard)>> {
        let sql = "SELECT episode, guard FROM guards WHERE is_accepted = ?";
        let rows: Vec<(EpisodeRow, String)> = self.all(sql, [are_accepted], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut guards = Vec::new();
        for (row, json) in rows {
            if let Some(rule) = self.episode_at(scope, row)? {
                guards.push((rule, serde_json::from_str(&json)?));
            }
        }
        Ok(guards)
    }

    pub fn has_guards(&self) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM guards WHERE is_accepted)", [])
    }

    pub fn guard(&self, rule: &Episode, is_accepted: bool) -> Result<Option<Guard>> {
        let sql = "SELECT guard FROM guards WHERE episode = ? AND is_accepted = ?";
        let json: Option<String> = self.first(sql, params![rule.row, is_accepted], |row| row.get(0))?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// `None` takes it off.
    pub fn put_guard(&self, rule: &Episode, is_accepted: bool, guard: Option<&Guard>) -> Result<()> {
        self.touch_row(rule.row)?;
        match guard.map(serde_json::to_string).transpose()? {
            Some(json) => self.run("REPLACE INTO guards VALUES (?, ?, ?)", params![rule.row, is_accepted, json]),
            None => {
                self.run("DELETE FROM guards WHERE episode = ? AND is_accepted = ?", params![rule.row, is_accepted])
            }
        }
    }

    /// The same for a decision of the user's that was made here.
    pub fn set_guard(&self, rule: &Episode, guard: Option<&Guard>) -> Result<()> {
        self.put_guard(rule, false, None)?;
        if self.guard(rule, true)?.as_ref() == guard {
            return Ok(());
        }
        self.put_guard(rule, true, guard)?;
        self.log(rule, &Change::Guarded)
    }

    /// The latest first. One whose turn is gone is left out.
    pub fn misses(&self, groups: &[Group], limit: usize) -> Result<Vec<Miss>> {
        // Every prompt asks, and the long statement takes longer to prepare than to run.
        if !self
            .value::<bool>("SELECT EXISTS (SELECT 1 FROM events INDEXED BY missed_events WHERE kind = 'missed')", [])?
        {
            return Ok(Vec::new());
        }
        // A turn lies no later than its serial says, so the search for it starts there.
        let sql = "SELECT subject, said.text,
                (SELECT text FROM passages WHERE key >= talk.row << 20 AND key < said.key AND part = 'prompt' ORDER BY key DESC)
            FROM events INDEXED BY missed_events
            CROSS JOIN episodes talk ON talk.id = substr(detail, 1, 10)
            CROSS JOIN passages said ON said.key = (
                SELECT key FROM passages WHERE key BETWEEN talk.row << 20 AND (talk.row << 20) + substr(detail, 12)
                AND serial = substr(detail, 12) + 0 ORDER BY key DESC)
            WHERE events.kind = 'missed' AND talk.group_id IN (SELECT value FROM json_each(?))
            ORDER BY events.time DESC LIMIT ?";
        self.all(sql, params![json_list(groups), limit], |row| {
            Ok(Miss { memory_id: row.get(0)?, prompt: row.get(1)?, prompt_before: row.get(2)? })
        })
    }

    pub fn count_misses(&self, since: Time) -> Result<usize> {
        self.value("SELECT count(*) FROM events WHERE kind = 'missed' AND time >= ?", [since])
    }

    /// A hash of what the model was last asked of a project, and its answer.
    pub fn suggestions(&self, project: &Group) -> Result<Option<(String, String)>> {
        let sql = "SELECT asked, answer FROM suggestions WHERE group_id = ?";
        self.first(sql, [project], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn put_suggestions(&self, project: &Group, asked: &str, answer: &str) -> Result<()> {
        self.run("REPLACE INTO suggestions VALUES (?, ?, ?)", params![project, asked, answer])
    }

    /// They are made of turns, and so must not outlive one.
    pub fn drop_suggestions(&self) -> Result<()> {
        self.run("DELETE FROM suggestions", [])
    }
}
