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

/// What the index needs of a conversation's turn, which another thread can work out beforehand.
pub struct Digest {
    postings: Vec<(Term, u16)>,
    length: u16,
    /// Those of its sentences, if it is a prompt.
    marks: Option<Vec<i64>>,
}

impl Digest {
    pub fn of(text: &str, part: Option<Part>) -> Self {
        let (postings, length) = postings_of(text, None, None);
        let marks = (part == Some(Part::Prompt)).then(|| refrain::marks(text));
        Self { postings: postings.into_iter().collect(), length, marks }
    }

    /// Does what [`add`] does.
    pub fn add(&self, store: &Store, conversation: &Episode, turn: &Passage) -> Result<()> {
        store.insert_passage(conversation, turn)?;
        enter(
            store,
            conversation,
            turn,
            self.postings.iter().map(|(term, posting)| (term, posting)),
            self.length,
            true,
        );
        match self.marks.as_ref().filter(|_| turn.part() == Part::Prompt) {
            Some(marks) => {
                refrain::note(store, conversation, marks).and_then(|()| store.note_branch(conversation, turn))
            }
            None => note_turn(store, conversation, turn),
        }
    }
}

/// Notes what a turn of a conversation adds to the tables of branches and repeated sentences.
pub fn note_turn(store: &Store, episode: &Episode, passage: &Passage) -> Result<()> {
    if episode.role == Role::Conversation && passage.part() == Part::Prompt {
        refrain::note(store, episode, &refrain::marks(&passage.text))?;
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
    // In a conversation the speakers are roles, which nobody searches for.
    let speaker = passage.speaker.as_deref().filter(|_| episode.role != Role::Conversation);
    postings_of(&passage.text, heading(episode, passage), speaker)
}

fn postings_of(text: &str, heading: Option<&str>, speaker: Option<&str>) -> (foldhash::HashMap<Term, u16>, u16) {
    let mut words = terms::indexed(text);
    words.extend(heading.map(terms::indexed).unwrap_or_default());
    let length = words.len().clamp(1, 2047) as u16;
    let common = length << 5 | if text.contains(['?', '？']) { Posting::QUESTION } else { 0 };
    let mut postings = foldhash::HashMap::<Term, u16>::with_capacity_and_hasher(words.len(), Default::default());
    for word in words {
        let posting = postings.entry(word).or_insert(common);
        *posting += u16::from(*posting & 7 < 7);
    }
    for word in speaker.map(terms::indexed).unwrap_or_default() {
        *postings.entry(word).or_insert(common) |= Posting::SPEAKER;
    }
    (postings, length)
}

/// Enters a passage's terms in the index, or takes them out.
pub fn post(store: &Store, episode: &Episode, passage: &Passage, present: bool) {
    let (postings, length) = postings(episode, passage);
    enter(store, episode, passage, postings.iter(), length, present);
}

fn enter<'a>(
    store: &Store,
    episode: &Episode,
    passage: &Passage,
    postings: impl Iterator<Item = (&'a Term, &'a u16)>,
    length: u16,
    present: bool,
) {
    let entries = postings.map(|(term, posting)| (&**term, present.then_some(posting.to_le_bytes())));
    store.post(&episode.group, episode.passage_key(passage.position), entries);
    let sign = if present { 1 } else { -1 };
    store.tally(&episode.group, Totals { episodes: 0, passages: sign, words: sign * i64::from(length) });
}
