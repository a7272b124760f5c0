//! What every embedder can do.

use anyhow::Result;

pub const PASSAGE_TOKENS: usize = 256;

/// Turns texts into vectors.
pub trait Embedder {
    /// One vector for each text, of any length. A model may read only `max_tokens` of each.
    fn vectors(&self, texts: &[String], max_tokens: usize) -> Result<Vec<Vec<f32>>>;

    /// Whether texts leave this process. They are then redacted, sent in larger batches, and may cost money.
    fn is_remote(&self) -> bool;

    /// Whether the likeness of this text to another means anything.
    fn knows_language_of(&self, _text: &str) -> bool {
        true
    }

    /// One vector of length 1 for each text.
    fn embed(&self, texts: &[String], max_tokens: usize) -> Result<Vec<Vec<f32>>> {
        let mut vectors = self.vectors(texts, max_tokens)?;
        vectors.iter_mut().for_each(|vector| normalise(vector));
        Ok(vectors)
    }
}

pub fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}
