//! Chooses among the results that the gate has weighed.

use super::hit::Hit;
use super::weights::gate::{COMPANY, MOST_LEAD, STANDING};

/// The least relevance that gets a result injected beside these others.
fn least(hits: &[Hit], threshold: f32) -> f32 {
    let best = hits.iter().map(|hit| hit.evidence.relevance).fold(0.0, f32::max);
    if best < threshold { threshold } else { (COMPANY * best.min(MOST_LEAD * threshold)).max(f32::MIN_POSITIVE) }
}

/// What a hook says of these results: at most `limit`, in their order.
pub fn select(mut hits: Vec<Hit>, limit: usize, threshold: f32) -> Vec<Hit> {
    let least = least(&hits, threshold);
    hits.retain(|hit| hit.evidence.relevance >= least);
    let worth = |hit: &Hit| hit.evidence.relevance + STANDING * hit.parts.standing;
    hits.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    hits.truncate(limit);
    hits.sort_by(|a, b| b.score().total_cmp(&a.score()));
    hits
}
