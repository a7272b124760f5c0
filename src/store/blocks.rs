//! Sorted lists of passage keys, each with a small fixed-size payload, packed into blocks.
//!
//! A list belongs to one group and one term, so a search never reads another project's data, and
//! a common word costs a few dozen rows instead of thousands. An entry is the distance from the
//! key before it, as a varint, followed by its payload.

use anyhow::{Result, ensure};
use rusqlite::params;

use super::connection::{self, Store};
use super::pending::Totals;
use super::vectors;
use crate::model::{Group, PassageKey};

/// Two full blocks fit in a page.
const BLOCK_BYTES: usize = 3900;

impl Store {
    /// Adds, replaces or removes one passage's entries. Call it inside a transaction.
    pub fn post<'a>(&self, group: &Group, key: PassageKey, entries: impl Iterator<Item = (&'a str, Option<[u8; 2]>)>) {
        let mut pending = self.pending.borrow_mut();
        let (lists, _) = pending.0.entry(group.clone()).or_default();
        for (term, payload) in entries {
            match lists.get_mut(term) {
                Some(list) => list.push((key.0, payload)),
                None => drop(lists.insert(term.into(), vec![(key.0, payload)])),
            }
        }
    }

    /// Adds to a group's totals. Call it inside a transaction.
    pub fn tally(&self, group: &Group, change: Totals) {
        let mut pending = self.pending.borrow_mut();
        let (_, totals) = pending.0.entry(group.clone()).or_default();
        totals.episodes += change.episodes;
        totals.passages += change.passages;
        totals.words += change.words;
    }

    pub fn totals(&self, groups: &[Group]) -> Result<Totals> {
        let sql = "SELECT total(episodes), total(passages), total(words) FROM groups
                   WHERE name IN (SELECT value FROM json_each(?))";
        let totals = self.first(sql, [connection::json_list(groups)], |row| {
            let sum = |column: usize| row.get::<_, f64>(column).map(|sum| sum as i64);
            Ok(Totals { episodes: sum(0)?, passages: sum(1)?, words: sum(2)? })
        })?;
        Ok(totals.unwrap_or_default())
    }

    /// Calls `visit` with each entry of a list, in key order.
    #[inline(always)]
    pub(super) fn scan(
        &self,
        group: &Group,
        term: &str,
        width: usize,
        mut visit: impl FnMut(i64, &[u8]),
    ) -> Result<()> {
        let mut statement = self
            .db
            .prepare_cached("SELECT first, entries FROM blocks WHERE group_id = ? AND term = ? ORDER BY first")?;
        let mut rows = statement.query(params![group, term])?;
        while let Some(row) = rows.next()? {
            // A reference to `visit` would be called through a function that is not inlined.
            #[allow(clippy::redundant_closure)]
            unpack(
                row.get(0)?,
                row.get_ref(1)?.as_blob()?,
                width,
                #[inline(always)]
                |key, payload| visit(key, payload),
            )?;
        }
        Ok(())
    }

    /// How many bytes a term's lists take in these groups, without reading them.
    pub fn list_size(&self, groups: &[Group], term: &str) -> Result<usize> {
        let sql = "SELECT coalesce(sum(length(entries)), 0) FROM blocks WHERE group_id = ? AND term = ?";
        groups.iter().map(|group| self.value::<usize>(sql, params![group, term])).sum()
    }

    /// Calls `visit` with each of a term's keys and postings: a group at a time, in key order.
    #[inline(always)]
    pub fn postings(&self, groups: &[Group], term: &str, mut visit: impl FnMut(PassageKey, [u8; 2])) -> Result<()> {
        for group in groups {
            self.scan(group, term, 2, |key, payload| visit(PassageKey(key), [payload[0], payload[1]]))?;
        }
        Ok(())
    }

    /// Calls `visit` with each of a term's keys, in no order. For many groups it is quicker than [`Self::postings`].
    pub fn postings_across(&self, groups: &[Group], term: &str, mut visit: impl FnMut(PassageKey)) -> Result<()> {
        let sql = "SELECT first, entries FROM blocks WHERE group_id IN (SELECT value FROM json_each(?)) AND term = ?";
        let mut statement = self.db.prepare_cached(sql)?;
        let mut rows = statement.query(params![connection::json_list(groups), term])?;
        while let Some(row) = rows.next()? {
            unpack(row.get(0)?, row.get_ref(1)?.as_blob()?, 2, |key, _| visit(PassageKey(key)))?;
        }
        Ok(())
    }

    /// Calls `visit` with every entry of the keyword index.
    pub fn each_posting(&self, mut visit: impl FnMut(&Group, &str, PassageKey, &[u8])) -> Result<()> {
        let mut statement = self.db.prepare("SELECT group_id, term, first, entries FROM blocks WHERE term != ?")?;
        let mut rows = statement.query([vectors::SKETCHES])?;
        while let Some(row) = rows.next()? {
            let (group, term) = (row.get(0)?, row.get_ref(1)?.as_str()?);
            unpack(row.get(2)?, row.get_ref(3)?.as_blob()?, 2, |key, payload| {
                visit(&group, term, PassageKey(key), payload)
            })?;
        }
        Ok(())
    }

    /// Empties the index and the totals, and drops any passage that has lost its episode.
    pub fn clear_index(&self) -> Result<()> {
        Ok(self.db.execute_batch(
            "DELETE FROM blocks; DELETE FROM groups; DELETE FROM branches; DELETE FROM refrains;
              DELETE FROM passages WHERE key >> 20 NOT IN (SELECT row FROM episodes)",
        )?)
    }

    /// Makes the open transaction's index changes visible to its own searches.
    pub fn flush_index(&self) -> Result<()> {
        for (group, (lists, totals)) in self.pending.take().0 {
            let mut lists: Vec<_> = lists.into_iter().collect();
            lists.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            for (term, changes) in lists {
                self.merge(
                    &group,
                    &term,
                    2,
                    changes.iter().map(|(key, payload)| (*key, payload.as_ref().map(|p| &p[..]))),
                )?;
            }
            self.run(
                "INSERT INTO groups VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
                 SET episodes = episodes + ?2, passages = passages + ?3, words = words + ?4",
                params![group, totals.episodes, totals.passages, totals.words],
            )?;
        }
        Ok(())
    }

    /// Applies changes to one list. Of several for one key, the last wins.
    pub(super) fn merge<'a>(
        &self,
        group: &Group,
        term: &str,
        width: usize,
        changes: impl Iterator<Item = (i64, Option<&'a [u8]>)>,
    ) -> Result<()> {
        let mut changes: Vec<_> = changes.collect();
        changes.sort_by_key(|(key, _)| *key);
        while let Some(&(last, _)) = changes.last() {
            let (first, block) = self.block_for(group, term, last)?.unwrap_or((i64::MAX, Vec::new()));
            let from = if first > last { 0 } else { changes.partition_point(|(key, _)| *key < first) };
            let mut entries = Vec::with_capacity(block.len() / (width + 1) + changes.len() - from);
            unpack(first, &block, width, |key, payload| entries.push((key, Some(payload))))?;
            entries.extend(changes.drain(from..));
            entries.sort_by_key(|(key, _)| *key);
            let kept: Vec<_> = (entries.chunk_by(|a, b| a.0 == b.0))
                .filter_map(|same| same.last().and_then(|(key, payload)| Some((*key, (*payload)?))))
                .collect();
            if !block.is_empty() {
                self.run(
                    "DELETE FROM blocks WHERE group_id = ? AND term = ? AND first = ?",
                    params![group, term, first],
                )?;
            }
            let blocks = kept.len().div_ceil((BLOCK_BYTES / (width + 4)).max(1)).max(1);
            for part in kept.chunks(kept.len().div_ceil(blocks).max(1)) {
                self.run("INSERT INTO blocks VALUES (?, ?, ?, ?)", params![group, term, part[0].0, pack(part)])?;
            }
        }
        Ok(())
    }

    /// The block that holds `key` or would: the last that starts at or before it, else the first.
    fn block_for(&self, group: &Group, term: &str, key: i64) -> Result<Option<(i64, Vec<u8>)>> {
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?));
        let before = "SELECT first, entries FROM blocks WHERE group_id = ? AND term = ? AND first <= ? \
            ORDER BY first DESC LIMIT 1";
        let any = "SELECT first, entries FROM blocks WHERE group_id = ? AND term = ? ORDER BY first LIMIT 1";
        match self.first(before, params![group, term, key], read)? {
            None => self.first(any, params![group, term], read),
            found => Ok(found),
        }
    }
}

fn pack(entries: &[(i64, &[u8])]) -> Vec<u8> {
    let (mut block, mut previous) = (Vec::with_capacity(entries.len() * (entries[0].1.len() + 4)), entries[0].0);
    for (key, payload) in entries {
        let mut distance = (key - previous) as u64;
        while distance >= 0x80 {
            block.push(distance as u8 | 0x80);
            distance >>= 7;
        }
        block.push(distance as u8);
        block.extend_from_slice(payload);
        previous = *key;
    }
    block
}

#[inline(always)]
fn unpack<'a>(mut key: i64, mut block: &'a [u8], width: usize, mut visit: impl FnMut(i64, &'a [u8])) -> Result<()> {
    while let Some(first) = block.first() {
        let mut length = 1;
        key = key.wrapping_add(i64::from(first & 0x7f));
        while block[length - 1] >= 0x80 && length < block.len().min(9) {
            key = key.wrapping_add(i64::from(block[length] & 0x7f) << (7 * length));
            length += 1;
        }
        ensure!(block.len() >= length + width, "the search index is damaged: run `pbg verify --repair`");
        visit(key, &block[length..length + width]);
        block = &block[length + width..];
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::config::Home;

    #[test]
    fn a_list_behaves_as_a_sorted_map() {
        let folder = tempfile::tempdir().unwrap();
        let (store, group) = (Store::open(&Home::at(folder.path())).unwrap(), Group::fleet());
        let (mut rng, mut model) = (fastrand::Rng::with_seed(7), BTreeMap::new());
        for round in 0..40 {
            let change = || {
                for _ in 0..rng.usize(1..600) {
                    let key = rng.i64(40 - round..60) << 20 | rng.i64(0..80);
                    let payload = (rng.u8(..10) > round as u8 / 5).then(|| [rng.u8(..), rng.u8(..)]);
                    store.post(&group, PassageKey(key), [("tax", payload)].into_iter());
                    model.remove(&key);
                    model.extend(payload.map(|payload| (key, payload.to_vec())));
                }
                Ok(())
            };
            store.transaction(change).unwrap();
            let mut stored = Vec::new();
            store.scan(&group, "tax", 2, |key, payload| stored.push((key, payload.to_vec()))).unwrap();
            assert_eq!(stored, model.clone().into_iter().collect::<Vec<_>>());
        }
    }
}
