//! What the user has decided of each project: its client, whose group it then reads, and whether it is left out.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::time::Time;
use crate::model::{Change, Group, Scope};

impl Store {
    pub fn client_of(&self, project: &Group) -> Result<Option<Group>> {
        self.first("SELECT client FROM projects WHERE group_id = ? AND client NOT NULL", [project], |row| row.get(0))
    }

    /// Each project that has a client, with that client.
    pub fn clients(&self) -> Result<Vec<(Group, Group)>> {
        self.all("SELECT group_id, client FROM projects WHERE client NOT NULL", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    pub fn client_groups(&self) -> Result<Vec<Group>> {
        Ok(self.clients()?.into_iter().map(|(_, client)| client).collect())
    }

    pub fn set_client(&self, project: &Group, client: Option<&Group>) -> Result<()> {
        let sql = "INSERT INTO projects (group_id, client) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET client = ?2";
        self.run(sql, params![project, client])
    }

    /// The projects of which no conversation is kept.
    pub fn left_out(&self) -> Result<Vec<Group>> {
        self.all("SELECT group_id FROM projects WHERE is_left_out", [], |row| row.get(0))
    }

    pub fn is_left_out(&self, project: &Group) -> Result<bool> {
        Ok(self.left_out()?.contains(project))
    }

    pub fn set_left_out(&self, project: &Group, is_left_out: bool) -> Result<()> {
        if self.is_left_out(project)? == is_left_out {
            return Ok(());
        }
        self.put_left_out(project, is_left_out)?;
        self.log_of_project(project, if is_left_out { &Change::LeftOut } else { &Change::TakenIn })
    }

    /// The same for a decision that was made, and logged, in another store.
    pub fn put_left_out(&self, project: &Group, is_left_out: bool) -> Result<()> {
        let sql =
            "INSERT INTO projects (group_id, is_left_out) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET is_left_out = ?2";
        self.run(sql, params![project, is_left_out])
    }

    /// Whether the user has said that it is part of no other project.
    pub fn is_kept_apart(&self, project: &Group) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM projects WHERE group_id = ? AND is_kept_apart)", [project])
    }

    pub fn keep_apart(&self, project: &Group) -> Result<()> {
        let sql =
            "INSERT INTO projects (group_id, is_kept_apart) VALUES (?, 1) ON CONFLICT DO UPDATE SET is_kept_apart = 1";
        self.run(sql, [project])
    }

    pub fn last_tidied(&self, project: &Group) -> Result<Option<Time>> {
        self.first("SELECT tidied FROM projects WHERE group_id = ? AND tidied NOT NULL", [project], |row| row.get(0))
    }

    pub fn note_tidied(&self, project: &Group) -> Result<()> {
        let sql = "INSERT INTO projects (group_id, tidied) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET tidied = ?2";
        self.run(sql, params![project, Time::now()])
    }

    /// The groups that a project reads: itself, `fleet`, the pins and its client's.
    pub fn read_by(&self, project: &Group) -> Result<Vec<Group>> {
        Ok([project.clone(), Group::fleet(), Group::pins()].into_iter().chain(self.client_of(project)?).collect())
    }

    pub fn scope_of(&self, project: &Group) -> Result<Scope> {
        self.read_by(project).map(Scope::Only)
    }
}
