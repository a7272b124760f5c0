//! The rule that one statement is shown once.

use anyhow::Result;

use super::hit::Hit;
use super::request::Search;
use super::weights::standing;
use super::{briefing, lineage};
use crate::model::{Episode, Role, State};
use crate::store::Store;

/// Takes the best `search.limit` hits. A passage gives its place to a memory distilled from it,
/// loses the words of one that no longer holds, and is not shown twice for standing in two places.
pub fn show_once(store: &Store, hits: Vec<Hit>, search: &Search) -> Result<Vec<Hit>> {
    let mut shown: Vec<Hit> = Vec::new();
    let mut texts = foldhash::HashSet::default();
    for hit in &hits {
        if shown.len() >= search.limit {
            break;
        }
        let derived = hit.derived(store)?;
        let claim = derived.iter().map(|(memory, _)| memory).find(|memory| memory.standing.state == State::Disputed);
        let distilled = match claim {
            Some(claim) => briefing::whole(store, claim.clone(), 0.0)?,
            None => {
                hits.iter().find(|other| derived.iter().any(|(memory, _)| memory.row == other.episode.row)).cloned()
            }
        };
        let standing_in = |memory: Hit| Hit { parts: hit.parts, evidence: hit.evidence, ..memory };
        let mut hit = distilled.clone().map_or_else(|| hit.clone(), standing_in);
        if distilled.is_none() && !hit.keeps_most_without_retired(store, search.as_of)? {
            continue;
        }
        let rule = disputed_rule(store, &hit.episode, search)?.map(|rule| Hit {
            parts: hit.parts,
            evidence: hit.evidence,
            ..rule
        });
        hit.parts.standing -= if rule.is_some() { standing::BELOW_ITS_RULE } else { 0.0 };
        // A document is cited for where it stands, so it may repeat another's words.
        let place = |hit: &Hit| (hit.episode.role == Role::Document).then(|| hit.key());
        shown.extend(rule.into_iter().chain([hit]).filter(|hit| texts.insert((place(hit), hit.passage.spoken()))));
    }
    shown.truncate(search.limit);
    Ok(shown)
}

/// The memory that a disputed claim is set against, which must come before it.
fn disputed_rule(store: &Store, claim: &Episode, search: &Search) -> Result<Option<Hit>> {
    let disputed = claim.standing.state == State::Disputed && search.channels.is_empty();
    let rule = if disputed { lineage::rules_against(store, claim)?.into_iter().next() } else { None };
    rule.filter(|rule| search.scope.allows(&rule.group)).map_or(Ok(None), |rule| briefing::whole(store, rule, 0.0))
}
