//! Recognises a rule that has been corrected or has expired, wherever a conversation repeated it.

use std::cell::OnceCell;

use anyhow::Result;

use crate::base::time::Time;
use crate::lang::terms::{self, Terms};
use crate::lang::{prose, similar};
use crate::model::{Episode, Scope};
use crate::search::lineage;
use crate::store::Store;

/// How many retired statements are compared with what is about to be said.
const NEWEST: usize = 200;

pub struct Outdated(Vec<Retired>);

struct Retired {
    episode: Episode,
    text: String,
    subjects: Terms,
    /// The terms that it has and its correction lacks, and the reverse.
    change: OnceCell<(Terms, Terms)>,
}

impl Outdated {
    pub fn within(store: &Store, scope: &Scope) -> Result<Self> {
        let mut retired = Vec::new();
        for episode in
            store.retired_statements(scope, NEWEST)?.into_iter().filter(|one| !one.holds(None) && !one.retells())
        {
            let text = store.body(&episode)?;
            retired.push(Retired {
                subjects: similar::subjects(&text).into_iter().collect(),
                episode,
                text,
                change: OnceCell::new(),
            });
        }
        Ok(Self(retired))
    }

    /// A text that was said at `time`, without the sentences that state one of them.
    pub fn left_out_of(&self, store: &Store, text: &str, time: Time) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        let mut standing = Vec::new();
        for (from, to) in prose::sentences(text) {
            let words = terms::distinct(&text[from..to]);
            if !self.0.iter().any(|retired| retired.is_stated_by(store, &words, time)) {
                standing.push(&text[from..to]);
            }
        }
        standing.join(" ")
    }
}

impl Retired {
    fn is_stated_by(&self, store: &Store, words: &Terms, time: Time) -> bool {
        let shared = self.subjects.intersection(words).count();
        // What was said after pbg learnt of the change may be a further change.
        let learnt = self.episode.standing.expired_at.max(self.episode.standing.invalid_at);
        if shared < 2 || learnt.is_some_and(|learnt| time > learnt) {
            return false;
        }
        let (dropped, added) = self.change.get_or_init(|| self.change(store).unwrap_or_default());
        let count = |terms: &Terms| terms.intersection(words).count();
        let echoes = 3 * shared >= 2 * self.subjects.len();
        let takes_the_old_side =
            !dropped.is_empty() && 2 * count(dropped) >= dropped.len() && 3 * shared >= self.subjects.len();
        (echoes || takes_the_old_side) && (added.is_empty() || 2 * count(added) <= added.len())
    }

    fn change(&self, store: &Store) -> Result<(Terms, Terms)> {
        let Some(correction) = lineage::correction_of(store, &self.episode)? else { return Ok(Default::default()) };
        let all = |text: &str| terms::asked(text).into_iter().collect::<Terms>();
        let (old, new) = (all(&self.text), all(&store.body(&correction)?));
        Ok((&old - &new, &new - &old))
    }
}
