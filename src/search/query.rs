//! What a search looks for, worked out once from the words it was given.

use anyhow::Result;

use super::syntax::Condition;
use crate::base::text;
use crate::base::time::Time;
use crate::lang::dates::{self, Period};
use crate::lang::foreign;
use crate::lang::terms::{self, Term};

/// Each term has a bit in a `u128`.
pub const MAX_TERMS: usize = 128;

const HEAD: usize = 3000;

const TAIL: usize = 1000;

/// In bytes. In a longer text, dates and names belong to what was pasted and not to the question.
const SHORT: usize = 400;

pub struct Query {
    pub text: String,
    pub terms: Vec<Term>,
    /// How many of `terms` count towards a match. The rest are only there to be excluded.
    pub wanted: usize,
    pub condition: Option<Condition>,
    pub periods: Vec<Period>,
    pub asks_when: bool,
}

impl Query {
    /// Reads text as words alone. Of a long paste it keeps both ends, where the question is.
    pub fn plain(given: &str) -> Self {
        let text = match given.len().checked_sub(HEAD + TAIL) {
            Some(1..) => format!(
                "{}\n{}",
                &given[..given.floor_char_boundary(HEAD)],
                &given[given.ceil_char_boundary(given.len() - TAIL)..]
            ),
            _ => given.to_owned(),
        };
        let mut terms = distinct(terms::asked(&text));
        foreign::drop_little_words(&text, &mut terms);
        if terms.len() > MAX_TERMS {
            terms.drain(MAX_TERMS * 3 / 4..terms.len() - MAX_TERMS / 4);
        }
        let words = if text.len() < SHORT { terms::plain_words(&text) } else { Vec::new() };
        let asks_when = words.first().is_some_and(|first| first == "when");
        Self {
            wanted: terms.len(),
            terms,
            condition: None,
            periods: dates::periods(&words, Time::now()),
            asks_when,
            text,
        }
    }

    /// Reads text that may hold operators and phrases.
    pub fn with_syntax(given: &str) -> Result<Self> {
        let Some(condition) = Condition::parse(given)? else { return Ok(Self::plain(given)) };
        let wanted = distinct(condition.terms(false)).len();
        let terms = distinct([condition.terms(false), condition.terms(true)].concat());
        anyhow::ensure!(
            terms.len() <= MAX_TERMS,
            "the query has more than {}: shorten it",
            text::count(MAX_TERMS, "word")
        );
        Ok(Self {
            text: given.to_owned(),
            terms,
            wanted,
            condition: Some(condition),
            periods: Vec::new(),
            asks_when: false,
        })
    }

    pub fn is_short(&self) -> bool {
        self.text.len() < SHORT
    }

    /// Whether it only steers the conversation, like "run the tests again". More everyday words than that, as in
    /// "fix the review comments", name an activity.
    pub fn is_chatter(&self) -> bool {
        self.terms.len() <= 2 && self.terms.iter().all(|term| terms::is_everyday(term))
    }

    /// Whether it only asks for what is done in every project, like "commit this and push to origin".
    pub fn is_chore(&self) -> bool {
        self.terms.iter().all(|term| terms::is_routine(term))
    }

    /// Whether a word of a result is one that was asked for.
    pub fn matches_word(&self, word: &str) -> bool {
        terms::indexed(word).iter().any(|term| self.terms[..self.wanted].contains(term))
    }

    /// Whether a passage with the terms in `mask` meets the query's condition; `None` if only its
    /// text can tell.
    pub fn admits(&self, mask: u128, text: Option<&str>) -> Option<bool> {
        let has =
            |term: &Term| self.terms.iter().position(|known| known == term).is_some_and(|bit| mask >> bit & 1 == 1);
        self.condition.as_ref().map_or(Some(true), |condition| condition.holds(&has, text))
    }
}

fn distinct(mut terms: Vec<Term>) -> Vec<Term> {
    let mut seen = foldhash::HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}
