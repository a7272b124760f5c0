//! How far each conversation has been captured, and when capture was paused.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::scope::Group;
use crate::time::Time;

pub struct Conversation {
    pub session: String,
    pub group: Group,
    pub offset: u64,
    pub tail: String,
    pub distilled: u32,
    pub prompts: usize,
    pub last_turn: Time,
}

/// A stretch of time, in milliseconds, in which nothing is captured.
pub struct Pause {
    /// `None` is everywhere.
    pub group: Option<Group>,
    pub began: i64,
    pub ended: Option<i64>,
}

impl Store {
    pub fn conversation(&self, session: &str) -> Result<Option<Conversation>> {
        let sql = "SELECT group_id, offset, tail, distilled, prompts, last_turn FROM conversations WHERE session = ?";
        self.first(sql, [session], |row| {
            let (session, group, offset, tail) = (session.to_owned(), row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(Conversation {
                session,
                group,
                offset,
                tail,
                distilled: row.get(3)?,
                prompts: row.get(4)?,
                last_turn: row.get(5)?,
            })
        })
    }

    pub fn put_conversation(&self, conversation: &Conversation) -> Result<()> {
        let Conversation { session, group, offset, tail, distilled, prompts, last_turn } = conversation;
        let sql = "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, params![session, group, offset, tail, distilled, prompts, last_turn])
    }

    /// The sessions of a project, the one with the latest turn first.
    pub fn latest_sessions(&self, group: &Group, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT session FROM conversations WHERE group_id = ? ORDER BY last_turn DESC LIMIT ?";
        self.all(sql, params![group, limit], |row| row.get(0))
    }

    /// Notes a transcript record as taken, and says whether it was new. One taken by no session
    /// is left out for good.
    pub fn take_record(&self, mark: i64, session: Option<&str>) -> Result<bool> {
        Ok(self.changed("INSERT OR IGNORE INTO records VALUES (?, ?)", params![mark, session])? > 0)
    }

    /// Lets a conversation be read again from its start.
    pub fn release_conversation(&self, session: &str) -> Result<()> {
        self.run("DELETE FROM records WHERE session = ?", [session])?;
        self.run("DELETE FROM conversations WHERE session = ?", [session])
    }

    pub fn pauses(&self) -> Result<Vec<Pause>> {
        let read = |row: &rusqlite::Row| Ok(Pause { group: row.get(0)?, began: row.get(1)?, ended: row.get(2)? });
        self.all("SELECT group_id, began, ended FROM pauses", [], read)
    }

    pub fn begin_pause(&self, group: Option<&Group>, now: i64) -> Result<()> {
        let sql = "INSERT INTO pauses SELECT ?1, ?2, NULL WHERE NOT EXISTS
                   (SELECT 1 FROM pauses WHERE group_id IS ?1 AND ended IS NULL)";
        self.run(sql, params![group, now])
    }

    /// Ends one project's pause, or with `None` every pause.
    pub fn end_pause(&self, group: Option<&Group>, now: i64) -> Result<()> {
        let sql = "UPDATE pauses SET ended = max(?2, began) WHERE ended IS NULL AND (?1 IS NULL OR group_id = ?1)";
        self.run(sql, params![group, now])
    }
}
