//! The SQLite file that holds the memory. All SQL lives in this module.

mod blocks;
mod claims;
mod conversations;
mod copies;
mod deliveries;
mod episodes;
mod events;
mod graph;
mod injections;
mod jobs;
mod open;
mod passages;
mod snapshots;
mod supports;
mod tombstones;
mod turns;
mod vectors;

use std::cell::RefCell;

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, ToSql};

pub use blocks::Totals;
pub use conversations::{Conversation, Pause};
pub use deliveries::{Delivery, DeliveryState, Removal};
pub use episodes::{Count, Selection};
pub use events::Event;
pub use injections::Injection;
pub use jobs::{Job, Spent};
pub use open::{explain, is_damage};

use crate::memory::{Category, Channel, Kind, Part, Role, State, Trust};
use crate::scope::{Group, Scope};
use crate::time::Time;

pub struct Store {
    db: Connection,
    /// Index changes of the open transaction, merged into their blocks just before it commits.
    pending: RefCell<blocks::Pending>,
}

impl Store {
    /// Runs `work` under the write lock; all of it is committed, or none. Inside another
    /// transaction it simply joins that one.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enclose("BEGIN IMMEDIATE", work)
    }

    /// Runs `work` on one unchanging view of the store, while others may write.
    pub fn reading<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enclose("BEGIN", work)
    }

    /// Runs `work` as a transaction and then undoes it, to show what it would do.
    pub fn rehearse<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        let outcome = work();
        self.abandon();
        outcome
    }

    fn abandon(&self) {
        self.pending.take();
        let _ = self.db.execute_batch("ROLLBACK");
    }

    fn enclose<T>(&self, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.db.execute_batch(begin)?;
        let outcome = work().and_then(|value| {
            self.flush_index()?;
            self.db.execute_batch("COMMIT")?;
            Ok(value)
        });
        if outcome.is_err() {
            self.abandon();
        }
        outcome
    }

    /// A named value that pbg keeps for itself, such as a cursor.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.first("SELECT value FROM settings WHERE name = ?", [name], |row| row.get(0))
    }

    pub fn settings(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, value FROM settings WHERE substr(name, 1, length(?1)) = ?1";
        self.all(sql, [prefix], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn put_setting(&self, name: &str, value: &str) -> Result<()> {
        self.run("REPLACE INTO settings VALUES (?, ?)", [name, value])
    }

    pub fn drop_setting(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM settings WHERE name = ?", [name])
    }

    pub fn drop_settings(&self, prefix: &str) -> Result<()> {
        self.run("DELETE FROM settings WHERE substr(name, 1, length(?1)) = ?1", [prefix])
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.changed(sql, params).map(drop)
    }

    fn changed(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    /// The groups of `scope` that hold anything.
    pub fn groups(&self, scope: &Scope) -> Result<Vec<Group>> {
        let stored = self.all("SELECT name FROM groups WHERE episodes > 0", [], |row| row.get(0))?;
        Ok(stored.into_iter().filter(|group| scope.allows(group)).collect())
    }
}

/// A list as one parameter, for `IN (SELECT value FROM json_each(?))`.
fn json_list(items: &[impl serde::Serialize]) -> String {
    serde_json::to_string(items).unwrap_or_default()
}

macro_rules! stored_as_text {
    ($($type:ty),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(parameter)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error: anyhow::Error| FromSqlError::Other(error.into()))
            }
        }
    )+};
}
stored_as_text!(Category, Part, Group, Channel, Kind, Role, State, Trust, DeliveryState);

impl ToSql for Time {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(parameter)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
