//! How far each conversation has been captured, and when capture was paused.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::connection::Store;
use crate::base::time::{Moment, Time};
use crate::model::{Change, Episode, Group, Role, Scope};

#[derive(Serialize, Deserialize, PartialEq)]
pub struct Conversation {
    pub session: String,
    #[serde(rename = "group_id")]
    pub group: Group,
    pub offset: u64,
    pub tail: String,
    pub distilled: u32,
    pub prompts: usize,
    pub last_turn: Time,
    /// The turns up to this serial were imported, and no distiller has read them.
    #[serde(skip)]
    pub history: u32,
}

/// A stretch of time in which nothing is captured.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pause {
    /// `None` is everywhere.
    #[serde(rename = "group_id")]
    pub group: Option<Group>,
    pub began: Moment,
    pub ended: Option<Moment>,
}

impl Store {
    pub fn conversation(&self, session: &str) -> Result<Option<Conversation>> {
        let sql = "SELECT group_id, offset, tail, distilled, prompts, last_turn, history FROM conversations \
            WHERE session = ?";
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
                history: row.get(6)?,
            })
        })
    }

    /// Whether an episode is a conversation, a handoff, a fix, or distilled from a conversation that is stored here.
    pub fn is_talk(&self, episode: &Episode) -> Result<bool> {
        match episode.session.as_ref().filter(|_| episode.is_distilled() && !episode.retells()) {
            Some(session) => self.value("SELECT EXISTS (SELECT 1 FROM conversations WHERE session = ?)", [session]),
            None => Ok(episode.role == Role::Conversation || episode.retells()),
        }
    }

    pub fn conversations(&self, scope: &Scope) -> Result<Vec<Conversation>> {
        let sessions: Vec<String> = self.all("SELECT session FROM conversations", [], |row| row.get(0))?;
        let all =
            sessions.iter().filter_map(|session| self.conversation(session).transpose()).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|conversation| scope.allows(&conversation.group)).collect())
    }

    /// The marks of the transcript records that each session has taken, written out.
    pub fn record_marks(&self) -> Result<HashMap<Option<String>, Vec<String>>> {
        let read =
            |row: &rusqlite::Row| Ok((row.get(0)?, row.get::<_, String>(1)?.split(',').map(String::from).collect()));
        Ok(self
            .all("SELECT session, group_concat(mark ORDER BY mark) FROM records GROUP BY session", [], read)?
            .into_iter()
            .collect())
    }

    /// The marks of the records that were said during a pause.
    pub fn records_left_out(&self) -> Result<Vec<i64>> {
        self.all("SELECT mark FROM records WHERE session IS NULL", [], |row| row.get(0))
    }

    /// Adds a pause from another store.
    pub fn add_pause(&self, pause: &Pause) -> Result<()> {
        let sql = "INSERT INTO pauses SELECT ?1, ?2, ?3 WHERE NOT EXISTS (SELECT 1 FROM pauses \
            WHERE group_id IS ?1 AND began = ?2)";
        self.run(sql, params![pause.group, pause.began, pause.ended])
    }

    /// The same, but it overrules what is known of that pause's end.
    pub fn put_pause(&self, pause: &Pause) -> Result<()> {
        self.run("DELETE FROM pauses WHERE group_id IS ? AND began = ?", params![pause.group, pause.began])?;
        self.add_pause(pause)
    }

    pub fn put_conversation(&self, conversation: &Conversation) -> Result<()> {
        if self.conversation(&conversation.session)?.as_ref() == Some(conversation) {
            return Ok(());
        }
        let Conversation { session, group, offset, tail, distilled, prompts, last_turn, history } = conversation;
        let sql = "INSERT OR IGNORE INTO touched SELECT 'memory', '', id FROM pairing, episodes WHERE session = ? AND role = 'conversation'";
        self.run(sql, [session])?;
        let sql = "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, params![session, group, offset, tail, distilled, prompts, last_turn, history])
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

    /// Notes the records that a conversation's turns began in as taken.
    pub fn take_records_of(&self, conversation: &Episode, session: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO records SELECT record, ?2 FROM passages WHERE key BETWEEN ?1 AND ?1 + 0xfffff AND record NOT NULL";
        self.run(sql, params![conversation.passage_key(0), session])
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

    pub fn begin_pause(&self, group: Option<&Group>, now: Moment) -> Result<()> {
        let sql = "INSERT INTO pauses SELECT ?1, ?2, NULL WHERE NOT EXISTS
                   (SELECT 1 FROM pauses WHERE group_id IS ?1 AND ended IS NULL)";
        if self.changed(sql, params![group, now])? > 0 {
            self.log_of_project(group.unwrap_or(&Group::fleet()), &Change::Paused)?;
        }
        Ok(())
    }

    /// A project that gets another id stays paused, or left out, under that.
    pub fn copy_pauses(&self, from: &Group, to: &Group) -> Result<()> {
        if self.is_left_out(from)? {
            self.set_left_out(to, true)?;
        }
        self.run("INSERT INTO pauses SELECT ?2, began, ended FROM pauses WHERE group_id = ?1 AND ?1 != ?2", [from, to])
    }

    /// Ends one project's pause, or with `None` every pause.
    pub fn end_pause(&self, group: Option<&Group>, now: Moment) -> Result<()> {
        let sql = "UPDATE pauses SET ended = max(?2, began) WHERE ended IS NULL AND (?1 IS NULL OR group_id = ?1)";
        if self.changed(sql, params![group, now])? > 0 {
            self.log_of_project(group.unwrap_or(&Group::fleet()), &Change::Resumed)?;
        }
        Ok(())
    }
}
