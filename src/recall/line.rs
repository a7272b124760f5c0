//! The unit that is ranked: a short memory, or a few sentences of a longer passage.

use std::rc::Rc;

use anyhow::Result;

use super::commits;
use super::excerpt::{self, Excerpt};
use super::signals::{Signal, Signals};
use crate::base::time::Time;
use crate::lang::terms::{self, Term, Terms};
use crate::model::{Channel, PassageKey, Role};
use crate::search::Hit;
use crate::store::Store;

#[derive(Clone)]
pub struct Line {
    pub hit: Rc<Hit>,
    /// Its place among the lines of its passage.
    pub nth: usize,
    pub text: String,
    pub terms: Terms,
    pub signals: Signals,
    /// The log-odds that the prompt needs it.
    pub score: f32,
    /// A later line seems to take it back.
    pub is_overturned: bool,
}

impl Line {
    pub fn unscored(hit: Rc<Hit>, nth: usize, text: String) -> Self {
        let terms = terms::distinct(&text);
        Self { hit, nth, text, terms, signals: Signals::default(), score: f32::MIN, is_overturned: false }
    }

    pub fn is_turn(&self) -> bool {
        self.hit.episode.role == Role::Conversation
    }

    pub fn is_users(&self) -> bool {
        self.is_turn() && self.hit.passage.part().is_users()
    }

    /// Whether it was put into the memory on purpose, as a note or a source's text.
    pub fn is_note(&self) -> bool {
        self.signals.of(Signal::Note) > 0.0
    }

    /// When it was said. Within one second, the order of storing decides.
    pub fn moment(&self) -> (Time, PassageKey) {
        (self.hit.passage.time, self.hit.key())
    }

    pub fn is(&self, other: &Self) -> bool {
        self.shares_passage(other) && self.nth == other.nth
    }

    pub fn shares_passage(&self, other: &Self) -> bool {
        self.hit.key() == other.hit.key()
    }
}

/// A turn gives a line for each of its spans. Anything else gives one, which has most of the `wanted` terms.
pub fn cut(store: &Store, mut hit: Hit, wanted: &[Term]) -> Result<Vec<Line>> {
    let texts = if hit.episode.role == Role::Conversation {
        excerpt::spans_of_turn(store, &hit)?
    } else if hit.episode.channel == Channel::Git && hit.episode.role == Role::Document {
        let message = commits::message(store, hit.episode)?;
        hit = message.hit.clone();
        vec![message.text()]
    } else if hit.keeps_most_without_retired(store, None)? {
        vec![Excerpt::around(store, hit.clone(), wanted)?.text()]
    } else {
        Vec::new()
    };
    let hit = Rc::new(hit);
    Ok(texts.into_iter().enumerate().map(|(nth, text)| Line::unscored(hit.clone(), nth, text)).collect())
}

/// One excerpt for each passage, in the order in which the passages first come.
pub fn by_passage(lines: &[Line]) -> Vec<Excerpt> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for first in lines {
        if excerpts.iter().any(|excerpt| excerpt.hit.key() == first.hit.key()) {
            continue;
        }
        let own: Vec<_> = lines.iter().filter(|line| line.shares_passage(first)).collect();
        let spans = own.iter().map(|line| (line.nth, line.text.clone())).collect();
        let mut excerpt = Excerpt::of(Hit::clone(&first.hit), spans);
        excerpt.is_overturned = own.iter().any(|line| line.is_overturned);
        excerpts.push(excerpt);
    }
    excerpts
}
