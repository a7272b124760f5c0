//! An episode's text: its passages, and its body where they do not add up to it.

use anyhow::Result;
use rusqlite::{Row, params};
use sha2::{Digest, Sha256};

use super::connection::{self, Store};
use crate::base::text;
use crate::model::{Episode, EpisodeRow, Part, Passage, Scope, join, lines_of};

pub const SELECT: &str = "SELECT key & 0xfffff, serial, speaker, time, link, text, part, branch, record FROM passages";

pub fn read(row: &Row) -> rusqlite::Result<Passage> {
    let (position, serial, speaker) = (row.get(0)?, row.get(1)?, row.get(2)?);
    Ok(Passage {
        position,
        serial,
        speaker,
        time: row.get(3)?,
        link: row.get(4)?,
        text: row.get(5)?,
        part: row.get(6)?,
        branch: row.get(7)?,
        record: row.get(8)?,
    })
}

impl Store {
    pub fn passages(&self, episode: &Episode) -> Result<Vec<Passage>> {
        self.all(&format!("{SELECT} WHERE key BETWEEN ?1 AND ?1 + 0xfffff"), [episode.passage_key(0)], read)
    }

    /// Up to `limit` passages from the end, the last one first.
    pub fn last_passages(&self, episode: &Episode, limit: usize) -> Result<Vec<Passage>> {
        let sql = format!("{SELECT} WHERE key BETWEEN ?1 AND ?1 + 0xfffff ORDER BY key DESC LIMIT ?2");
        self.all(&sql, params![episode.passage_key(0), limit], read)
    }

    pub fn passage_at(&self, episode: &Episode, position: u32) -> Result<Option<Passage>> {
        self.first(&format!("{SELECT} WHERE key = ?"), [episode.passage_key(position)], read)
    }

    pub fn passage_numbered(&self, episode: &Episode, serial: u32) -> Result<Option<Passage>> {
        let sql = format!("{SELECT} WHERE key BETWEEN ?1 AND ?1 + 0xfffff AND serial = ?2");
        self.first(&sql, params![episode.passage_key(0), serial], read)
    }

    /// Stores a passage and queues it for embedding: memories first, narration last, new before old.
    pub fn insert_passage(&self, episode: &Episode, passage: &Passage) -> Result<()> {
        let Passage { position, serial, speaker, time, link, text, part, branch, record } = passage;
        let key = episode.passage_key(*position);
        self.run(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![key, serial, speaker, time, link, text, part, branch, record],
        )?;
        let distilled = episode.role.is_statement();
        let urgency = if *part == Some(Part::Work) { -1 } else { i64::from(distilled) };
        self.run("INSERT INTO unembedded VALUES (?, ?)", params![key, time.0 + (urgency << 40)])
    }

    pub fn delete_passage(&self, episode: &Episode, passage: &Passage) -> Result<()> {
        self.run("DELETE FROM passages WHERE key = ?", [episode.passage_key(passage.position)])
    }

    /// The episode's row and the serial of each turn of a conversation that holds `text`.
    pub fn turns_holding(&self, scope: &Scope, text: &str) -> Result<Vec<(EpisodeRow, u32)>> {
        let sql = "SELECT row, serial FROM episodes CROSS JOIN passages p ON p.key BETWEEN row << 20 AND (row << 20) + 0xfffff
                   WHERE group_id IN (SELECT value FROM json_each(?)) AND role = 'conversation' AND instr(text, ?)";
        self.all(sql, params![connection::json_list(&self.groups(scope)?), text], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The speakers that are written `Name (address)`.
    pub fn speakers_with_addresses(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT speaker FROM passages WHERE speaker GLOB '* (*@*)'", [], |row| row.get(0))
    }

    pub fn body(&self, episode: &Episode) -> Result<String> {
        match self.own_body(episode)? {
            Some(body) => Ok(body),
            None => Ok(join(episode.kind, &self.passages(episode)?)),
        }
    }

    /// The SHA-256 of what a conversation's turns add up to, without holding them all.
    pub fn hash_of_turns(&self, conversation: &Episode) -> Result<String> {
        let mut statement =
            self.db.prepare_cached("SELECT speaker, text FROM passages WHERE key BETWEEN ?1 AND ?1 + 0xfffff")?;
        let (mut rows, mut hasher, mut separator) =
            (statement.query([conversation.passage_key(0)])?, Sha256::new(), "");
        while let Some(row) = rows.next()? {
            let (speaker, text) = (row.get_ref(0)?.as_str_or_null()?, row.get_ref(1)?.as_str()?);
            hasher.update(std::mem::replace(&mut separator, "\n"));
            hasher.update(speaker.map_or_else(|| text.to_owned(), |speaker| lines_of(speaker, text)));
        }
        Ok(text::hex(&hasher.finalize()))
    }

    /// `None` if joining its passages gives its body.
    pub fn own_body(&self, episode: &Episode) -> Result<Option<String>> {
        self.first("SELECT body FROM bodies WHERE episode = ?", [episode.row], |row| row.get(0))
    }

    pub fn put_body(&self, episode: &Episode, body: Option<&str>) -> Result<()> {
        match body {
            Some(body) => self.run("REPLACE INTO bodies VALUES (?, ?)", params![episode.row, body]),
            None => self.run("DELETE FROM bodies WHERE episode = ?", [episode.row]),
        }
    }
}
