//! The append-only log of changes.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::connection::{self, Store};
use crate::base::time::Time;
use crate::model::{Episode, Group, Scope};

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub number: i64,
    pub time: Time,
    pub kind: String,
    pub group_id: Group,
    /// The id of what changed.
    pub subject: String,
    pub detail: String,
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
    /// `detail` may hold ids and pbg's own words, never stored text: events cannot be erased.
    pub fn log(&self, kind: &str, episode: &Episode, detail: &str) -> Result<()> {
        let sql = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)";
        self.run(sql, params![Time::now(), kind, episode.group, episode.id, detail])
    }

    /// Appends an event from another store, unless this one has `nth` such events already.
    pub fn replay_event(&self, event: &Event, nth: usize) -> Result<()> {
        let sql = "INSERT INTO events SELECT NULL, ?1, ?2, ?3, ?4, ?5
                   WHERE ?6 > (SELECT count(*) FROM events WHERE subject = ?4 AND (time, +kind, group_id, detail) = (?1, ?2, ?3, ?5))";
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

    /// The pairs of ids that upkeep has found to be at odds.
    pub fn flagged(&self) -> Result<Vec<(String, String)>> {
        self.all("SELECT subject, detail FROM events WHERE kind = 'flagged'", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn events_of(&self, episode: &Episode) -> Result<Vec<Event>> {
        self.all("SELECT * FROM events WHERE subject = ? ORDER BY number", [&episode.id], read)
    }
}
