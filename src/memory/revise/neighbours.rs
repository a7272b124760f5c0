//! Finds, among a group's memories, the earlier ones that have most words in common with one.

use anyhow::Result;
use foldhash::HashMap;

use crate::lang::terms::{self, Term};
use crate::model::Episode;
use crate::store::Store;

const NEAREST: usize = 8;

/// Only so many of a word's latest holders are counted, so that a common word costs no more than a rare one.
const MOST_HOLDERS: usize = 200;

pub struct Neighbour<'a> {
    pub episode: &'a Episode,
    pub text: String,
    terms: Vec<Term>,
}

pub struct Neighbours<'a> {
    /// In the order of their rows.
    all: Vec<Neighbour<'a>>,
    /// The places of those that have each term.
    holders: HashMap<Term, Vec<usize>>,
}

impl<'a> Neighbours<'a> {
    pub fn among(store: &Store, mut memories: Vec<&'a Episode>) -> Result<Self> {
        memories.sort_by_key(|memory| memory.row);
        let (mut all, mut holders) = (Vec::new(), HashMap::<Term, Vec<usize>>::default());
        for (at, episode) in memories.into_iter().enumerate() {
            let text = store.body(episode)?;
            let terms: Vec<_> = terms::distinct(&text).into_iter().collect();
            terms.iter().for_each(|term| holders.entry(term.clone()).or_default().push(at));
            all.push(Neighbour { episode, text, terms });
        }
        Ok(Self { all, holders })
    }

    /// The nearest first. Each has at least a third of the shorter one's words.
    pub fn before(&self, memory: &Episode) -> Vec<&Neighbour<'a>> {
        let at = self.all.partition_point(|other| other.episode.row < memory.row);
        let own = self.all.get(at).map_or(&[][..], |own| &own.terms);
        let mut met = Vec::new();
        for holders in own.iter().map(|term| &self.holders[term]) {
            let end = holders.partition_point(|other| *other < at);
            met.extend_from_slice(&holders[end.saturating_sub(MOST_HOLDERS)..end]);
        }
        met.sort_unstable();
        let mut near: Vec<_> = met.chunk_by(|a, b| a == b).map(|same| (same.len(), &self.all[same[0]])).collect();
        near.sort_by_key(|(shared, other)| (std::cmp::Reverse(*shared), other.terms.len()));
        near.truncate(NEAREST);
        let is_near = |other: &&Neighbour| {
            3 * other.terms.iter().filter(|term| own.contains(term)).count() >= own.len().min(other.terms.len())
        };
        near.into_iter().map(|(_, other)| other).filter(is_near).collect()
    }
}
