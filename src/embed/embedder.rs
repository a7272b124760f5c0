//! What every embedder can do.

use anyhow::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Query,
    /// A query that nobody asked, which a hook makes of a prompt.
    Prompt,
    Passage,
}

impl Purpose {
    /// The most that a local model reads. A prompt's point is seldom far from its two ends, and all of a long one
    /// resembles too much: `docs/benchmarks.md` has the figures.
    pub fn tokens(self) -> usize {
        match self {
            Self::Prompt => 48,
            Self::Query => 128,
            Self::Passage => 256,
        }
    }
}

/// Turns texts into vectors.
pub trait Embedder {
    /// One vector for each text, of any length.
    fn vectors(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>>;

    /// Whether texts leave this process. They are then redacted, sent in larger batches, and may cost money.
    fn is_remote(&self) -> bool;

    /// Whether the likeness of this text to another means anything.
    fn knows_language_of(&self, _text: &str) -> bool {
        true
    }

    /// One vector of length 1 for each text.
    fn embed(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let mut vectors = self.vectors(texts, purpose)?;
        vectors.iter_mut().for_each(|vector| normalise(vector));
        Ok(vectors)
    }
}

pub fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}
