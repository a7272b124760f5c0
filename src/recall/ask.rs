//! A search as people and agents ask for it: local results, then what a Graphiti server adds.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{explain, start};
use crate::base::text::named_enum;
use crate::base::time::Time;
use crate::config::Config;
use crate::graphiti::{lookup, merge};
use crate::model::{Channel, Group, Scope};
use crate::search::recalled::Recalled;
use crate::search::{Hit, Query, Search, briefing, vectors};
use crate::store::Store;

const MODEL_PATIENCE: Duration = Duration::from_secs(10);

named_enum!(Mode, "a search mode" {
    Auto = "auto",
    Keyword = "keyword",
    Semantic = "semantic",
});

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
}

#[derive(Default, Serialize)]
pub struct Answer {
    pub results: Vec<Recalled>,
    /// What could not be asked. The results are those of the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Ask {
    pub fn new(query: Option<String>, project: Group, scope: Scope) -> Self {
        let query = query.filter(|query| !query.trim().is_empty());
        Self { query, project, scope, limit: None, mode: Mode::Auto, as_of: None, channels: Vec::new(), explain: false }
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

    /// The store's own results.
    pub fn hits(&self, config: &Config, store: &Store, warnings: &mut Vec<String>) -> Result<Vec<Hit>> {
        if self.query.is_none() {
            ensure!(self.as_of.is_none(), "--as-of needs a query: say what to look for");
            let mut hits =
                if self.scope.allows(&Group::pins()) { briefing::pins(store, &config.settings)? } else { Vec::new() };
            hits.extend(briefing::useful(store, &self.scope, &config.settings)?);
            if self.scope.allows(&self.project) {
                hits.extend(start::left_off(config, store, &self.project)?);
            }
            hits.retain(|hit| self.channels.is_empty() || self.channels.contains(&hit.episode.channel));
            hits.truncate(self.limit());
            return Ok(hits);
        }
        let query = self.parsed()?;
        let thinking =
            if self.mode == Mode::Keyword { None } else { vectors::begin(config, store, &self.scope, &query)? };
        ensure!(
            thinking.is_some() || self.mode != Mode::Semantic,
            "nothing is embedded yet: run `pbg model install` and `pbg sync`, or leave out --mode semantic"
        );
        let search = Search {
            as_of: self.as_of,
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
        let local_only = !self.channels.is_empty() || self.parsed()?.condition.is_some();
        let remote = if local_only {
            None
        } else {
            lookup::begin(config, store, &self.scope, self.query.as_deref(), self.as_of, false)?
        };
        let hits = self.hits(config, store, &mut answer.warnings)?;
        answer.results = if self.explain {
            explain::explained(config, store, &self.project, &self.scope, self.query.as_deref(), hits)?
        } else {
            hits.iter().map(Recalled::from).collect()
        };
        if let Some(remote) = remote {
            let found = remote.wait(store, &mut answer.warnings)?;
            answer.results = merge::results(&config.home, answer.results, found, self.limit());
        }
        Ok(answer)
    }
}
