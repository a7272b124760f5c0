//! Passages' vectors, their one-bit sketches, and the queue of those still to be embedded.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::model::{Episode, Group, Passage, PassageKey, Scope};

/// Sketches are kept as a list in the keyword index, under a term that no text can yield.
pub const SKETCHES: &str = " sketches";

impl Store {
    /// The keys of the most urgent passages that have no vector.
    pub fn unembedded(&self, limit: usize) -> Result<Vec<PassageKey>> {
        self.all("SELECT key FROM unembedded ORDER BY urgency DESC LIMIT ?", [limit], |row| row.get(0))
    }

    pub fn count_unembedded(&self) -> Result<usize> {
        self.value("SELECT count(*) FROM unembedded", [])
    }

    pub fn vector(&self, key: PassageKey) -> Result<Option<Vec<u8>>> {
        self.first("SELECT vector FROM vectors WHERE key = ?", [key], |row| row.get(0))
    }

    /// Stores vectors of one group's passages. Call it inside a transaction.
    pub fn put_vectors(&self, group: &Group, vectors: &[(PassageKey, Vec<u8>)]) -> Result<()> {
        for (key, vector) in vectors {
            self.run("REPLACE INTO vectors VALUES (?, ?)", params![key, vector])?;
            self.run("DELETE FROM unembedded WHERE key = ?", [key])?;
        }
        let sketches: Vec<_> = vectors.iter().map(|(key, vector)| (key.0, sketch(vector))).collect();
        let width = sketches.first().map_or(0, |(_, sketch)| sketch.len());
        self.merge(group, SKETCHES, width, sketches.iter().map(|(key, sketch)| (*key, Some(&sketch[..]))))
    }

    pub fn drop_sketch(&self, episode: &Episode, passage: &Passage) -> Result<()> {
        let key = episode.passage_key(passage.position);
        let Some(vector) = self.vector(key)? else { return Ok(()) };
        self.merge(&episode.group, SKETCHES, sketch(&vector).len(), [(key.0, None)].into_iter())
    }

    /// Calls `visit` with each embedded passage of a group, and the number of signs in which its
    /// vector differs from `vector`.
    pub fn compare_signs(&self, group: &Group, vector: &[u8], visit: impl FnMut(PassageKey, u32)) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("popcnt") {
            #[target_feature(enable = "popcnt")]
            fn quickly(store: &Store, group: &Group, own: &[u8], visit: impl FnMut(PassageKey, u32)) -> Result<()> {
                store.scan_sketches(group, own, visit)
            }
            #[allow(unsafe_code)]
            // SAFETY: the processor has that instruction.
            return unsafe { quickly(self, group, &sketch(vector), visit) };
        }
        self.scan_sketches(group, &sketch(vector), visit)
    }

    #[inline(always)]
    fn scan_sketches(&self, group: &Group, own: &[u8], mut visit: impl FnMut(PassageKey, u32)) -> Result<()> {
        self.scan(
            group,
            SKETCHES,
            own.len(),
            #[inline(always)]
            |key, other| {
                let mut distance = 0;
                for (a, b) in own.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0) {
                    distance += (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)).count_ones();
                }
                visit(PassageKey(key), distance);
            },
        )
    }

    /// Drops every vector and queues every passage again.
    pub fn reset_vectors(&self) -> Result<()> {
        self.run("DELETE FROM blocks WHERE group_id IN (SELECT name FROM groups) AND term = ?", [SKETCHES])?;
        self.run("DELETE FROM vectors", [])?;
        self.queue_unembedded()
    }

    /// Calls `visit` with a group's vectors, some at a time.
    fn each_vectors(&self, group: &Group, mut visit: impl FnMut(&[(PassageKey, Vec<u8>)]) -> Result<()>) -> Result<()> {
        let sql = "SELECT v.key, vector FROM vectors v CROSS JOIN episodes ON row = v.key >> 20 \
            WHERE v.key > ? AND group_id = ? ORDER BY v.key LIMIT 4000";
        let mut after = PassageKey(0);
        loop {
            let vectors = self.all(sql, params![after, group], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let Some((last, _)) = vectors.last() else { return Ok(()) };
            after = *last;
            visit(&vectors)?;
        }
    }

    /// Whether a group has one sketch for each vector, and the right one.
    pub fn sketches_agree(&self, group: &Group) -> Result<bool> {
        let mut expected = std::collections::HashMap::new();
        self.each_vectors(group, |vectors| {
            expected.extend(vectors.iter().map(|(key, vector)| (key.0, sketch(vector))));
            Ok(())
        })?;
        let (width, mut agree) = (expected.values().next().map_or(0, Vec::len), true);
        let read =
            self.scan(group, SKETCHES, width, |key, stored| agree &= expected.remove(&key).as_deref() == Some(stored));
        Ok(read.is_ok() && agree && expected.is_empty())
    }

    /// After the index was cleared: sketches each vector again, and queues the passages without one.
    pub fn rebuild_sketches(&self) -> Result<()> {
        self.flush_index()?;
        for group in self.groups(&Scope::All)? {
            self.each_vectors(&group, |vectors| self.put_vectors(&group, vectors))?;
        }
        self.queue_unembedded()
    }

    fn queue_unembedded(&self) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO unembedded SELECT p.key, p.time + ((role IN ('note', 'fact')) << 40)
             FROM passages p JOIN episodes ON row = p.key >> 20
             WHERE p.key NOT IN (SELECT key FROM vectors)",
            [],
        )
    }
}

/// The sign of each component, padded to whole 64-bit words.
fn sketch(vector: &[u8]) -> Vec<u8> {
    let mut signs: Vec<_> =
        vector.chunks(8).map(|eight| eight.iter().fold(0, |bits, value| bits << 1 | value >> 7)).collect();
    signs.resize(signs.len().next_multiple_of(8), 0);
    signs
}
