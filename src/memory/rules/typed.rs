//! The sentences that the user typed themselves, which habits and misses are looked for in.

use anyhow::Result;

use crate::base::text;
use crate::base::time::Time;
use crate::lang::terms::{self, Terms};
use crate::lang::{paste, prose, voice};
use crate::model::{Agent, Episode, EpisodeRow, Passage, USER};
use crate::search::refrain;
use crate::store::Store;

/// In bytes. A longer prompt is a specification or a paste, and a longer sentence is seldom said twice.
const LONGEST_PROMPT: usize = 900;
const LONGEST_SENTENCE: usize = 240;

const FEWEST_WORDS: usize = 3;

#[derive(Clone)]
pub struct Sentence {
    pub conversation: EpisodeRow,
    pub agent: Agent,
    /// Its turn's.
    pub id: String,
    pub time: Time,
    pub text: String,
    pub terms: Terms,
}

impl Sentence {
    /// Tells it from the other sentences of its conversation, and holds none of its words.
    pub fn hash(&self) -> String {
        text::fingerprint(&[&self.id, &self.text])[..12].to_owned()
    }
}

/// Those of some turns of one conversation, in order.
pub fn sentences(store: &Store, conversation: &Episode, passages: &[Passage]) -> Result<Vec<Sentence>> {
    let mut all = Vec::new();
    for turn in passages.chunk_by(|a, b| (a.part, a.record, a.time) == (b.part, b.record, b.time)) {
        let is_typed = |one: &&Passage| one.speaker.as_deref() == Some(USER) && one.part().is_users();
        let is_short = turn.iter().map(|one| one.text.len()).sum::<usize>() <= LONGEST_PROMPT;
        for passage in turn.iter().filter(is_typed).filter(|_| is_short) {
            let own = refrain::without(store, &passage.text)?;
            all.extend(typed_in(&own).into_iter().map(|text| Sentence {
                conversation: conversation.row,
                agent: conversation.agent(),
                id: conversation.passage_id(passage.serial),
                time: passage.time,
                terms: telling_terms(text),
                text: text.to_owned(),
            }));
        }
    }
    Ok(all)
}

fn typed_in(prompt: &str) -> Vec<&str> {
    let mut found = Vec::new();
    // Of an answer, what stands before the arrow is the agent's.
    for line in prompt.lines().map(|line| line.rsplit(" → ").next().unwrap_or(line)) {
        for (from, to) in prose::sentences(line) {
            let sentence = line[from..to].trim_start_matches([' ', '-', '*']).trim_end();
            let is_prose = sentence.starts_with(|c: char| c.is_alphabetic() || c == '`');
            if is_prose
                && sentence.len() <= LONGEST_SENTENCE
                && prose::word_count(sentence) >= FEWEST_WORDS
                && voice::is_typed(prompt, sentence)
                && !paste::may_hold(prompt, sentence)
            {
                found.push(sentence);
            }
        }
    }
    found
}

/// Without links, numbers and the words that only agree or plead, which differ from one saying to the next.
pub fn telling_terms(text: &str) -> Terms {
    let is_telling = |word: &&str| !word.contains("://") && !terms::is_assent(word.trim_end_matches('?'));
    let words: Vec<_> = text.split_whitespace().filter(is_telling).collect();
    let mut terms = terms::distinct(&words.join(" "));
    terms.retain(|term| !term.starts_with(|c: char| c.is_ascii_digit()));
    terms
}
