//! A search as people and agents ask for it: local results, then what a Graphiti server adds.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{explain, handoffs};
use crate::base::text::named_enum;
use crate::base::time::Time;
use crate::config::Config;
use crate::embed::embedder::Purpose;
use crate::graphiti::{lookup, merge};
use crate::lang::gist;
use crate::memory::log;
use crate::model::{Channel, Filter, Group, Passage, Role, Scope};
use crate::search::recalled::Recalled;
use crate::search::{Hit, Query, Search, briefing, vectors};
use crate::store::{Selection, Store};

const MODEL_PATIENCE: Duration = Duration::from_secs(10);

/// In characters.
const SPAN: usize = 280;

/// How many results a period gives, unless a limit is asked for.
const PERIOD: usize = 20;

named_enum!(Mode, "a search mode" {
    Auto = "auto",
    Keyword = "keyword",
    Semantic = "semantic",
});

#[derive(Clone)]
pub struct Ask {
    /// Without one, the answer is an overview: the pins, the most useful memories and this branch's handoff.
    pub query: Option<String>,
    pub project: Group,
    pub scope: Scope,
    pub limit: Option<usize>,
    pub mode: Mode,
    pub as_of: Option<Time>,
    pub channels: Vec<Channel>,
    pub explain: bool,
    pub filter: Filter,
}

#[derive(Default, Serialize)]
pub struct Answer {
    pub results: Vec<Recalled>,
    /// What could not be asked. The results are those of the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Whether any result is a real match, rather than merely the nearest that there is.
    #[serde(skip)]
    pub is_good: bool,
}

impl Ask {
    pub fn new(query: Option<String>, project: Group, scope: Scope) -> Self {
        let query = query.filter(|query| !query.trim().is_empty());
        Self {
            query,
            project,
            scope,
            limit: None,
            mode: Mode::Auto,
            as_of: None,
            channels: Vec::new(),
            explain: false,
            filter: Filter::default(),
        }
    }

    fn limit(&self) -> usize {
        match self.limit {
            Some(0) => usize::MAX,
            limit => limit.unwrap_or(if self.query.is_some() { 10 } else { usize::MAX }),
        }
    }

    pub fn parsed(&self) -> Result<Query> {
        let text = self.query.as_deref().unwrap_or("");
        if self.mode == Mode::Keyword { Query::with_syntax(text) } else { Ok(Query::plain(text)) }
    }

    fn overview(&self, config: &Config, store: &Store) -> Result<Vec<Hit>> {
        let mut hits = briefing::pins(store, &self.scope, &config.settings)?;
        hits.extend(briefing::useful(store, &self.scope, &config.settings)?);
        if self.scope.allows(&self.project) {
            hits.extend(handoffs::left_off(config, store, &self.project)?);
        }
        Ok(hits)
    }

    /// Where the conversations that the filter admits left off, and the notes that it admits, the latest first.
    fn period(&self, store: &Store) -> Result<Vec<Hit>> {
        let (limit, mut hits) = (self.limit.map_or(PERIOD, |_| self.limit()), Vec::new());
        for entry in log::of_store(store, &self.scope, &self.filter, limit)? {
            let Some(last) = store.last_passages(&entry.episode, 1)?.pop() else { continue };
            let text = entry.handoff.unwrap_or(entry.name);
            hits.push(Hit::unasked(
                entry.episode,
                Passage { text, speaker: None, time: entry.time, branch: entry.branch, ..last },
                0.0,
            ));
        }
        let mut notes = store.episodes(&self.scope, &Selection::of(&[Role::Note]))?;
        notes.retain(|note| {
            note.holds(None) && !note.is_handoff() && self.filter.admits(note.time, note.branch.as_deref())
        });
        for note in notes.into_iter().take(limit) {
            hits.extend(briefing::whole(store, note, 0.0)?);
        }
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.passage.time));
        hits.truncate(limit);
        Ok(hits)
    }

    /// Up to three groups beyond the scope that have a good match, the best first.
    pub fn elsewhere(&self, config: &Config, store: &Store) -> Result<Vec<Group>> {
        let mut others = store.groups(&Scope::All)?;
        others.retain(|group| !self.scope.allows(group));
        let mut groups = Vec::new();
        if self.query.is_some() && !others.is_empty() {
            let ask = Self { scope: Scope::Only(others), limit: None, ..self.clone() };
            // This is only a hint, and those groups may not be searchable in this mode.
            for hit in ask.hits(config, store, &mut Vec::new()).unwrap_or_default().into_iter().filter(is_good) {
                groups.extend((groups.len() < 3 && !groups.contains(&hit.episode.group)).then_some(hit.episode.group));
            }
        }
        Ok(groups)
    }

    /// The store's own results.
    pub fn hits(&self, config: &Config, store: &Store, warnings: &mut Vec<String>) -> Result<Vec<Hit>> {
        if self.query.is_none() {
            ensure!(self.as_of.is_none(), "--as-of needs a query: say what to look for");
            let mut hits = if self.filter.narrows() { self.period(store)? } else { self.overview(config, store)? };
            hits.retain(|hit| self.channels.is_empty() || self.channels.contains(&hit.episode.channel));
            hits.truncate(self.limit());
            return Ok(hits);
        }
        let query = self.parsed()?;
        let thinking = if self.mode == Mode::Keyword {
            None
        } else {
            vectors::begin(config, store, &self.scope, &query, Purpose::Query)?
        };
        ensure!(
            thinking.is_some() || self.mode != Mode::Semantic,
            "nothing is embedded yet: run `pbg model install` and `pbg sync`, or leave out --mode semantic"
        );
        let search = Search {
            as_of: self.as_of,
            filter: Some(&self.filter).filter(|filter| filter.narrows()),
            channels: &self.channels,
            use_keywords: self.mode != Mode::Semantic,
            ..Search::new(&query, &self.scope, self.limit(), &config.settings)
        };
        let mut failure = None;
        let hits = search.run(store, || thinking?.wait(MODEL_PATIENCE).map_err(|error| failure = Some(error)).ok())?;
        match failure {
            Some(error) if self.mode == Mode::Semantic => return Err(error),
            failure => warnings.extend(failure.map(|error| format!("searched by keywords only: {error:#}"))),
        }
        Ok(hits)
    }

    pub fn answer(&self, config: &Config, store: &Store) -> Result<Answer> {
        let mut answer = Answer::default();
        let local_only = !self.channels.is_empty() || self.filter.narrows() || self.parsed()?.condition.is_some();
        let remote = if local_only {
            None
        } else {
            lookup::begin(config, store, &self.scope, self.query.as_deref(), self.as_of, false)?
        };
        let hits = self.hits(config, store, &mut answer.warnings)?;
        answer.is_good = hits.iter().any(is_good);
        answer.results = if self.explain {
            explain::explained(config, store, &self.project, &self.scope, self.query.as_deref(), hits)?
        } else {
            hits.iter().map(Recalled::from).collect()
        };
        if let Some(remote) = remote {
            let found = remote.wait(store, &mut answer.warnings)?;
            // A server gives no evidence to go by.
            answer.is_good |= !found.is_empty();
            answer.results = merge::results(&config.home, answer.results, found, self.limit());
        }
        let wanted = self.parsed()?.terms;
        answer.results.iter_mut().for_each(|result| result.span = gist::around(&result.text, &wanted, SPAN));
        Ok(answer)
    }
}

fn is_good(hit: &Hit) -> bool {
    hit.evidence.is_convincing()
}
