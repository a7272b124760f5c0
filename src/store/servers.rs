//! The servers that have been sent anything, and how the exchanges with them went.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::connection::Store;
use crate::base::time::Time;
use crate::model::Group;

/// A server with which the last exchange went wrong.
#[derive(Serialize)]
pub struct FailingServer {
    pub url: String,
    /// How many exchanges in a row did.
    pub failures: u32,
    pub tried: Time,
}

impl Store {
    pub fn servers_with_copies(&self) -> Result<Vec<String>> {
        let sql = "SELECT destination FROM deliveries WHERE sent IS NOT NULL OR uuid IS NOT NULL
                   UNION SELECT destination FROM removals";
        self.all(sql, [], |row| row.get(0))
    }

    pub fn failing_server(&self, url: &str) -> Result<Option<FailingServer>> {
        self.first("SELECT failures, tried FROM failing_servers WHERE url = ?", [url], |row| {
            Ok(FailingServer { url: url.to_owned(), failures: row.get(0)?, tried: row.get(1)? })
        })
    }

    pub fn note_failed_exchange(&self, url: &str) -> Result<()> {
        let sql = "INSERT INTO failing_servers VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE SET failures = failures + 1, tried = ?2";
        self.run(sql, params![url, Time::now()])
    }

    pub fn note_good_exchange(&self, url: &str) -> Result<()> {
        self.run("DELETE FROM failing_servers WHERE url = ?", [url])
    }

    /// Whether a group has been fetched from a server in the last so many seconds.
    pub fn was_listed_within(&self, url: &str, group: &Group, seconds: i64) -> bool {
        let sql = "SELECT time FROM listings WHERE url = ? AND group_id = ?";
        self.value::<Time>(sql, params![url, group]).is_ok_and(|time| time.is_within(seconds))
    }

    pub fn note_listed(&self, url: &str, group: &Group) -> Result<()> {
        self.run("REPLACE INTO listings VALUES (?, ?, ?)", params![url, group, Time::now()])
    }
}
