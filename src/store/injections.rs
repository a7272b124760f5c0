//! What hooks have told each conversation.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::connection::{Store, json_list};
use crate::base::time::{Moment, Time};
use crate::model::Occasion;

#[derive(Serialize, Deserialize)]
pub struct Injection {
    pub session: String,
    pub moment: Moment,
    pub hook: String,
    pub ids: Vec<String>,
    pub characters: usize,
    #[serde(default)]
    pub occasion: Occasion,
}

fn injection(row: &rusqlite::Row) -> rusqlite::Result<Injection> {
    let ids = serde_json::from_str(&row.get::<_, String>(3)?).unwrap_or_default();
    let occasion =
        row.get::<_, Option<String>>(5)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    Ok(Injection {
        occasion,
        session: row.get(0)?,
        moment: row.get(1)?,
        hook: row.get(2)?,
        ids,
        characters: row.get(4)?,
    })
}

impl Store {
    /// Records an injection once, and says whether it was new.
    pub fn keep_injection(&self, injection: &Injection) -> Result<bool> {
        let Injection { session, moment, hook, ids, characters, occasion } = injection;
        let sql = "INSERT OR IGNORE INTO injections VALUES (?, ?, ?, ?, ?, ?)";
        Ok(self.changed(
            sql,
            params![session, moment, hook, json_list(ids), characters, serde_json::to_string(occasion)?],
        )? > 0)
    }

    /// Records an injection once, and marks its memories as used.
    pub fn add_injection(&self, injection: &Injection) -> Result<()> {
        if self.keep_injection(injection)? {
            let sql = "UPDATE episodes SET used = max(coalesce(used, 0), ?) WHERE id IN (SELECT substr(value, 1, 10) \
                FROM json_each(?))";
            self.run(sql, params![injection.moment.time(), json_list(&injection.ids)])?;
        }
        Ok(())
    }

    /// The latest first; with `episode_id`, only those that held it.
    pub fn injections(&self, episode_id: Option<&str>, limit: usize) -> Result<Vec<Injection>> {
        let sql = "SELECT * FROM injections WHERE ?1 IS NULL OR instr(ids, '\"' || ?1) ORDER BY moment DESC LIMIT ?2";
        self.all(sql, params![episode_id, limit], injection)
    }

    /// Oldest first.
    pub fn injections_in(&self, session: &str) -> Result<Vec<Injection>> {
        self.all("SELECT * FROM injections WHERE session = ? ORDER BY moment", [session], injection)
    }

    /// The sessions that were told anything, the one told last first.
    pub fn sessions_told(&self) -> Result<Vec<String>> {
        self.all("SELECT session FROM injections GROUP BY session ORDER BY max(moment) DESC", [], |row| row.get(0))
    }

    /// How often the hooks have said each episode, or a passage of it.
    pub fn times_said(&self) -> Result<HashMap<String, usize>> {
        let sql = "SELECT substr(value, 1, 10), count(*) FROM injections, json_each(ids) \
            WHERE hook != 'recall tool' GROUP BY 1";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// How often the guard of each rule has stepped in.
    pub fn times_fired(&self) -> Result<HashMap<String, usize>> {
        let sql = "SELECT value, count(*) FROM injections, json_each(ids) WHERE hook = 'guard' GROUP BY 1";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// The ids of the memories and turns that are marked unhelpful.
    pub fn unhelpful(&self) -> Result<HashSet<String>> {
        let sql =
            "SELECT detail, kind = 'unhelpful' FROM events WHERE kind IN ('unhelpful', 'helpful') ORDER BY number";
        let verdicts: HashMap<String, bool> =
            self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect();
        Ok(verdicts.into_iter().filter_map(|(id, is_unhelpful)| is_unhelpful.then_some(id)).collect())
    }

    /// How many conversations the hooks have told anything since `time`, and how many characters in all.
    pub fn told_since(&self, time: Time) -> Result<(usize, usize)> {
        let sql = "SELECT count(DISTINCT session), coalesce(sum(characters), 0) FROM injections
                   WHERE moment >= ? * 1000 AND hook != 'recall tool'";
        Ok(self.first(sql, [time], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default())
    }

    pub fn drop_injections_before(&self, time: Time) -> Result<()> {
        self.run("DELETE FROM injections WHERE moment < ? * 1000", [time])
    }
}
