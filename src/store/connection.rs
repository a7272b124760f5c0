//! The open store, and the helpers that every query goes through.

use std::cell::RefCell;

use anyhow::Result;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::pending;
use crate::model::Fence;
use crate::model::{Group, Scope};

pub struct Store {
    pub db: Connection,
    /// Index changes of the open transaction, merged into their blocks just before it commits.
    pub pending: RefCell<pending::Pending>,
    pub(super) veil: RefCell<Option<Vec<Group>>>,
    pub(super) fence: RefCell<Fence>,
    /// A dry run has opened it, so a checkout that is seen for the first time claims no id.
    pub is_dry: bool,
}

impl Store {
    pub fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.changed(sql, params).map(drop)
    }

    pub fn changed(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    pub fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    /// The groups of `scope` that hold anything.
    pub fn groups(&self, scope: &Scope) -> Result<Vec<Group>> {
        let stored = match scope {
            Scope::Only(groups) if groups.len() == 1 => {
                self.all("SELECT name FROM groups WHERE name = ? AND episodes > 0", [&groups[0]], |row| row.get(0))?
            }
            _ => self.all("SELECT name FROM groups WHERE episodes > 0", [], |row| row.get(0))?,
        };
        Ok(stored.into_iter().filter(|group| scope.allows(group) && self.shows_group(group)).collect())
    }
}

/// A list as one parameter, for `IN (SELECT value FROM json_each(?))`.
pub(super) fn json_list(items: &[impl serde::Serialize]) -> String {
    serde_json::to_string(items).unwrap_or_default()
}
