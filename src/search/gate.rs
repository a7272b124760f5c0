//! Decides whether a result is worth saying unasked.
//!
//! A score only orders results, and something always comes first. The gate instead asks how
//! unlikely a match is to be chance, which has to hold among three memories and among 100,000.

use serde::Serialize;

use super::keywords::{IMAGINED_PASSAGES, Matches};
use super::query::Query;
use crate::lang::terms;
use crate::model::Role;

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
    pub fn weigh(query: &Query, matches: &Matches, key: i64, likeness: Option<f32>) -> Self {
        let (mut terms, mut rarity, mut covered) = (0, 0.0, 0.0);
        for (number, emphasis) in matches.terms_in(key).filter(|(number, _)| *number < query.wanted) {
            terms += usize::from(!terms::is_everyday(&query.terms[number]));
            rarity += matches.rarity[number] * emphasis;
            covered += matches.rarity[number];
        }
        let coverage = covered / matches.rarity[..query.wanted].iter().sum::<f32>().max(f32::MIN_POSITIVE);
        // More passages, and more words to choose from, both give chance more tries.
        let growth = matches.size - IMAGINED_PASSAGES.ln();
        let chance = 6.0 + 2.0 * (query.wanted.max(1) as f32).ln() + 2.3 * growth;
        let keywords = if terms == 0 { 0.0 } else { rarity * (1.0 + 0.5 * coverage) / chance };
        let mut evidence = Self { terms, rarity, coverage, keywords, likeness, relevance: 0.0 };
        evidence.judge(query, 0, Role::Note);
        evidence
    }

    /// Works out the relevance of one among `rivals` of its kind. A few notes beside a long
    /// history compete only with each other.
    pub fn judge(&mut self, query: &Query, rivals: i64, role: Role) {
        let bar = 0.27 + 0.035 * (1.0 + rivals as f32 / IMAGINED_PASSAGES).ln();
        // A long prompt shares a handful of words with some passage or other of any history.
        let dilution = if role.is_statement() { 1.0 } else { 1.0 + 0.008 * query.wanted.saturating_sub(10) as f32 };
        let keywords = self.keywords / dilution;
        // Stray words in common are what the model sees through, so only those beyond chance add much.
        let words = 0.05 * keywords.min(1.0) + 0.3 * (keywords - 1.0).clamp(0.0, 1.0);
        self.relevance = match self.likeness {
            _ if query.is_chatter() => 0.0,
            Some(likeness) => (likeness + words) / bar,
            None => keywords,
        };
    }
}
