//! Keeps the keyword index in step with the passages.

use anyhow::Result;

use super::refrain;
use crate::base::text;
use crate::lang::terms::{self, Term};
use crate::model::{Episode, Kind, Part, Passage, Role};
use crate::store::{Store, Totals};

/// What the index knows of one term in one passage, in 16 bits.
#[derive(Clone, Copy)]
pub struct Posting(u16);

impl Posting {
    const QUESTION: u16 = 1 << 3;
    const SPEAKER: u16 = 1 << 4;

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(u16::from_le_bytes([bytes[0], bytes[1]]))
    }

    /// How often the text has the term, up to 7.
    pub fn count(self) -> f32 {
        f32::from(self.0 & 7)
    }

    pub fn is_question(self) -> bool {
        self.0 & Self::QUESTION != 0
    }

    /// The term is part of the speaker's name.
    pub fn is_speaker(self) -> bool {
        self.0 & Self::SPEAKER != 0
    }

    /// The passage's number of terms, up to 2,047.
    pub fn length(self) -> f32 {
        f32::from(self.0 >> 5)
    }
}

/// Stores a passage and its terms. Call it inside a transaction.
pub fn add(store: &Store, episode: &Episode, passage: &Passage) -> Result<()> {
    store.insert_passage(episode, passage)?;
    post(store, episode, passage, true);
    note_turn(store, episode, passage)
}

/// Notes what a turn of a conversation adds to the tables of branches and repeated sentences.
pub fn note_turn(store: &Store, episode: &Episode, passage: &Passage) -> Result<()> {
    if episode.role == Role::Conversation && passage.part() == Part::Prompt {
        refrain::note(store, episode, &passage.text)?;
    }
    store.note_branch(episode, passage)
}

/// Removes a passage with its terms and its vector. Call it inside a transaction.
pub fn remove(store: &Store, episode: &Episode, passage: &Passage) -> Result<()> {
    store.drop_sketch(episode, passage)?;
    store.delete_passage(episode, passage)?;
    post(store, episode, passage, false);
    Ok(())
}

/// The episode's name, where it says what the passage is about. That of a thread is given to its
/// opening message only, and a name made from the text adds nothing.
pub fn heading<'a>(episode: &'a Episode, passage: &Passage) -> Option<&'a str> {
    let applies = episode.role != Role::Conversation && (episode.kind != Kind::Message || passage.position == 0);
    let repeats = || text::one_line(text::cut(&passage.text, 400)).starts_with(episode.name.trim_end_matches('…'));
    (applies && !repeats()).then_some(&episode.name)
}

/// A passage's terms with their postings, and its length in terms.
pub fn postings(episode: &Episode, passage: &Passage) -> (foldhash::HashMap<Term, u16>, u16) {
    let mut words = terms::indexed(&passage.text);
    words.extend(heading(episode, passage).map(terms::indexed).unwrap_or_default());
    let length = words.len().clamp(1, 2047) as u16;
    let common = length << 5 | if passage.text.contains(['?', '？']) { Posting::QUESTION } else { 0 };
    let mut postings = foldhash::HashMap::<Term, u16>::with_capacity_and_hasher(words.len(), Default::default());
    for word in words {
        let posting = postings.entry(word).or_insert(common);
        *posting += u16::from(*posting & 7 < 7);
    }
    // In a conversation the speakers are roles, which nobody searches for.
    let speaker = passage.speaker.as_deref().filter(|_| episode.role != Role::Conversation);
    for word in speaker.map(terms::indexed).unwrap_or_default() {
        *postings.entry(word).or_insert(common) |= Posting::SPEAKER;
    }
    (postings, length)
}

/// Enters a passage's terms in the index, or takes them out.
pub fn post(store: &Store, episode: &Episode, passage: &Passage, present: bool) {
    let (postings, length) = postings(episode, passage);
    let entries = postings.iter().map(|(term, posting)| (&**term, present.then_some(posting.to_le_bytes())));
    store.post(&episode.group, episode.passage_key(passage.position), entries);
    let sign = if present { 1 } else { -1 };
    store.tally(&episode.group, Totals { episodes: 0, passages: sign, words: sign * i64::from(length) });
}
