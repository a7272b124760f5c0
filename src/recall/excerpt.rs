//! The parts of one passage that are to be said.

use std::cmp::Reverse;

use anyhow::Result;

use crate::base::text;
use crate::lang::terms::{self, Term};
use crate::lang::{prose, spans};
use crate::model::{Part, Role};
use crate::search::{Hit, refrain};
use crate::store::Store;

/// In bytes. A note this short is said whole, and an excerpt of a longer one is no longer.
const WHOLE: usize = 640;

/// About how many characters a line's id, date and source take.
pub const CITATION: usize = 75;

pub struct Excerpt {
    pub hit: Hit,
    /// Each with its place in the passage, in that order.
    pub spans: Vec<(usize, String)>,
    /// It retells several turns, so it has no one speaker.
    pub retells: bool,
    /// Something later seems to take it back.
    pub is_overturned: bool,
    /// It is a commit that is said for one of its files, and is not the last to have changed that.
    pub file_changed_since: bool,
    /// It is a commit whose revert this checkout does not have.
    pub is_reverted_elsewhere: bool,
}

impl Excerpt {
    pub fn of(hit: Hit, mut spans: Vec<(usize, String)>) -> Self {
        spans.sort_by_key(|(nth, _)| *nth);
        Self {
            hit,
            spans,
            retells: false,
            is_overturned: false,
            file_changed_since: false,
            is_reverted_elsewhere: false,
        }
    }

    /// A handoff that is made of a conversation's turns.
    pub fn retelling(hit: Hit, parts: Vec<String>) -> Self {
        Self { retells: true, ..Self::of(hit, parts.into_iter().enumerate().collect()) }
    }

    pub fn whole(hit: Hit) -> Self {
        let text = hit.passage.text.clone();
        Self::of(hit, vec![(0, text)])
    }

    /// A short note whole, or else the spans that have most of the `wanted` terms.
    pub fn around(store: &Store, hit: Hit, wanted: &[Term]) -> Result<Self> {
        let text = &hit.passage.text;
        let mut all = match hit.episode.role {
            Role::Conversation => spans_of_turn(store, &hit)?,
            _ if text.len() <= WHOLE || hit.episode.is_distilled() => return Ok(Self::whole(hit)),
            _ => spans::of_person(text),
        };
        if all.is_empty() && hit.episode.role != Role::Conversation {
            all.push(text::headline(text, WHOLE));
        }
        let mut spans: Vec<_> = all.into_iter().enumerate().collect();
        spans.sort_by_cached_key(|(_, span)| Reverse(count_telling(wanted, span)));

        let mut kept = Vec::new();
        let mut bytes = 0;
        for (nth, span) in spans {
            if kept.is_empty() || bytes + span.len() <= WHOLE {
                bytes += span.len();
                kept.push((nth, span));
            }
        }
        Ok(Self::of(hit, kept))
    }

    /// About how many characters its line takes.
    pub fn size(&self) -> usize {
        CITATION + self.spans.iter().map(|(_, span)| span.len()).sum::<usize>()
    }

    /// The spans as one line, with an ellipsis where something lies between two.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut previous = None;
        for (nth, span) in &self.spans {
            if let Some(previous) = previous {
                text = spans::closed(&text);
                text.push_str(if previous + 1 == *nth { " " } else { " … " });
            }
            text.push_str(span);
            previous = Some(*nth);
        }
        text
    }
}

/// How many of the `wanted` terms a text has, everyday words apart.
pub fn count_telling(wanted: &[Term], text: &str) -> usize {
    let own = terms::distinct(text);
    wanted.iter().filter(|term| !terms::is_everyday(term) && own.contains(*term)).count()
}

/// What may be said of a turn. It loses what a wrapper added, and the words that memories were distilled from,
/// which speak for them.
pub fn spans_of_turn(store: &Store, hit: &Hit) -> Result<Vec<String>> {
    let mut text = hit.passage.prose().to_owned();
    for (_, quote) in hit.derived(store)? {
        text = text.replace(&quote, "\n\n");
    }
    Ok(match hit.passage.part() {
        part if !part.is_volunteered() => Vec::new(),
        Part::Prompt => spans::of_person(&refrain::without(store, &text)?),
        Part::Answer => {
            let answers = text.split("\n\n").filter(|answer| prose::word_count(answer) >= 3);
            answers.map(|answer| text::headline(answer, WHOLE)).collect()
        }
        _ => spans::of_agent(&text),
    })
}
