//! How signals add up to a score. `docs/benchmarks.md` says what the weights were measured on.

use serde::Serialize;

use super::gate::Evidence;
use super::keywords::{EpisodeMatch, Match, Matches};
use super::query::Query;
use crate::base::time::{DAY, Time};
use crate::lang::{dates, terms};
use crate::model::{Episode, Passage, State, Trust};

pub const DATE: f32 = 4.2;

/// A score, by where it came from.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Parts {
    pub keywords: f32,
    /// Keywords in the passages around it and in its episode.
    pub context: f32,
    pub meaning: f32,
    pub date: f32,
    pub speaker: f32,
    /// Length, place in a thread, importance, confidence, recency, trust and group.
    pub standing: f32,
    /// Reached through an entity of a better result.
    pub graph: f32,
}

impl Parts {
    pub fn total(&self) -> f32 {
        self.keywords + self.context + self.meaning + self.date + self.speaker + self.standing + self.graph
    }
}

/// Puts keyword scores on a scale where the best in scope is 1, or less if even that is a weak
/// match: one stray word must not outweigh a passage that means what was asked.
pub struct Scale {
    passage: f32,
    episode: f32,
}

impl Scale {
    pub fn of(query: &Query, matches: &Matches, with_meaning: bool) -> Self {
        let best = matches.passages.iter().max_by(|a, b| a.bm25.total_cmp(&b.bm25)).copied().unwrap_or_default();
        let strength = if with_meaning {
            (Evidence::weigh(query, matches, best.key, None).keywords / 0.7).clamp(0.3, 1.0)
        } else {
            1.0
        };
        let episode = matches.episodes.iter().map(|episode| episode.bm25).fold(0.0, f32::max);
        Self { passage: strength / best.bm25.max(1e-6), episode: strength / episode.max(1e-6) }
    }

    /// The parts that the index alone can give. `near` holds the matches from two before to two after.
    pub fn parts(&self, episode: &EpisodeMatch, near: [Match; 5]) -> Parts {
        let [two_back, previous, own, next, two_ahead] = near.map(|one| one.bm25 * self.passage);
        // An answer inherits from the question before it.
        let previous = previous * if near[1].question { 2.6 } else { 0.7 };
        let whole = 1.6 * episode.bm25 * self.episode + 1.2 * episode.best_passage * self.passage;
        Parts {
            keywords: 3.8 * own,
            context: previous + 0.8 * next + 1.4 * two_back + 0.7 * two_ahead + whole,
            speaker: if near[2].speaker { 2.8 } else { 0.0 },
            ..Parts::default()
        }
    }
}

/// Adds the parts that need the passage itself.
pub fn complete(
    parts: &mut Parts,
    query: &Query,
    evidence: &Evidence,
    episode: &Episode,
    passage: &Passage,
    half_life: f64,
) {
    if episode.serials == 1 {
        // With no neighbours to inherit from, a note is its own context.
        parts.context += 0.4 * parts.keywords;
        // Nor can neighbours vouch for its words, so a slight match counts for little beside meaning.
        let weight = if evidence.likeness.is_some() { evidence.keywords.min(1.0).powi(2) } else { 1.0 };
        (parts.keywords, parts.context) = (weight * parts.keywords, weight * parts.context);
    }
    parts.date = if query.periods.iter().any(|period| period.holds(passage.time)) { DATE } else { 0.0 };
    if query.asks_when && dates::mentions_time(&terms::plain_words(&passage.text)) {
        parts.date += 2.2;
    }
    // A short turn seldom settles anything; a short note is simply concise.
    let words = if passage.speaker.is_some() { (passage.text.len() as f32 / 5.5).clamp(1.0, 50.0) } else { 50.0 };
    parts.standing = 0.65 * (words / 50.0).ln() + usefulness(episode, passage.time, half_life);
    if passage.speaker.is_some() {
        parts.standing += place_in_thread(passage);
    }
}

/// A thread's opening says what it is about, and a message that ends in a question gives no answer.
fn place_in_thread(passage: &Passage) -> f32 {
    let opening = if passage.position < 2 { 0.4 } else { -0.4 };
    opening - if passage.text.ends_with(['?', '？']) { 0.7 } else { 0.0 }
}

/// What a memory is worth before any query. It is small, so it only orders near-equals.
pub fn usefulness(episode: &Episode, time: Time, half_life: f64) -> f32 {
    let age = Time::now().since(time).max(0) as f32 / DAY as f32;
    let trust = match episode.trust {
        Trust::User => 0.3,
        Trust::Agent => 0.0,
        Trust::External => -0.15,
    };
    trust
        + 0.08 * (f32::from(episode.importance) - 5.0)
        + 0.2 * episode.confidence(half_life) as f32
        + 0.2 / (1.0 + age / 30.0)
        + if episode.role.is_statement() { 0.3 } else { 0.0 }
        - if episode.group.is_fleet() { 0.6 } else { 0.0 }
        - if episode.standing.state == State::Disputed { 1.0 } else { 0.0 }
}

/// The part for meaning. A passage that has no vector yet is given the likeness that its keywords
/// suggest, so that a partly embedded store favours neither kind.
pub fn meaning(likeness: Option<f32>, coverage: f32) -> f32 {
    12.0 * likeness.unwrap_or(0.15 + 0.45 * coverage)
}
