//! Finding one's way among the turns of a conversation: by part, by branch and by repeated sentences.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use super::passages::{SELECT, read};
use crate::model::{ASSISTANT, Episode, EpisodeRow, Part, Passage, Role};

/// The passages of the episode whose first key is `?1`.
const WITHIN: &str = "key BETWEEN ?1 AND ?1 + 0xfffff";

/// No exchange is followed for more passages than this.
const LONGEST_EXCHANGE: u32 = 200;

impl Store {
    /// Up to `limit` turns on a branch: the first ones, or with `from_end` the last one first.
    pub fn turns_on(
        &self,
        conversation: &Episode,
        branch: Option<&str>,
        limit: usize,
        from_end: bool,
    ) -> Result<Vec<Passage>> {
        let order = if from_end { "DESC" } else { "ASC" };
        let sql =
            format!("{SELECT} WHERE {WITHIN} AND branch IS ?2 AND part IS NOT 'rewound' ORDER BY key {order} LIMIT ?3");
        self.all(&sql, params![conversation.passage_key(0), branch, limit], read)
    }

    /// The first few passages of one part.
    pub fn first_of_part(&self, conversation: &Episode, part: Part, limit: usize) -> Result<Vec<Passage>> {
        let sql = format!("{SELECT} WHERE {WITHIN} AND part = ?2 ORDER BY key LIMIT ?3");
        self.all(&sql, params![conversation.passage_key(0), part, limit], read)
    }

    /// The last passage of one part that lies before `position`.
    pub fn last_of_part(&self, conversation: &Episode, part: Part, position: u32) -> Result<Option<Passage>> {
        let sql = format!("{SELECT} WHERE key >= ?1 AND key < ?1 + ?3 AND part = ?2 ORDER BY key DESC LIMIT 1");
        self.first(&sql, params![conversation.passage_key(0), part, position], read)
    }

    /// The first passage of one part that lies after `position`.
    pub fn next_of_part(&self, conversation: &Episode, part: Part, position: u32) -> Result<Option<Passage>> {
        let sql = format!("{SELECT} WHERE key > ?1 + ?3 AND key <= ?1 + 0xfffff AND part = ?2 ORDER BY key LIMIT 1");
        self.first(&sql, params![conversation.passage_key(0), part, position], read)
    }

    /// The agent's passages that answer the one with this serial.
    pub fn replies_to(&self, conversation: &Episode, serial: u32) -> Result<Vec<Passage>> {
        let from = self.passage_numbered(conversation, serial)?;
        let mut replies = from.map_or(Ok(Vec::new()), |from| self.exchange_from(conversation, from.position))?;
        replies.retain(|passage| passage.speaker.as_deref() == Some(ASSISTANT));
        Ok(replies)
    }

    /// What follows the passage at `position`, until the user speaks again after the agent.
    pub fn exchange_from(&self, conversation: &Episode, position: u32) -> Result<Vec<Passage>> {
        let mut statement =
            self.db.prepare_cached(&format!("{SELECT} WHERE key > ?1 AND key <= ?1 + ?2 ORDER BY key"))?;
        let reach = LONGEST_EXCHANGE.min(0xfffff - position);
        let mut exchange = Vec::new();
        for passage in statement.query_map(params![conversation.passage_key(position), reach], read)? {
            let passage = passage?;
            if passage.part() != Part::Prompt {
                exchange.push(passage);
            } else if !exchange.is_empty() {
                break;
            }
        }
        Ok(exchange)
    }

    /// Saves a passage's part, branch and record, none of which the keyword index holds.
    pub fn annotate_passage(&self, episode: &Episode, passage: &Passage) -> Result<()> {
        self.touch_row(episode.row)?;
        let sql = "UPDATE passages SET part = ?, branch = ?, record = ? WHERE key = ?";
        self.run(sql, params![passage.part, passage.branch, passage.record, episode.passage_key(passage.position)])?;
        self.note_branch(episode, passage)
    }

    /// Notes the branch that a reply was given on.
    pub fn note_branch(&self, conversation: &Episode, turn: &Passage) -> Result<()> {
        if turn.part() != Part::Reply || conversation.role != Role::Conversation {
            return Ok(());
        }
        let sql = "INSERT INTO branches VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET time = max(time, ?3)";
        self.run(sql, params![conversation.row, turn.branch.as_deref().unwrap_or(""), turn.time])
    }

    pub fn drop_branches(&self, conversation: &Episode) -> Result<()> {
        self.run("DELETE FROM branches WHERE episode = ?", [conversation.row])
    }

    /// Notes that a conversation's prompt held a sentence, unless `most` others already have.
    pub fn note_refrain(&self, mark: i64, conversation: &Episode, most: usize) -> Result<()> {
        // As one statement, which reads the table that it writes, this would take twice as long.
        if self.value::<usize>("SELECT count(*) FROM refrains WHERE mark = ?", [mark])? >= most {
            return Ok(());
        }
        self.run("INSERT OR IGNORE INTO refrains VALUES (?, ?)", params![mark, conversation.row])
    }

    /// The rows of the conversations that are noted for a sentence.
    pub fn holders_of_refrain(&self, mark: i64) -> Result<Vec<EpisodeRow>> {
        self.all("SELECT episode FROM refrains WHERE mark = ?", [mark], |row| row.get(0))
    }
}
