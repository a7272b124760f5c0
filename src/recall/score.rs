//! The one ranker. It scores notes, documents, commits, distilled memories and turns on one scale: the log-odds that
//! the prompt needs a line, against its needing none.

use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::Result;

use super::gather::{self, Candidate, Reach};
use super::line::{self, Line};
use super::signals::{Gauge, Signal, Signals};
use super::situation::Situation;
use super::weights;
use crate::config::failures;
use crate::embed::embedder::Purpose;
use crate::lang::reversal;
use crate::model::Category;
use crate::search::vectors::{self, Meaning, Thinking};
use crate::search::{Query, Search};

/// Past this, the prompt is answered by keywords alone.
const EMBEDDING_DEADLINE: Duration = Duration::from_millis(500);

/// Doubling the relevance takes this much more in log-odds, times ln 2.
const STEEPNESS: f32 = 2.0;

/// Which weights apply: with an embedding model, or with keywords only.
#[derive(Clone, Copy)]
pub struct Scale {
    column: usize,
}

impl Scale {
    fn score(self, signals: &Signals) -> f32 {
        Signal::ALL.iter().map(|signal| weights::of(*signal)[self.column] * signals.of(*signal)).sum()
    }

    /// How strongly a line calls for speaking. At 1 the prompt hook does, by default.
    pub fn relevance(self, line: &Line) -> f32 {
        ((line.score - weights::BAR[self.column]) / STEEPNESS).exp()
    }
}

pub struct Ranking {
    /// The best first. None is known to the listener already.
    pub lines: Vec<Line>,
    /// Lines that the listener has already, and that may take back one of the others.
    pub known: Vec<Line>,
    pub scale: Scale,
}

impl Ranking {
    /// That of its best line.
    pub fn relevance(&self) -> f32 {
        self.lines.first().map_or(0.0, |best| self.scale.relevance(best))
    }
}

pub fn rank(situation: &Situation, query: &Query, reach: &Reach) -> Result<Ranking> {
    let Situation { config, store, scope, .. } = situation;
    let thinking = vectors::begin(config, store, scope, query, Purpose::Prompt)?;
    let search = Search { without: &situation.own, ..Search::new(query, scope, 0, &config.settings) };
    store.reading(|| {
        let mut found = search.find(store, reach.for_notes(), || meaning_in_time(situation, thinking?))?;
        let candidates = gather::gather(situation, &found, reach)?;
        found.look_up(store, query, candidates.iter().flat_map(|one| [one.matched, one.opener]))?;
        let gauge = Gauge::new(situation, query, &found, &candidates)?;
        let scale = Scale { column: usize::from(!found.has_meaning()) };

        let mut lines = Vec::new();
        let mut known = told_reversals(situation, &candidates, query)?;
        for (candidate, signals) in most_promising(situation, &candidates, &gauge, scale, reach)? {
            for mut line in line::cut(store, candidate.hit.clone(), &query.terms)? {
                if situation.already_says(&line.hit, &line.terms) {
                    known.push(line);
                } else {
                    line.signals = gauge.of_line(signals, line.nth, &line.text, &line.terms);
                    line.score = scale.score(&line.signals);
                    lines.push(line);
                }
            }
        }
        lines.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Ranking { lines, known, scale })
    })
}

fn told_reversals(situation: &Situation, candidates: &[Candidate], query: &Query) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for Candidate { hit, .. } in candidates.iter().filter(|candidate| situation.has_told(&candidate.hit)) {
        if hit.episode.category == Some(Category::Rejected) || !reversal::objects(&hit.passage.text).is_empty() {
            lines.extend(line::cut(situation.store, hit.clone(), &query.terms)?);
        }
    }
    Ok(lines)
}

/// Cutting a passage into lines costs more than measuring it, so only the best are cut.
fn most_promising<'a>(
    situation: &Situation,
    candidates: &'a [Candidate],
    gauge: &Gauge,
    scale: Scale,
    reach: &Reach,
) -> Result<Vec<(&'a Candidate, Signals)>> {
    let mut measured = Vec::new();
    for candidate in candidates.iter().filter(|candidate| !situation.has_told(&candidate.hit)) {
        let signals = gauge.of_passage(candidate)?;
        if reach.takes_unrelated || gauge.is_related(candidate, &signals) {
            measured.push((scale.score(&gauge.with_best_line(signals, candidate)), candidate, signals));
        }
    }
    measured.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A correction can have been found twice, by its own words and by those that it replaced.
    let mut seen = foldhash::HashSet::default();
    measured.retain(|(_, candidate, _)| seen.insert(candidate.hit.key()));
    measured.truncate(reach.passages_cut);
    Ok(measured.into_iter().map(|(_, candidate, signals)| (candidate, signals)).collect())
}

/// `None` also if the model cannot read the prompt's language.
fn meaning_in_time(situation: &Situation, thinking: Thinking) -> Option<Meaning> {
    let config = situation.config;
    situation.read_ahead();
    match thinking.wait(config.stretched(EMBEDDING_DEADLINE).saturating_sub(situation.began.elapsed())) {
        Ok(meaning) => Some(meaning).filter(|meaning| meaning.is_sound),
        Err(error) => {
            // A busy machine is no fault that the user could mend.
            let is_late = error.downcast_ref() == Some(&RecvTimeoutError::Timeout);
            if !is_late || config.settings.embedder.url.is_some() {
                failures::record(&config.home, "embedding", &format!("{error:#}"));
            }
            None
        }
    }
}
