//! The append-only log of changes.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::connection::{self, Store};
use crate::base::time::Time;
use crate::model::{Change, Episode, Group, Scope};

/// A [`Change`] with its time and subject, in the words in which it is stored, exported and shown.
#[derive(Serialize, Deserialize)]
pub struct Event {
    pub number: i64,
    pub time: Time,
    pub kind: String,
    pub group_id: Group,
    /// The id of what changed. It is empty if that is the whole group.
    pub subject: String,
    pub detail: String,
}

impl Event {
    pub fn change(&self) -> Option<Change> {
        Change::from_words(&self.kind, &self.detail)
    }
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Event> {
    let (number, time, kind, group_id) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
    Ok(Event { number, time, kind, group_id, subject: row.get(4)?, detail: row.get(5)? })
}

/// A scope's groups as a parameter, which is NULL for all. A group keeps its events when it is empty.
fn named(scope: &Scope) -> Option<String> {
    match scope {
        Scope::All => None,
        Scope::Only(groups) => Some(connection::json_list(groups)),
    }
}

impl Store {
    pub fn log(&self, episode: &Episode, change: &Change) -> Result<()> {
        self.touch_row(episode.row)?;
        self.append(&episode.group, &episode.id, change)
    }

    pub fn log_of_project(&self, project: &Group, change: &Change) -> Result<()> {
        self.append(project, "", change)
    }

    fn append(&self, group: &Group, subject: &str, change: &Change) -> Result<()> {
        let (kind, detail) = change.words();
        self.run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", params![Time::now(), kind, group, subject, detail])
    }

    /// Appends an event from another store, unless this one has `nth` such events already.
    pub fn replay_event(&self, event: &Event, nth: usize) -> Result<()> {
        let sql = "INSERT INTO events SELECT NULL, ?1, ?2, ?3, ?4, ?5
                   WHERE ?6 > (SELECT count(*) FROM events WHERE subject = ?4 AND (time, +kind, detail) = (?1, ?2, ?5)
                   AND (?4 != '' OR group_id = ?3))";
        self.run(sql, params![event.time, event.kind, event.group_id, event.subject, event.detail, nth])
    }

    pub fn last_event(&self) -> Result<i64> {
        self.value("SELECT coalesce(max(number), 0) FROM events", [])
    }

    /// Up to `limit` events after the one numbered `after`, oldest first.
    pub fn events(&self, scope: &Scope, after: i64, limit: usize) -> Result<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE number > ?1
                   AND (?2 IS NULL OR group_id IN (SELECT value FROM json_each(?2))) ORDER BY number LIMIT ?3";
        self.all(sql, params![after, named(scope), limit], read)
    }

    /// The last `limit` events, oldest first.
    pub fn latest_events(&self, scope: &Scope, limit: usize) -> Result<Vec<Event>> {
        let sql =
            "SELECT * FROM (SELECT * FROM events WHERE ?1 IS NULL OR group_id IN (SELECT value FROM json_each(?1))
                   ORDER BY number DESC LIMIT ?2) ORDER BY number";
        self.all(sql, params![named(scope), i64::try_from(limit).unwrap_or(-1)], read)
    }

    /// The pairs of ids that seem to be at odds, unless the user has said that both hold.
    pub fn flagged(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT subject, detail FROM events WHERE kind = 'flagged'
                   EXCEPT SELECT subject, detail FROM events WHERE kind = 'reconciled'
                   EXCEPT SELECT detail, subject FROM events WHERE kind = 'reconciled'";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The ids of the notes that an upgrade has made preferences.
    pub fn categorised(&self) -> Result<Vec<String>> {
        self.all("SELECT subject FROM events WHERE kind = 'categorised' ORDER BY number", [], |row| row.get(0))
    }

    /// The ids of the notes that a model has put away, each with that of the note which it went by.
    pub fn tidied_since(&self, project: &Group, time: Time) -> Result<Vec<(String, String)>> {
        let sql = "SELECT subject, detail FROM events WHERE kind = 'tidied' AND group_id = ? AND time >= ?";
        self.all(sql, params![project, time], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The groups that an episode has been moved out of, in order.
    pub fn groups_left(&self, episode: &Episode) -> Result<Vec<Group>> {
        let left = |change| if let Change::Moved { from } = change { Some(from) } else { None };
        Ok(self.changes_of(episode)?.into_iter().filter_map(left).collect())
    }

    /// What has happened to an episode, oldest first.
    pub fn changes_of(&self, episode: &Episode) -> Result<Vec<Change>> {
        Ok(self.events_of(episode)?.iter().filter_map(Event::change).collect())
    }

    pub fn events_of(&self, episode: &Episode) -> Result<Vec<Event>> {
        self.all("SELECT * FROM events WHERE subject = ? ORDER BY number", [&episode.id], read)
    }
}
