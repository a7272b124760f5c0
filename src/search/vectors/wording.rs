//! What a model is given of a passage.

use anyhow::Result;

use crate::embed::embedder::{Embedder, Purpose, normalise};
use crate::lang::prose;
use crate::model::{Episode, Passage, Role};
use crate::search::index;

const MOST_SENTENCES: usize = 16;

/// In words. What is shorter is a label or a scrap of code.
const SHORTEST_SENTENCE: usize = 4;

#[derive(Default, PartialEq)]
pub struct Wording {
    /// The text with its heading. Who spoke is left to the keyword index.
    whole: String,
    /// A prompt usually bears on one sentence of a note or a document, and in the vector of the
    /// whole the opening drowns the rest. Messages are too many to be read twice.
    sentences: Vec<String>,
}

impl Wording {
    pub fn of(episode: &Episode, passage: &Passage) -> Self {
        let whole = match index::heading(episode, passage) {
            _ if episode.role == Role::Conversation => passage.prose().to_owned(),
            Some(heading) => format!("{}. {}", heading.replace(['-', '_'], " "), passage.text),
            None => passage.text.clone(),
        };
        Self {
            whole: if whole.is_empty() { passage.text.clone() } else { whole },
            sentences: if passage.speaker.is_none() { sentences(&passage.text) } else { Vec::new() },
        }
    }
}

/// None unless there are several.
fn sentences(text: &str) -> Vec<String> {
    let all = text.split("\n\n").flat_map(|part| part.split("\n- ")).flat_map(|part| part.split_inclusive(". "));
    let telling = all.filter(|sentence| prose::word_count(sentence) >= SHORTEST_SENTENCE);
    let sentences: Vec<_> = telling.take(MOST_SENTENCES).map(String::from).collect();
    if sentences.len() > 1 { sentences } else { Vec::new() }
}

/// Each vector lies midway between that of the whole and the mean of its sentences. A server
/// may charge for every word, so it gets only the whole.
pub fn embed_passages(model: &dyn Embedder, wordings: &[Wording]) -> Result<Vec<Vec<f32>>> {
    let sentences_of = |wording: &Wording| if model.is_remote() { 0 } else { wording.sentences.len() };
    let parts = wordings.iter().flat_map(|wording| &wording.sentences[..sentences_of(wording)]);
    let texts: Vec<_> = wordings.iter().map(|wording| &wording.whole).chain(parts).cloned().collect();
    let mut vectors = model.embed(&texts, Purpose::Passage)?;
    let mut parts = vectors.split_off(wordings.len()).into_iter();
    for (vector, wording) in vectors.iter_mut().zip(wordings) {
        let mut mean = vec![0.0; vector.len()];
        for part in parts.by_ref().take(sentences_of(wording)) {
            mean.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        }
        normalise(&mut mean);
        vector.iter_mut().zip(mean).for_each(|(value, mean)| *value += mean);
        normalise(vector);
    }
    Ok(vectors)
}
