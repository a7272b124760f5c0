//! Decides whether a result is worth saying unasked.
//!
//! A score only orders results, and something always comes first. The gate instead asks how
//! unlikely a match is to be chance, which has to hold among three memories and among 100,000.

use serde::Serialize;

use super::keywords::Matches;
use super::query::Query;
use super::weights::{bm25::IMAGINED_PASSAGES, gate};
use crate::lang::terms;
use crate::model::{PassageKey, Role};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Evidence {
    /// How many of the query's terms the passage has, everyday words apart.
    pub terms: usize,
    /// The rarity of the terms that it has, in nats, more for those that it repeats.
    pub rarity: f32,
    /// The share of the query's rarity that it has.
    pub coverage: f32,
    /// How far its words are beyond chance; 1 is convincing by itself.
    pub keywords: f32,
    /// How alike the two meanings are, from 0 to 1, if both are known.
    pub likeness: Option<f32>,
    /// At the default threshold, 1 or more is injected.
    pub relevance: f32,
}

impl Evidence {
    pub fn weigh(query: &Query, matches: &Matches, key: PassageKey, likeness: Option<f32>) -> Self {
        let (mut terms, mut rarity, mut covered) = (0, 0.0, 0.0);
        for (number, emphasis) in matches.terms_in(key).filter(|(number, _)| *number < query.wanted) {
            terms += usize::from(!terms::is_everyday(&query.terms[number]));
            rarity += matches.rarity[number] * emphasis;
            covered += matches.rarity[number];
        }
        let coverage = covered / matches.rarity[..query.wanted].iter().sum::<f32>().max(f32::MIN_POSITIVE);
        // More passages, and more words to choose from, both give chance more tries.
        let growth = matches.size - IMAGINED_PASSAGES.ln();
        let chance =
            gate::CHANCE + gate::CHANCE_BY_TERMS * (query.wanted.max(1) as f32).ln() + gate::CHANCE_BY_SIZE * growth;
        let keywords = if terms == 0 { 0.0 } else { rarity * (1.0 + gate::COVERAGE * coverage) / chance };
        let mut evidence = Self { terms, rarity, coverage, keywords, likeness, relevance: 0.0 };
        evidence.judge(query, 0, Role::Note);
        evidence
    }

    /// Works out the relevance of one among `rivals` of its kind. A few notes beside a long
    /// history compete only with each other.
    pub fn judge(&mut self, query: &Query, rivals: i64, role: Role) {
        let bar = gate::BAR + gate::BAR_BY_RIVALS * (1.0 + rivals as f32 / IMAGINED_PASSAGES).ln();
        // A long prompt shares a handful of words with some passage or other of any history.
        let dilution = if role.is_statement() {
            1.0
        } else {
            1.0 + gate::DILUTION * query.wanted.saturating_sub(gate::UNDILUTED_TERMS) as f32
        };
        let keywords = self.keywords / dilution;
        // Stray words in common are what the model sees through, so only those beyond chance add much.
        let words = gate::STRAY_WORDS * keywords.min(1.0) + gate::TELLING_WORDS * (keywords - 1.0).clamp(0.0, 1.0);
        self.relevance = match self.likeness {
            _ if query.is_chatter() => 0.0,
            Some(likeness) => (likeness + words) / bar,
            None => keywords,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relevance(prompt: &str, keywords: f32, likeness: Option<f32>, rivals: i64, role: Role) -> f32 {
        let mut evidence = Evidence { keywords, likeness, ..Evidence::default() };
        evidence.judge(&Query::plain(prompt), rivals, role);
        evidence.relevance
    }

    #[test]
    fn a_likeness_that_passes_among_a_few_notes_is_chance_among_many() {
        assert!(relevance("courier cutoff", 0.0, Some(0.35), 10, Role::Note) > 1.0);
        assert!(relevance("courier cutoff", 0.0, Some(0.35), 100_000, Role::Note) < 1.0);
    }

    #[test]
    fn only_keywords_beyond_chance_lift_a_faint_likeness() {
        assert!(relevance("courier cutoff", 1.0, Some(0.1), 10, Role::Note) < 1.0);
        assert!(relevance("courier cutoff", 2.0, Some(0.1), 10, Role::Note) > 1.0);
    }

    #[test]
    fn a_long_prompt_dilutes_a_document_but_not_a_note() {
        let long: String = (0..60).map(|nth| format!("word{nth} ")).collect();
        assert_eq!(relevance(&long, 1.2, None, 10, Role::Note), 1.2);
        assert!(relevance(&long, 1.2, None, 10, Role::Document) < 1.0);
    }

    #[test]
    fn everyday_words_alone_never_pass() {
        assert_eq!(relevance("run the tests again", 5.0, Some(0.9), 10, Role::Note), 0.0);
    }
}
