//! Runs a search: first the indexes, then the passages that they put forward.

use super::request::{Rows, Search};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::evidence::Evidence;
use super::found::Found;
use super::hit::Hit;
use super::keywords::Matches;
use super::{candidates, distinct, index, links, rank, vectors};
use crate::base::time::Time;
use crate::lang::{dates, terms};
use crate::model::{Episode, EpisodeRow, Group, PassageKey, Role};
use crate::store::Store;

/// In bytes. A list this long belongs to a word that narrows nothing down.
const COMMON_LIST: usize = 20_000;

/// Of the episodes that have all terms of a query, only this many of the newest are read.
const MOST_EPISODES_READ: usize = 200;

impl Search<'_> {
    /// The best results first. `meaning` is asked for only after the keywords are done, so that
    /// the model can work in the meantime.
    pub fn run(&self, store: &Store, meaning: impl FnOnce() -> Option<vectors::Meaning>) -> Result<Vec<Hit>> {
        store.reading(|| self.rank(store, &mut self.find(store, self.count(), meaning)?))
    }

    /// The first stage, which reads only the indexes. It keeps the `count` passages nearest in meaning.
    pub fn find(
        &self,
        store: &Store,
        count: usize,
        meaning: impl FnOnce() -> Option<vectors::Meaning>,
    ) -> Result<Found> {
        let groups = store.groups(self.scope)?;
        let allowed = self.among.map_or_else(|| self.allowed(store), |rows| Ok(Some(rows.clone())))?;
        let admits = |row: EpisodeRow| self.admits(allowed.as_deref(), row);
        let matches = Matches::find(store, &groups, self.query, &|row| self.use_keywords && admits(row))?;
        let meaning = meaning();
        let nearest = match &meaning {
            Some(meaning) => meaning.nearest(store, &groups, count, &admits)?,
            None => HashMap::default(),
        };
        Ok(Found { groups, allowed, matches, meaning, nearest })
    }

    /// The episodes that a narrowed search may return.
    pub fn allowed(&self, store: &Store) -> Result<Option<Rows>> {
        let narrowed = !self.channels.is_empty() || self.as_of.is_some() || self.statements_only;
        let whole_time = dates::Period { from: Time(i64::MIN), to: self.as_of.unwrap_or(Time(i64::MAX)) };
        let mut allowed = narrowed.then(|| self.rows(store, &store.groups(self.scope)?, &[whole_time])).transpose()?;
        if let Some(filter) = self.filter {
            let admitted = store.rows_admitted(&store.groups(self.scope)?, filter)?.into_iter().map(|(row, _)| row);
            allowed = Some(admitted.filter(|row| self.admits(allowed.as_ref(), *row)).collect());
        }
        Ok(allowed.map(Rows::new))
    }

    /// Reads the most promising of what was found, and gives the best results first.
    fn rank(&self, store: &Store, found: &mut Found) -> Result<Vec<Hit>> {
        let Found { groups, allowed, matches, meaning, nearest } = found;
        let admits = |row: EpisodeRow| self.admits(allowed.as_deref(), row);
        let mut dated = self.rows(store, groups, &self.query.periods)?;
        dated.retain(|row| admits(*row));
        let candidates = candidates::choose(self.query, matches, nearest, &dated, self.count());
        matches.look_up(store, groups, self.query, candidates.iter().map(|candidate| candidate.key))?;
        let mut hits = self.read(store, candidates, matches, meaning.as_ref(), self.count().saturating_mul(3))?;
        let best_first = |a: &Hit, b: &Hit| b.score().total_cmp(&a.score()).then_with(|| b.key().cmp(&a.key()));
        hits.sort_by(best_first);
        if self.statements_only {
            hits.truncate(self.limit);
            return Ok(hits);
        }
        if self.query.condition.is_none() {
            links::follow(store, groups, self, &admits, &mut hits)?;
            hits.sort_by(best_first);
        }
        distinct::show_once(store, hits, self)
    }

    /// The notes, facts and documents that hold and have every term of the query, the most useful first.
    pub fn having_all_terms(&self, store: &Store) -> Result<Vec<Hit>> {
        store.reading(|| {
            let groups = store.groups(self.scope)?;
            let mut terms = self
                .query
                .terms
                .iter()
                .map(|term| Ok((store.list_size(&groups, term)?, term)))
                .collect::<Result<Vec<_>>>()?;
            terms.sort();
            let mut keys: Option<HashSet<PassageKey>> = None;
            // The rarest terms leave few enough that the caller can check the text for the rest.
            for (_, term) in terms
                .iter()
                .enumerate()
                .take_while(|(at, (size, _))| *at == 0 || *size < COMMON_LIST)
                .map(|(_, term)| term)
            {
                let mut holding = HashSet::default();
                store.postings(&groups, term, |key, _| {
                    holding.extend(keys.as_ref().is_none_or(|keys| keys.contains(&key)).then_some(key))
                })?;
                keys = Some(holding);
            }
            let mut keys = Vec::from_iter(keys.unwrap_or_default());
            keys.sort_unstable_by_key(|key| std::cmp::Reverse(*key));
            let mut hits = Vec::new();
            for same in keys.chunk_by(|a, b| a.row() == b.row()).take(MOST_EPISODES_READ) {
                let episode = store.episode_at(self.scope, same[0].row())?;
                let Some(episode) = episode.filter(|one| one.role != Role::Conversation && one.holds(None)) else {
                    continue;
                };
                let worth = rank::usefulness(&episode, episode.time, self.half_life);
                for key in same.iter().take(4) {
                    let passage = store.passage_at(&episode, key.position())?;
                    hits.extend(passage.map(|passage| Hit::unasked(episode.clone(), passage, worth)));
                }
            }
            hits.sort_by(|a, b| b.score().total_cmp(&a.score()));
            Ok(hits)
        })
    }

    /// How many candidates each index may put forward.
    fn count(&self) -> usize {
        self.limit.saturating_mul(4).saturating_add(120)
    }

    fn admits(&self, allowed: Option<&HashSet<EpisodeRow>>, row: EpisodeRow) -> bool {
        !self.without.contains(&row) && allowed.is_none_or(|rows| rows.contains(&row))
    }

    fn rows(&self, store: &Store, groups: &[Group], periods: &[dates::Period]) -> Result<HashSet<EpisodeRow>> {
        let (mut rows, roles) =
            (HashSet::default(), if self.statements_only { &[Role::Note, Role::Fact] } else { Role::ALL });
        for (group, period) in groups.iter().flat_map(|group| periods.iter().map(move |period| (group, period))) {
            rows.extend(store.episode_rows(group, roles, self.channels, period.from, period.to)?);
        }
        Ok(rows)
    }

    /// The second stage: reads up to `count` candidates and scores them in full.
    fn read(
        &self,
        store: &Store,
        candidates: Vec<candidates::Candidate>,
        matches: &Matches,
        meaning: Option<&vectors::Meaning>,
        count: usize,
    ) -> Result<Vec<Hit>> {
        let (mut hits, mut episodes) = (Vec::new(), HashMap::<EpisodeRow, Option<Episode>>::default());
        for candidates::Candidate { key, mut parts, mut likeness } in candidates {
            if let (Some(meaning), None) = (meaning, likeness) {
                likeness = meaning.likeness_at(store, key)?;
            }
            let evidence = Evidence::weigh(self.query, matches, key, likeness);
            let faint = parts.total() == 0.0
                && self.query.periods.is_empty()
                && meaning.zip(likeness).is_none_or(|(meaning, likeness)| meaning.is_faint(likeness));
            if faint {
                continue;
            }
            let (row, position) = (key.row(), key.position());
            if let std::collections::hash_map::Entry::Vacant(unread) = episodes.entry(row) {
                let episode = store.episode_at(self.scope, row)?;
                unread.insert(episode.filter(|episode| self.statements_only || episode.holds(self.as_of)));
            }
            let Some(episode) = &episodes[&row] else { continue };
            let Some(passage) = store.passage_at(episode, position)? else { continue };
            let written = || format!("{}\n{}", index::heading(episode, &passage).unwrap_or(""), passage.spoken());
            let refused =
                self.query.condition.is_some() && self.query.admits(matches.mask(key), Some(&written())) != Some(true);
            let branch = if episode.role == Role::Conversation { &passage.branch } else { &episode.branch };
            let is_outside = self.filter.is_some_and(|filter| !filter.admits(passage.time, branch.as_deref()));
            if refused || is_outside || self.as_of.is_some_and(|moment| passage.time > moment) {
                continue;
            }
            // A bare "Done." is no result merely for standing beside one.
            if parts.keywords == 0.0
                && parts.speaker == 0.0
                && passage.text.len() < 60
                && terms::asked(&passage.text).iter().all(|term| terms::is_everyday(term))
            {
                continue;
            }
            rank::complete(&mut parts, self.query, &evidence, episode, &passage, self.half_life);
            if meaning.is_some() {
                parts.meaning = rank::meaning(likeness, evidence.coverage);
            }
            hits.push(Hit { episode: episode.clone(), passage, parts, evidence });
            if hits.len() >= count {
                break;
            }
        }
        Ok(hits)
    }
}
