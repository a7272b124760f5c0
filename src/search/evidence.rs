//! Measures how unlikely a match is to be chance.
//!
//! A score only orders results, and something always comes first. Evidence says whether a result has anything to do
//! with the query at all, and means the same among three memories as among 100,000.

use serde::Serialize;

use super::keywords::Matches;
use super::query::Query;
use super::weights::{bm25::IMAGINED_PASSAGES, chance, convincing};
use crate::lang::terms;
use crate::model::PassageKey;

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
}

impl Evidence {
    pub fn weigh(query: &Query, matches: &Matches, key: PassageKey, likeness: Option<f32>) -> Self {
        let mut evidence = Self { likeness, ..Self::default() };
        let mut covered = 0.0;
        for (number, emphasis) in matches.terms_in(key).filter(|(number, _)| *number < query.wanted) {
            evidence.terms += usize::from(!terms::is_everyday(&query.terms[number]));
            evidence.rarity += matches.rarity[number] * emphasis;
            covered += matches.rarity[number];
        }
        let asked: f32 = matches.rarity[..query.wanted].iter().sum();
        evidence.coverage = covered / asked.max(f32::MIN_POSITIVE);

        if evidence.terms > 0 {
            let rarity = evidence.rarity * (1.0 + chance::COVERAGE * evidence.coverage);
            evidence.keywords = rarity / rarity_by_chance(query.wanted, matches.size);
        }
        evidence
    }

    /// Whether the result is likely to be about what was asked, rather than merely the nearest that there is.
    pub fn is_convincing(&self) -> bool {
        self.keywords >= convincing::KEYWORDS
            || self.coverage >= convincing::COVERAGE
            || self.likeness.is_some_and(|likeness| likeness >= convincing::LIKENESS)
    }
}

/// More passages, and more words to choose from, both give chance more tries. `size` is the logarithm of the
/// number of passages.
fn rarity_by_chance(terms: usize, size: f32) -> f32 {
    let growth = size - IMAGINED_PASSAGES.ln();
    chance::LEAST + chance::BY_TERMS * (terms.max(1) as f32).ln() + chance::BY_SIZE * growth
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chance_gives_more_to_a_long_query_and_in_a_large_memory() {
        let small = IMAGINED_PASSAGES.ln();
        assert!(rarity_by_chance(30, small) > rarity_by_chance(3, small));
        assert!(rarity_by_chance(3, 100_000_f32.ln()) > 2.0 * rarity_by_chance(3, small));
    }
}
