//! Checks the store against itself, and rebuilds what is derived.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use anyhow::Result;
use serde::Serialize;

use crate::base::text;
use crate::model::{Change, Episode, Group, Passage, Scope, form_of};
use crate::search::index;
use crate::store::{Store, Totals};

#[derive(Default, Serialize)]
pub struct Findings {
    pub episodes: usize,
    /// What is wrong with the file itself.
    pub damage: Vec<String>,
    /// The ids of episodes whose text no longer gives their hash.
    pub altered: Vec<String>,
    /// The groups whose index does not match their text.
    pub misindexed: Vec<Group>,
}

/// A group's index in a few numbers, which do not depend on the order that it is read in.
#[derive(Default, PartialEq)]
struct Digest {
    entries: u64,
    totals: Totals,
}

impl Digest {
    fn add(&mut self, entry: impl Hash) {
        self.entries = self.entries.wrapping_add(foldhash::quality::FixedState::default().hash_one(entry));
    }
}

pub fn check(store: &Store) -> Result<Findings> {
    let mut findings = Findings { damage: store.damage()?, ..Findings::default() };
    if !findings.damage.is_empty() {
        return Ok(findings);
    }
    store.reading(|| {
        let (mut expected, mut found) = (BTreeMap::<Group, Digest>::new(), BTreeMap::<Group, Digest>::new());
        store.each_episode(&Scope::All, |episode| {
            let (passages, digest) = (store.passages(&episode)?, expected.entry(episode.group.clone()).or_default());
            digest.totals.episodes += 1;
            for passage in &passages {
                let (key, (postings, length)) =
                    (episode.passage_key(passage.position), index::postings(&episode, passage));
                postings.iter().for_each(|(term, posting)| digest.add((&**term, key, &posting.to_le_bytes()[..])));
                digest.totals.passages += 1;
                digest.totals.words += i64::from(length);
            }
            findings.episodes += 1;
            if !is_intact(store, &episode, &passages)? {
                findings.altered.push(episode.id);
            }
            Ok(())
        })?;
        let readable = store
            .each_posting(|group, term, key, payload| found.entry(group.clone()).or_default().add((term, key, payload)))
            .is_ok();
        let groups: std::collections::BTreeSet<_> =
            expected.keys().chain(found.keys()).cloned().chain(store.groups(&Scope::All)?).collect();
        for group in groups {
            let stored = Digest {
                totals: store.totals(std::slice::from_ref(&group))?,
                ..found.remove(&group).unwrap_or_default()
            };
            let sound = names_are_indexed(store, &group)?
                && readable
                && stored == expected.remove(&group).unwrap_or_default()
                && store.sketches_agree(&group)?;
            if !sound {
                findings.misindexed.push(group);
            }
        }
        Ok(findings)
    })
}

fn names_are_indexed(store: &Store, group: &Group) -> Result<bool> {
    for entity in store.entities(&Scope::one(group), usize::MAX)? {
        for name in entity.aliases.iter().chain([&entity.name]) {
            if store.entity_called(group, &form_of(name))?.is_none() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The ids of the episodes whose text no longer gives their hash.
pub fn altered(store: &Store) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    store.each_episode(&Scope::All, |episode| {
        if !is_intact(store, &episode, &store.passages(&episode)?)? {
            ids.push(episode.id);
        }
        Ok(())
    })?;
    Ok(ids)
}

/// The hash covers the body, so each passage must also be found in that, in order.
fn is_intact(store: &Store, episode: &Episode, passages: &[Passage]) -> Result<bool> {
    let body = store.body(episode)?;
    let (letters, mut from) = (text::letters(&body), 0);
    let follows = |passage: &Passage| {
        let own = text::letters(&passage.text);
        letters[from..].find(&own).map(|at| from += at + own.len()).is_some()
    };
    Ok(text::sha256(&body) == episode.hash && passages.iter().all(follows))
}

/// Builds the keyword index, the totals, the sketches and the index of entities' names anew. With
/// `accept_text`, an episode that lost some of its text gets the hash of what is left.
pub fn rebuild(store: &Store, accept_text: bool) -> Result<()> {
    store.transaction(|| {
        store.clear_index()?;
        let mut unflushed = 0;
        store.each_episode(&Scope::All, |mut episode| {
            let passages = store.passages(&episode)?;
            store.tally(&episode.group, Totals { episodes: 1, ..Totals::default() });
            for passage in &passages {
                index::post(store, &episode, passage, true);
                index::note_turn(store, &episode, passage)?;
            }
            if accept_text && !is_intact(store, &episode, &passages)? {
                store.put_body(&episode, None)?;
                episode.hash = text::sha256(store.body(&episode)?);
                store.save_episode(&mut episode)?;
                store.log(&episode, &Change::Salvaged)?;
            }
            unflushed += passages.len();
            if unflushed > 10_000 {
                unflushed = 0;
                store.flush_index()?;
            }
            Ok(())
        })?;
        store.rebuild_sketches()?;
        store.entities(&Scope::All, usize::MAX)?.iter().try_for_each(|entity| store.save_entity(entity, form_of))
    })
}

/// Rebuilds the indexes if the migration asked for that. Nothing may be removed from them before.
pub fn reindex(store: &Store) -> Result<()> {
    if !store.needs_reindex()? {
        return Ok(());
    }
    store.transaction(|| rebuild(store, false).and_then(|()| store.set_needs_reindex(false)))
}
