//! A result: a passage with its episode and its score.

use anyhow::Result;

use super::evidence::Evidence;
use super::rank::Parts;
use crate::base::time::Time;
use crate::lang::echo::{self, GAP};
use crate::model::{Episode, Passage, PassageKey, Role, Scope};
use crate::store::Store;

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

    pub fn key(&self) -> PassageKey {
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

    /// Leaves out the words that no longer hold, and says whether at least half of the passage is left.
    pub fn keeps_most_without_retired(&mut self, store: &Store, as_of: Option<Time>) -> Result<bool> {
        let whole = self.passage.text.len();
        self.leave_out_retired(store, as_of)?;
        Ok(self.passage.text.len() * 2 >= whole)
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
                    store.replies_to(&self.episode, support.serial)?.iter().any(|reply| reply.serial == serial),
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
