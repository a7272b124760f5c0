//! The first stage of a search: scores from the keyword index alone, for every passage that has
//! a term of the query. No passage is read here.

use anyhow::Result;

use super::index::Posting;
use super::query::Query;
use super::weights::bm25::{B, EVERYDAY_SHARE, IMAGINED_PASSAGES, K1};
use crate::lang::terms;
use crate::model::{EpisodeRow, Group, PassageKey};
use crate::store::Store;

/// Past this many postings, a query's commonest terms no longer choose candidates. They still
/// count as evidence for those that the rarer terms chose.
const POSTINGS_BUDGET: usize = 12_000;

/// Past this many bytes of lists, a long query's commonest terms are not read at all.
const BYTES_BUDGET: usize = 300_000;

/// A query with no more terms than this is not long.
const FEW_TERMS: usize = 12;

/// The multiplier of Fibonacci hashing.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Default)]
pub struct Match {
    pub key: PassageKey,
    pub bm25: f32,
    pub question: bool,
    /// The query names the speaker.
    pub speaker: bool,
}

#[derive(Clone, Default)]
pub struct EpisodeMatch {
    pub row: EpisodeRow,
    pub bm25: f32,
    pub best_passage: f32,
    /// Its part of [`Matches::passages`].
    pub passages: std::ops::Range<usize>,
}

/// A passage key above a posting, so that the order of entries is that of their keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    fn new(key: PassageKey, posting: [u8; 2]) -> Self {
        Self(key.0.cast_unsigned() << 16 | u64::from(u16::from_le_bytes(posting)))
    }

    fn key(self) -> PassageKey {
        PassageKey((self.0 >> 16).cast_signed())
    }

    fn posting(self) -> Posting {
        Posting::from_bytes(&self.0.to_le_bytes())
    }
}

#[derive(Default)]
pub struct Matches {
    /// In key order, as are the episodes.
    pub passages: Vec<Match>,
    pub episodes: Vec<EpisodeMatch>,
    /// How surprising it is to meet each term of the query, in nats.
    pub rarity: Vec<f32>,
    /// The natural logarithm of the number of passages searched, imagined ones included.
    pub size: f32,
    usual_length: f32,
    entries: Vec<Entry>,
    /// Each term's part of `entries`.
    lists: Vec<std::ops::Range<usize>>,
    /// The terms beyond the budget. Until [`Self::look_up`], they have no entries and no rarity.
    deferred: Vec<usize>,
}

/// A term's entries that have not been scored yet, and its weight in a passage and in an episode.
struct Cursor<'a> {
    rest: &'a [Entry],
    passage_idf: f32,
    episode_idf: f32,
}

impl Matches {
    pub fn find(
        store: &Store,
        groups: &[Group],
        query: &Query,
        admits_row: &dyn Fn(EpisodeRow) -> bool,
    ) -> Result<Self> {
        let totals = store.totals(groups)?;
        let mut found = Self {
            rarity: vec![0.0; query.terms.len()],
            size: (totals.passages as f32 + IMAGINED_PASSAGES).ln(),
            usual_length: (totals.words as f32 / totals.passages.max(1) as f32).max(1.0),
            entries: Vec::with_capacity(2 * POSTINGS_BUDGET),
            lists: vec![0..0; query.terms.len()],
            ..Self::default()
        };
        let sizes = query.terms.iter().map(|term| store.list_size(groups, term)).collect::<Result<Vec<_>>>()?;
        let mut rarest_first: Vec<_> = (0..query.terms.len()).collect();
        rarest_first.sort_by_key(|term| sizes[*term]);
        let mut bytes = 0;
        let (whole, mut scoring) = (query.wanted <= 4 || query.condition.is_some(), Vec::new());
        for (place, term) in rarest_first.into_iter().enumerate() {
            let before = found.entries.len();
            bytes += sizes[term];
            if before > POSTINGS_BUDGET && !whole {
                if place < FEW_TERMS || bytes <= BYTES_BUDGET {
                    found.deferred.push(term);
                }
                continue;
            }
            found.unpack(store, groups, query, term, |_| true)?;
            if term < query.wanted && (whole || before == 0 || found.entries.len() <= POSTINGS_BUDGET) {
                scoring.push(found.lists[term].clone());
            }
        }
        let entries = std::mem::take(&mut found.entries);
        let idf = |holders: usize, all: i64| {
            (1.0 + ((all as f32 - holders as f32).max(0.0) + 0.5) / (holders as f32 + 0.5)).ln()
        };
        let cursors = scoring.into_iter().map(|list| &entries[list]).map(|list| {
            let episodes = list.chunk_by(|a, b| a.key().row() == b.key().row()).count();
            Cursor {
                rest: list,
                passage_idf: idf(list.len(), totals.passages),
                episode_idf: idf(episodes, totals.episodes),
            }
        });
        found.score(cursors.collect(), admits_row);
        Ok(Self { entries, ..found })
    }

    /// Works out a term's rarity, and keeps the entries whose keys are wanted.
    #[inline(always)]
    fn unpack(
        &mut self,
        store: &Store,
        groups: &[Group],
        query: &Query,
        term: usize,
        mut wanted: impl FnMut(PassageKey) -> bool,
    ) -> Result<()> {
        let (first, mut holders, all) = (self.entries.len(), 0, self.size.exp());
        store.postings(groups, &query.terms[term], |key, posting| {
            holders += 1;
            if wanted(key) {
                self.entries.push(Entry::new(key, posting));
            }
        })?;
        self.entries[first..].sort();
        self.lists[term] = first..self.entries.len();
        let imagined = if terms::is_everyday(&query.terms[term]) { EVERYDAY_SHARE * all } else { 1.0 };
        self.rarity[term] = (all / (holders as f32).max(imagined)).ln();
        Ok(())
    }

    /// Finds out which of these passages have the query's commonest terms.
    pub fn look_up(
        &mut self,
        store: &Store,
        groups: &[Group],
        query: &Query,
        keys: impl Iterator<Item = PassageKey>,
    ) -> Result<()> {
        // A bit for each hash of a key. An entry that slips through does no harm.
        let (mut bits, place) =
            ([0_u64; 1024], |key: PassageKey| (key.0.cast_unsigned().wrapping_mul(GOLDEN) >> 48) as usize);
        keys.map(place).for_each(|at| bits[at / 64] |= 1 << (at % 64));
        for term in std::mem::take(&mut self.deferred) {
            self.unpack(store, groups, query, term, |key| bits[place(key) / 64] >> (place(key) % 64) & 1 == 1)?;
        }
        Ok(())
    }

    /// Walks all lists together, one episode at a time.
    fn score(&mut self, mut cursors: Vec<Cursor>, admits_row: &dyn Fn(EpisodeRow) -> bool) {
        let mut by_position: Vec<Option<Match>> = Vec::new();
        self.passages.reserve(cursors.iter().map(|cursor| cursor.rest.len()).sum());
        while let Some(row) =
            cursors.iter().filter_map(|cursor| cursor.rest.first()).min().map(|entry| entry.key().row())
        {
            let (mut bm25, admitted) = (0.0, admits_row(row));
            for cursor in &mut cursors {
                let entries;
                (entries, cursor.rest) =
                    cursor.rest.split_at(cursor.rest.iter().take_while(|entry| entry.key().row() == row).count());
                if entries.is_empty() || !admitted {
                    continue;
                }
                for entry in entries {
                    let (posting, position) = (entry.posting(), entry.key().position() as usize);
                    if by_position.len() <= position {
                        by_position.resize(position + 1, None);
                    }
                    let one = by_position[position].get_or_insert(Match {
                        key: entry.key(),
                        question: posting.is_question(),
                        ..Match::default()
                    });
                    one.bm25 += cursor.passage_idf * self.emphasis(posting);
                    one.speaker |= posting.is_speaker();
                }
                bm25 += cursor.episode_idf * saturate(entries.iter().map(|entry| entry.posting().count()).sum(), 1.0);
            }
            let first = self.passages.len();
            by_position.drain(..).flatten().for_each(|one| self.passages.push(one));
            let best_passage = self.passages[first..].iter().map(|one| one.bm25).fold(0.0, f32::max);
            if admitted {
                self.episodes.push(EpisodeMatch { row, bm25, best_passage, passages: first..self.passages.len() });
            }
        }
    }

    /// 1 for a term that occurs once in a passage of the usual length.
    fn emphasis(&self, posting: Posting) -> f32 {
        saturate(posting.count(), posting.length() / self.usual_length)
    }

    pub fn at(&self, key: PassageKey) -> Match {
        self.passages
            .binary_search_by_key(&key, |one| one.key)
            .map_or(Match { key, ..Match::default() }, |at| self.passages[at])
    }

    pub fn episode_of(&self, key: PassageKey) -> EpisodeMatch {
        let found = self.episodes.binary_search_by_key(&key.row(), |episode| episode.row);
        found.map(|at| self.episodes[at].clone()).unwrap_or_default()
    }

    /// The number of each query term that a passage has, with its emphasis there.
    pub fn terms_in(&self, key: PassageKey) -> impl Iterator<Item = (usize, f32)> {
        self.lists.iter().enumerate().filter_map(move |(number, list)| {
            let list = &self.entries[list.clone()];
            let posting = list[list.binary_search_by_key(&key, |entry| entry.key()).ok()?].posting();
            Some((number, if posting.is_speaker() { 1.0 } else { self.emphasis(posting) }))
        })
    }

    /// The same as a bit for each term.
    pub fn mask(&self, key: PassageKey) -> u128 {
        self.terms_in(key).fold(0, |mask, (number, _)| mask | 1 << number)
    }
}

fn saturate(count: f32, length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length))
}
