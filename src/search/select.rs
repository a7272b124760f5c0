//! Chooses among the results that the gate has weighed.

use super::hit::Hit;

/// Once a result passes the gate, a weaker one is shown if it has this share of the best one's
/// relevance. It need not reach the threshold itself: once the subject is known to be in the
/// memory, the right result is often not the first.
pub const COMPANY: f32 = 0.65;

/// The least relevance that gets a result injected beside these others.
fn least(hits: &[Hit], threshold: f32) -> f32 {
    let best = hits.iter().map(|hit| hit.evidence.relevance).fold(0.0, f32::max);
    if best < threshold { threshold } else { (COMPANY * best.min(2.0 * threshold)).max(f32::MIN_POSITIVE) }
}

/// What a hook says of these results: at most `limit`, in their order.
pub fn select(mut hits: Vec<Hit>, limit: usize, threshold: f32) -> Vec<Hit> {
    let least = least(&hits, threshold);
    hits.retain(|hit| hit.evidence.relevance >= least);
    // Standing breaks near-ties, so that the project's own memory beats the fleet's.
    let worth = |hit: &Hit| hit.evidence.relevance + 0.1 * hit.parts.standing;
    hits.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    hits.truncate(limit);
    hits.sort_by(|a, b| b.score().total_cmp(&a.score()));
    hits
}
