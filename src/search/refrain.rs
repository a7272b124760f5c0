//! Finds the text that a wrapper or a template puts into many prompts, by its repetition alone.
//!
//! People repeat themselves too, and what they repeat matters. So a short text counts only once it
//! has come very often, and a short prompt that is nothing else is always the user's own.

use std::ops::Range;

use anyhow::Result;

use crate::base::text;
use crate::lang::{prose, spans};
use crate::model::{Episode, EpisodeRow};
use crate::store::Store;

/// A sentence is repeated once the prompts of this many conversations have held it.
const REPEATED: usize = 3;

/// In bytes. Fewer repeated ones than this are a wrapper's only in `VERY_OFTEN` conversations.
const BLOCK: usize = 120;

/// The same holds up to this length for text that is nothing but rules, which people do type again.
const FEW_RULES: usize = 300;
const VERY_OFTEN: usize = 8;

/// In bytes.
const HABIT: usize = 200;

const FEWEST_LETTERS: usize = 10;

/// Wrappers add to the ends of a prompt, so only this many sentences are looked at, half from each.
const MOST_SENTENCES: usize = 80;

/// An error that is pasted again and again is exactly what memory is for.
const ERROR_SIGNS: [&str; 7] = ["error:", "Error:", "ERROR", "Exception", "FAIL", "panic", "fatal:"];

/// Each sentence with its hash, which leaves out paths and numbers, since a template fills those in.
fn marked(prompt: &str) -> Vec<(Range<usize>, i64)> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for line in prompt.split_inclusive('\n') {
        sentences.extend(prose::sentences(line.trim_end()).into_iter().map(|(from, to)| start + from..start + to));
        start += line.len();
    }
    if sentences.len() > MOST_SENTENCES {
        sentences.drain(MOST_SENTENCES / 2..sentences.len() - MOST_SENTENCES / 2);
    }
    let mark = |range: Range<usize>| {
        let sentence = &prompt[range.clone()];
        let varies =
            |word: &&str| !word.starts_with('<') && word.bytes().any(|byte| matches!(byte, b'0'..=b'9' | b'/' | b'\\'));
        let mut fixed = String::with_capacity(sentence.len());
        sentence.split_whitespace().filter(|word| !varies(word)).for_each(|word| text::push_letters(&mut fixed, word));
        let counts = fixed.len() >= FEWEST_LETTERS && !ERROR_SIGNS.iter().any(|sign| sentence.contains(sign));
        counts.then(|| (range, text::mark(&fixed)))
    };
    sentences.into_iter().filter_map(mark).collect()
}

pub fn marks(prompt: &str) -> Vec<i64> {
    marked(prompt).into_iter().map(|(_, mark)| mark).collect()
}

pub fn note(store: &Store, conversation: &Episode, marks: &[i64]) -> Result<()> {
    marks.iter().try_for_each(|mark| store.note_refrain(*mark, conversation, VERY_OFTEN))
}

/// A stored prompt, with a paragraph break in place of what a wrapper added.
pub fn without(store: &Store, prompt: &str) -> Result<String> {
    strip(store, prompt, 0)
}

/// The same for a prompt that is being sent, and so is one more than the store has counted.
pub fn without_in_new(store: &Store, prompt: &str) -> Result<String> {
    strip(store, prompt, 1)
}

fn strip(store: &Store, prompt: &str, unstored: usize) -> Result<String> {
    let mut repeated = Vec::new();
    for (range, mark) in marked(prompt) {
        let conversations = store.holders_of_refrain(mark)?.len() + unstored;
        repeated.extend((conversations >= REPEATED).then_some((range, conversations)));
    }
    let bytes: usize = repeated.iter().map(|(range, _)| range.len()).sum();
    if bytes < BLOCK || (bytes < FEW_RULES && repeated.iter().all(|(range, _)| spans::is_rule(&prompt[range.clone()])))
    {
        repeated.retain(|(_, conversations)| *conversations >= VERY_OFTEN);
    }
    let (mut kept, mut from) = (String::new(), 0);
    for (range, _) in &repeated {
        kept.extend([&prompt[from..range.start], "\n\n"]);
        from = range.end;
    }
    kept.push_str(&prompt[from..]);
    let is_habit = prompt.len() < HABIT && !kept.contains(char::is_alphanumeric);
    Ok(if is_habit { prompt } else { kept.trim() }.to_owned())
}

/// The rows of the conversations whose prompts have a repeated sentence in common with this one.
pub fn fellows(store: &Store, prompt: &str) -> Result<Vec<EpisodeRow>> {
    let mut rows = Vec::new();
    for (_, mark) in marked(prompt) {
        rows.extend(Some(store.holders_of_refrain(mark)?).filter(|rows| rows.len() >= REPEATED).unwrap_or_default());
    }
    rows.sort_unstable();
    rows.dedup();
    Ok(rows)
}
