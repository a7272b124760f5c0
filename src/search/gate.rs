//! Decides whether a result is worth saying unasked.
//!
//! A score only orders results, and something always comes first. The gate instead asks how
//! unlikely a match is to be chance, which has to hold among three memories and among 100,000.

use serde::Serialize;

use super::keywords::Matches;
use super::query::Query;
use super::terms;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Evidence {
    /// How many of the query's terms the passage has, everyday words apart.
    pub terms: usize,
    /// The rarity of the terms that it has, in nats.
    pub rarity: f32,
    /// That, as a share of the whole query's.
    pub coverage: f32,
    /// The cosine between the two meanings, if both are known.
    pub likeness: Option<f32>,
    /// At the default threshold, 1 or more is injected.
    pub relevance: f32,
}

impl Evidence {
    pub fn weigh(query: &Query, matches: &Matches, mask: u128, likeness: Option<f32>) -> Self {
        let shared = || (0..query.wanted).filter(|bit| mask >> bit & 1 == 1);
        let terms = shared().filter(|&bit| !terms::is_everyday(&query.terms[bit])).count();
        let rarity = shared().map(|bit| matches.rarity[bit]).fold(0.0, |sum, one| sum + one);
        let coverage = rarity / matches.rarity[..query.wanted].iter().sum::<f32>().max(f32::MIN_POSITIVE);
        // More passages, and more words to choose from, both give chance more tries.
        let chance = matches.size + 2.0 * (query.wanted.max(1) as f32).ln();
        let by_keywords = rarity / chance * (0.6 + 0.7 * coverage);
        let relevance = match likeness {
            _ if query.is_chatter() => 0.0,
            Some(likeness) => (likeness + 0.1 * by_keywords) / (0.33 + 0.02 * matches.size),
            None if terms == 0 => 0.0,
            None => by_keywords,
        };
        Self { terms, rarity, coverage, likeness, relevance }
    }

    /// Why the prompt hook would or would not inject it.
    pub fn verdict(&self, query: &Query, threshold: f32) -> String {
        if query.is_chatter() {
            return "silent: the prompt has only everyday words".into();
        }
        let (action, relation) =
            if self.relevance >= threshold { ("injects", "reaches") } else { ("silent", "is under") };
        let meaning = self.likeness.map_or("keywords only".into(), |likeness| format!("likeness {likeness:.2}"));
        format!(
            "{action}: relevance {:.2} {relation} the threshold {threshold:.2} ({meaning}; {} covering {:.0}% of the query)",
            self.relevance,
            crate::text::count(self.terms, "telling word"),
            100.0 * self.coverage
        )
    }
}
