//! How signals add up to a score.

use serde::Serialize;

use super::evidence::Evidence;
use super::keywords::{EpisodeMatch, Match, Matches};
use super::query::Query;
use super::weights::{keywords, meaning, standing};
use crate::base::time::{DAY, Time};
use crate::lang::{dates, terms};
use crate::model::{Episode, Passage, State, Trust};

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
            (Evidence::weigh(query, matches, best.key, None).keywords / keywords::CONVINCING)
                .clamp(keywords::WEAKEST, 1.0)
        } else {
            1.0
        };
        let episode = matches.episodes.iter().map(|episode| episode.bm25).fold(0.0, f32::max);
        Self { passage: strength / best.bm25.max(1e-6), episode: strength / episode.max(1e-6) }
    }

    /// The parts that the index alone can give. `near` holds the matches from two before to two after.
    pub fn parts(&self, episode: &EpisodeMatch, near: [Match; 5]) -> Parts {
        let [two_back, previous, own, next, two_ahead] = near.map(|one| one.bm25 * self.passage);
        let previous = previous * if near[1].question { keywords::PREVIOUS_QUESTION } else { keywords::PREVIOUS };
        let whole = keywords::EPISODE * episode.bm25 * self.episode
            + keywords::BEST_OF_EPISODE * episode.best_passage * self.passage;
        Parts {
            keywords: keywords::OWN * own,
            context: previous
                + keywords::NEXT * next
                + keywords::TWO_BACK * two_back
                + keywords::TWO_AHEAD * two_ahead
                + whole,
            speaker: if near[2].speaker { keywords::SPEAKER } else { 0.0 },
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
        parts.context += keywords::OWN_CONTEXT * parts.keywords;
        // Nor can neighbours vouch for its words, so a slight match counts for little beside meaning.
        let weight = if evidence.likeness.is_some() { evidence.keywords.min(1.0).powi(2) } else { 1.0 };
        (parts.keywords, parts.context) = (weight * parts.keywords, weight * parts.context);
    }
    parts.date = if query.periods.iter().any(|period| period.holds(passage.time)) { keywords::DATE } else { 0.0 };
    if query.asks_when && dates::mentions_time(&terms::plain_words(&passage.text)) {
        parts.date += keywords::WHEN;
    }
    // A short turn seldom settles anything; a short note is simply concise.
    let words = if passage.speaker.is_some() {
        (passage.text.len() as f32 / standing::BYTES_IN_A_WORD).clamp(1.0, standing::FULL_WORDS)
    } else {
        standing::FULL_WORDS
    };
    parts.standing =
        standing::LENGTH * (words / standing::FULL_WORDS).ln() + usefulness(episode, passage.time, half_life);
    if passage.speaker.is_some() {
        parts.standing += place_in_thread(passage);
    }
}

/// A thread's opening says what it is about, and a message that ends in a question gives no answer.
fn place_in_thread(passage: &Passage) -> f32 {
    let opening = if passage.position < 2 { standing::OPENING } else { -standing::OPENING };
    opening + if passage.text.ends_with(['?', '？']) { standing::ENDS_IN_QUESTION } else { 0.0 }
}

/// What a memory is worth before any query. It is small, so it only orders near-equals.
pub fn usefulness(episode: &Episode, time: Time, half_life: f64) -> f32 {
    let age = Time::now().since(time).max(0) as f32 / DAY as f32;
    let trust = match episode.trust {
        Trust::User => standing::USERS_WORD,
        Trust::Agent => 0.0,
        Trust::External => standing::EXTERNAL,
    };
    trust
        + standing::IMPORTANCE * (f32::from(episode.importance) - standing::USUAL_IMPORTANCE)
        + standing::CONFIDENCE * episode.confidence(half_life) as f32
        + standing::RECENCY / (1.0 + age / standing::RECENT_DAYS)
        + if episode.role.is_statement() { standing::STATEMENT } else { 0.0 }
        + if episode.group.is_fleet() { standing::FLEET } else { 0.0 }
        + if episode.standing.state == State::Disputed { standing::DISPUTED } else { 0.0 }
        + if episode.drift.is_some() { standing::STALE } else { 0.0 }
}

/// The part for meaning. A passage that has no vector yet is given the likeness that its keywords
/// suggest, so that a partly embedded store favours neither kind.
pub fn meaning(likeness: Option<f32>, coverage: f32) -> f32 {
    meaning::LIKENESS * likeness.unwrap_or(guessed_likeness(coverage))
}

pub fn guessed_likeness(coverage: f32) -> f32 {
    meaning::GUESSED + meaning::GUESSED_BY_COVERAGE * coverage
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(near: [(f32, bool); 5]) -> Parts {
        let near = near.map(|(bm25, question)| Match { bm25, question, ..Match::default() });
        Scale { passage: 1.0, episode: 1.0 }.parts(&EpisodeMatch::default(), near)
    }

    #[test]
    fn an_answer_inherits_most_from_a_question_but_less_than_a_match_of_its_own_is_worth() {
        let (none, statement, question) = ((0.0, false), (1.0, false), (1.0, true));
        let scores = [
            [none, statement, none, none, none],
            [none, question, none, none, none],
            [none, none, statement, none, none],
        ];
        assert!(scores.map(|near| parts(near).total()).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn an_opening_outranks_a_later_message_and_a_statement_a_question() {
        let place =
            |position: u32, text: &str| place_in_thread(&Passage { position, text: text.into(), ..Passage::default() });
        assert!([place(9, "DHL?"), place(9, "DHL."), place(0, "DHL.")].is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn a_passage_without_a_vector_stands_between_an_unlike_and_a_like_one() {
        assert!(
            [meaning(Some(0.1), 1.0), meaning(None, 0.0), meaning(None, 1.0), meaning(Some(0.7), 0.0)]
                .is_sorted_by(|a, b| a < b)
        );
    }
}
