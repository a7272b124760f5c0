//! What pairing keeps track of. `pairing` gives the JSON its meaning.

use anyhow::Result;
use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Store;
use crate::base::text::named_enum;
use crate::base::time::Time;
use crate::model::{Episode, EpisodeRow, Group, Scope};

named_enum!(
    /// In the order in which they are sent, so that what is ruled out is known before any text.
    Travelling, "a kind of thing that travels" {
    Erasure = "erasure",
    Tombstone = "tombstone",
    Pause = "pause",
    Project = "project",
    Memory = "memory",
});

/// Names one thing that travels.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: Travelling,
    pub group: Option<Group>,
    pub name: String,
}

impl Subject {
    pub fn memory(id: &str) -> Self {
        Self { kind: Travelling::Memory, group: None, name: id.to_owned() }
    }

    pub fn tombstone(group: &Group, mark: &str) -> Self {
        Self { kind: Travelling::Tombstone, group: Some(group.clone()), name: mark.to_owned() }
    }

    pub fn erasure(digest: &str) -> Self {
        Self { kind: Travelling::Erasure, group: None, name: digest.to_owned() }
    }

    fn key(&self) -> (Travelling, &str, &str) {
        (self.kind, self.group.as_ref().map_or("", Group::as_str), &self.name)
    }
}

fn subject(row: &Row) -> rusqlite::Result<Subject> {
    Ok(Subject { kind: row.get(0)?, group: row.get_ref(1)?.as_str()?.parse().ok(), name: row.get(2)? })
}

fn parsed<T: DeserializeOwned>(json: Option<String>) -> Result<Option<T>> {
    Ok(json.as_deref().map(serde_json::from_str).transpose()?)
}

impl Store {
    pub fn pairing<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        parsed(self.first("SELECT state FROM pairing", [], |row| row.get(0))?)
    }

    pub fn put_pairing(&self, state: &impl Serialize) -> Result<()> {
        self.run("REPLACE INTO pairing VALUES (1, ?)", [serde_json::to_string(state)?])
    }

    /// The ledger stays, since its versions hold for the next target too.
    pub fn drop_pairing(&self) -> Result<()> {
        Ok(self.db.execute_batch("DELETE FROM pairing; DELETE FROM touched; DELETE FROM paired_files")?)
    }

    /// Whatever changes something that travels calls this.
    pub fn touch(&self, subject: &Subject) -> Result<()> {
        self.run("INSERT OR IGNORE INTO touched SELECT ?, ?, ? FROM pairing", subject.key())
    }

    pub(super) fn touch_row(&self, row: EpisodeRow) -> Result<()> {
        self.run("INSERT OR IGNORE INTO touched SELECT 'memory', '', id FROM pairing, episodes WHERE row = ?", [row])
    }

    /// Has everything looked at, and sent again.
    pub fn touch_all(&self) -> Result<()> {
        Ok(self.db.execute_batch(
            "INSERT OR IGNORE INTO touched SELECT 'memory', '', id FROM episodes;
             INSERT OR IGNORE INTO touched SELECT 'tombstone', group_id, mark FROM tombstones;
             INSERT OR IGNORE INTO touched SELECT 'erasure', '', digest FROM erasures;
             INSERT OR IGNORE INTO touched SELECT kind, group_id, name FROM ledger;
             UPDATE ledger SET is_unsent = 1;
             DELETE FROM paired_files",
        )?)
    }

    pub fn touched(&self, limit: usize) -> Result<Vec<Subject>> {
        self.all("SELECT kind, group_id, name FROM touched LIMIT ?", [limit], subject)
    }

    /// Says whether it was touched.
    pub fn untouch(&self, subject: &Subject) -> Result<bool> {
        Ok(self.changed("DELETE FROM touched WHERE (kind, group_id, name) = (?, ?, ?)", subject.key())? > 0)
    }

    pub fn has_touched_removals(&self) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM touched WHERE kind IN ('erasure', 'tombstone'))", [])
    }

    /// How many things may have changed, or wait to be sent.
    pub fn count_unexchanged(&self) -> Result<usize> {
        self.value("SELECT (SELECT count(*) FROM touched) + (SELECT count(*) FROM ledger WHERE is_unsent)", [])
    }

    pub fn ledger_entry<T: DeserializeOwned>(&self, subject: &Subject) -> Result<Option<T>> {
        let sql = "SELECT entry FROM ledger WHERE (kind, group_id, name) = (?, ?, ?)";
        parsed(self.first(sql, subject.key(), |row| row.get(0))?)
    }

    /// One that is unsent stays so until [`Self::note_sent`].
    pub fn put_ledger_entry(&self, subject: &Subject, entry: &impl Serialize, is_unsent: bool) -> Result<()> {
        let (kind, group, name) = subject.key();
        let sql = "INSERT INTO ledger VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET entry = ?4, is_unsent = is_unsent OR ?5";
        self.run(sql, params![kind, group, name, serde_json::to_string(entry)?, is_unsent])
    }

    /// Memories come in the order in which they were stored, after those that are gone.
    pub fn ledger(&self, kind: Travelling, only_unsent: bool) -> Result<Vec<Subject>> {
        let (index, condition) = if only_unsent { ("INDEXED BY unsent_entries", "AND is_unsent") } else { ("", "") };
        let sql = format!(
            "SELECT kind, group_id, name FROM ledger {index} WHERE kind = ? {condition}
             ORDER BY (SELECT row FROM episodes WHERE id = ledger.name)"
        );
        self.all(&sql, [kind], subject)
    }

    pub fn note_sent(&self) -> Result<()> {
        self.run("UPDATE ledger SET is_unsent = 0 WHERE is_unsent", [])
    }

    /// Each with whether it is suspect.
    pub fn paired_files<T: DeserializeOwned>(&self) -> Result<Vec<(String, T, bool)>> {
        let rows: Vec<(String, String, bool)> =
            self.all("SELECT * FROM paired_files", [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        rows.into_iter()
            .map(|(name, facts, is_suspect)| Ok((name, serde_json::from_str(&facts)?, is_suspect)))
            .collect()
    }

    pub fn put_paired_file(&self, name: &str, facts: &impl Serialize, is_suspect: bool) -> Result<()> {
        let sql = "INSERT INTO paired_files VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET facts = ?2, is_suspect = is_suspect OR ?3";
        self.run(sql, params![name, serde_json::to_string(facts)?, is_suspect])
    }

    pub fn drop_paired_file(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM paired_files WHERE name = ?", [name])
    }

    pub fn paired_name(&self, theirs: &str) -> Result<Option<String>> {
        self.first("SELECT ours FROM paired_names WHERE theirs = ?", [theirs], |row| row.get(0))
    }

    pub fn is_paired_name(&self, ours: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM paired_names WHERE ours = ?)", [ours])
    }

    pub fn note_group_erased(&self, group: &Group, at: Time) -> Result<()> {
        self.run(
            "INSERT INTO erased_groups VALUES (?1, ?2) ON CONFLICT DO UPDATE SET time = max(time, ?2)",
            params![group, at],
        )
    }

    pub fn erased_groups(&self) -> Result<Vec<Group>> {
        self.all("SELECT group_id FROM erased_groups", [], |row| row.get(0))
    }

    pub fn time_erased(&self, group: &Group) -> Result<Option<Time>> {
        self.first("SELECT time FROM erased_groups WHERE group_id = ?", [group], |row| row.get(0))
    }

    /// A section of a file with this very name and text, which was read as part of another collection.
    pub fn section_like(&self, group: &Group, name: &str, hash: &str, collection: &str) -> Result<Option<Episode>> {
        let condition =
            "hash = ? AND collection != ? AND +group_id = ? AND name = ? AND id NOT IN (SELECT ours FROM paired_names)";
        Ok(self.episodes_where(&Scope::All, condition, params![hash, collection, group, name])?.pop())
    }

    /// The ids that a memory has on other machines.
    pub fn other_names(&self, id: &str) -> Result<Vec<String>> {
        self.all("SELECT theirs FROM paired_names WHERE ours = ? ORDER BY theirs", [id], |row| row.get(0))
    }

    pub fn put_paired_name(&self, theirs: &str, ours: &str) -> Result<()> {
        self.run("REPLACE INTO paired_names VALUES (?, ?)", [theirs, ours])
    }

    pub fn await_source(&self, source: &str, memory: &Episode, serial: u32) -> Result<()> {
        self.run("INSERT OR IGNORE INTO awaited_sources VALUES (?, ?, ?)", params![source, memory.row, serial])
    }

    /// The id of the source that a quote still waits for.
    pub fn awaited_source(&self, memory: &Episode, serial: u32) -> Result<Option<String>> {
        let sql = "SELECT source FROM awaited_sources WHERE memory = ? AND serial = ?";
        self.first(sql, params![memory.row, serial], |row| row.get(0))
    }

    /// The memories that have waited for this source, each with the serial that it quotes.
    pub fn take_awaiting(&self, source: &str) -> Result<Vec<(EpisodeRow, u32)>> {
        let sql = "DELETE FROM awaited_sources WHERE source = ? RETURNING memory, serial";
        self.all(sql, [source], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Those that were said to replace another.
    pub fn corrections(&self) -> Result<Vec<Episode>> {
        self.episodes_where(&Scope::All, "lineage IS NOT NULL AND replaces != ''", [])
    }

    /// Whether the last thing that happened to the episode with this id is that it was forgotten or erased.
    pub fn was_removed_for_good(&self, id: &str) -> Result<bool> {
        let sql = "SELECT kind IN ('forgotten', 'erased') FROM events WHERE subject = ? ORDER BY number DESC";
        Ok(self.first(sql, [id], |row| row.get(0))?.unwrap_or(false))
    }
}
