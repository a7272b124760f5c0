//! A result, and the rule that one statement is shown once.

use anyhow::Result;

use super::gate::Evidence;
use super::rank::Parts;
use super::{Search, briefing};

use crate::memory::remove::GAP;
use crate::memory::{Episode, Passage, Role, State, echo, lineage};
use crate::scope::Scope;
use crate::store::Store;
use crate::time::Time;

#[derive(Clone)]
pub struct Hit {
    pub episode: Episode,
    pub passage: Passage,
    pub parts: Parts,
    pub evidence: Evidence,
}

impl Hit {
    /// A result that no query chose.
    pub fn unasked(episode: Episode, passage: Passage, standing: f32) -> Self {
        Self { episode, passage, parts: Parts { standing, ..Parts::default() }, evidence: Evidence::default() }
    }

    pub fn id(&self) -> String {
        self.episode.passage_id(self.passage.serial)
    }

    pub fn key(&self) -> i64 {
        self.episode.passage_key(self.passage.position)
    }

    pub fn score(&self) -> f32 {
        self.parts.total()
    }

    /// The passage's own link, else its episode's citation.
    pub fn source(&self) -> &str {
        self.passage.link.as_deref().unwrap_or(&self.episode.source)
    }

    /// The memories that were distilled from this passage, each with its quote.
    pub fn derived(&self, store: &Store) -> Result<Vec<(Episode, String)>> {
        let mut derived = Vec::new();
        for support in store.supports_from(&self.episode, Some(self.passage.serial))? {
            derived.extend(store.episode_at(&Scope::All, support.memory)?.map(|memory| (memory, support.quote)));
        }
        Ok(derived)
    }

    /// Puts a gap for the words of each memory that no longer holds, and for a reply's echo of them.
    fn leave_out_retired(&mut self, store: &Store, as_of: Option<Time>) -> Result<()> {
        let (serial, talk) = (self.passage.serial, self.episode.role == Role::Conversation);
        // Any turn of a conversation may have given it its name, or be what this one answers.
        for support in store.supports_from(&self.episode, (!talk).then_some(serial))? {
            let Some(memory) = store.episode_at(&Scope::All, support.memory)? else { continue };
            if memory.holds(as_of) || as_of.is_some_and(|moment| memory.time > moment) {
                continue;
            }
            let answers = || {
                Ok::<_, anyhow::Error>(
                    echo::replies_to(store, &self.episode, support.serial)?.iter().any(|reply| reply.serial == serial),
                )
            };
            if support.serial == serial {
                self.passage.text = self.passage.text.replace(&support.quote, GAP);
            } else if talk && answers()? {
                self.passage.text = echo::without(&support.quote, &self.passage.text);
            }
            if talk && support.quote.contains(self.episode.name.trim_end_matches('…')) {
                self.episode.name = "A conversation".into();
            }
        }
        Ok(())
    }
}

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
        if distilled.is_none() {
            let whole = hit.passage.text.len();
            hit.leave_out_retired(store, search.as_of)?;
            if hit.passage.text.len() * 2 < whole {
                continue;
            }
        }
        let rule = disputed_rule(store, &hit.episode, search)?.map(|rule| Hit {
            parts: hit.parts,
            evidence: hit.evidence,
            ..rule
        });
        hit.parts.standing -= if rule.is_some() { 0.01 } else { 0.0 };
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
    let rule = if disputed { lineage::rule_against(store, claim)? } else { None };
    rule.filter(|rule| search.scope.allows(&rule.group)).map_or(Ok(None), |rule| briefing::whole(store, rule, 0.0))
}
