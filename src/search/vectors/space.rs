//! Makes one model's cosines mean what another's do.
//!
//! Unrelated texts have a cosine of 0.1 in one model and 0.8 in the next. So each is shown the same questions and
//! notes, and its cosines are stretched until the unrelated pairs spread as the default model's do. A threshold
//! then lets as much through by chance in one model as in another.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::probes::PROBES;
use crate::embed::choice::{DEFAULT_MODEL, Embedding, MULTILINGUAL_MODEL};
use crate::embed::embedder::{Embedder, Purpose};
use crate::search::weights::calibration::{CROWDED, DEVIATION, LEAST_DEVIATION, LEAST_SPAN, MARGIN, UNRELATED};
use crate::search::weights::meaning::{FAINTEST, FAINTEST_MULTILINGUAL};
use crate::store::Store;

/// What the stored vectors were made with.
#[derive(Default, Serialize, Deserialize)]
pub struct Space {
    embedder: String,
    pub size: usize,
    /// The cosine at which the likeness is 0.
    baseline: f32,
    /// How much more makes it 1. Format 1 has none, and goes to a cosine of 1.
    #[serde(default)]
    span: Option<f32>,
    /// What is taken from every query and from every passage, for a model whose vectors all point much the same way.
    /// Their signs and bytes would otherwise be spent on what they have in common.
    #[serde(default)]
    centres: [Vec<f32>; 2],
}

impl Space {
    pub fn stored(store: &Store, embedder: &Embedding) -> Result<Option<Self>> {
        let space = store.vector_space()?.and_then(|json| serde_json::from_str::<Self>(&json).ok());
        Ok(space.filter(|space| space.embedder == embedder.name()))
    }

    /// This model's space. The vectors of another model are dropped, once this one is known to work.
    pub fn enter(store: &Store, embedder: &Embedding, model: &dyn Embedder) -> Result<Self> {
        let is_new = match Self::stored(store, embedder)? {
            Some(space) if space.span.is_some() => return Ok(space),
            stored => stored.is_none(),
        };
        let questions = model.embed(&PROBES.map(|(question, _)| question.into()), Purpose::Query)?;
        let notes = model.embed(&PROBES.map(|(_, note)| note.into()), Purpose::Passage)?;
        let margin = if [DEFAULT_MODEL, MULTILINGUAL_MODEL].contains(&&*embedder.name()) { 0.0 } else { MARGIN };
        let space = Self { embedder: embedder.name(), ..Self::calibrated(&questions, &notes, is_new, margin) };
        store.transaction(|| {
            if is_new {
                store.reset_vectors()?;
            }
            store.put_vector_space(Some(&serde_json::to_string(&space)?))
        })?;
        Ok(space)
    }

    /// Each note answers the question in its place, and no other.
    fn calibrated(questions: &[Vec<f32>], notes: &[Vec<f32>], may_centre: bool, margin: f32) -> Self {
        let mut space = Self { size: notes[0].len(), ..Self::default() };
        if may_centre && space.measure(questions, notes).unrelated > CROWDED {
            let centre = |all: &[Vec<f32>]| (0..space.size).map(|at| mean(all.iter().map(|one| one[at]))).collect();
            space.centres = [centre(questions), centre(notes)];
        }
        let Cosines { unrelated, deviation, related } = space.measure(questions, notes);
        // A model that cannot tell the probes apart may be for another language. It keeps its own scale.
        let tells_apart = deviation > LEAST_DEVIATION && related > unrelated + deviation;
        let span = if tells_apart { deviation / DEVIATION } else { (1.0 - unrelated).max(LEAST_SPAN) };
        let lowered = if tells_apart { margin - UNRELATED } else { 0.0 };
        (space.baseline, space.span) = (unrelated + lowered * span, Some(span));
        space
    }

    fn measure(&self, questions: &[Vec<f32>], notes: &[Vec<f32>]) -> Cosines {
        let (mut related, mut others) = (Vec::new(), Vec::new());
        let notes: Vec<_> = notes.iter().map(|note| self.quantise(note, Purpose::Passage)).collect();
        for (nth, question) in questions.iter().map(|question| self.quantise(question, Purpose::Query)).enumerate() {
            for (at, note) in notes.iter().enumerate() {
                if at == nth { &mut related } else { &mut others }.push(cosine(&question, note));
            }
        }
        let unrelated = mean(others.iter().copied());
        let deviation = mean(others.iter().map(|cosine| (cosine - unrelated).powi(2))).sqrt();
        Cosines { unrelated, deviation, related: mean(related.into_iter()) }
    }

    /// A vector of length 1 as one signed byte for each component. Only the direction matters, so no scale is kept.
    pub fn quantise(&self, vector: &[f32], purpose: Purpose) -> Vec<u8> {
        let centre = self.centres[usize::from(purpose == Purpose::Passage)].iter().chain(std::iter::repeat(&0.0));
        let vector: Vec<_> = vector.iter().zip(centre).map(|(value, centre)| value - centre).collect();
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
    }

    /// The least likeness that makes a result by itself.
    pub fn faintest(&self) -> f32 {
        if self.embedder == MULTILINGUAL_MODEL { FAINTEST_MULTILINGUAL } else { FAINTEST }
    }

    /// About 0 for an unrelated passage, and at most 1, whatever the model.
    pub fn likeness(&self, query: &[u8], passage: &[u8]) -> f32 {
        ((cosine(query, passage) - self.baseline) / self.span.unwrap_or(1.0 - self.baseline)).min(1.0)
    }
}

struct Cosines {
    unrelated: f32,
    /// The standard deviation of the unrelated pairs.
    deviation: f32,
    related: f32,
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum::<i32>() as f32
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::embedder::normalise;

    /// The likeness of a related and of an unrelated pair, in a model whose vectors all share this much.
    fn likenesses(shared: f32, may_centre: bool) -> [f32; 2] {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut random = || (0..256).map(|_| rng.f32() - 0.5).collect::<Vec<_>>();
        let (common, topics) = (random(), Vec::from_iter((0..26).map(|_| random())));
        let mut about = |topic: &Vec<f32>| {
            let mut vector: Vec<_> =
                (0..).zip(random()).map(|(at, own)| own + topic[at] + shared * common[at]).collect();
            normalise(&mut vector);
            vector
        };
        let (questions, notes): (Vec<_>, Vec<_>) = topics.iter().map(|topic| (about(topic), about(topic))).unzip();
        let space = Space::calibrated(&questions[2..], &notes[2..], may_centre, 0.0);
        let question = space.quantise(&questions[0], Purpose::Query);
        [0, 1].map(|at| space.likeness(&question, &space.quantise(&notes[at], Purpose::Passage)))
    }

    #[test]
    fn a_likeness_means_the_same_however_alike_all_vectors_are() {
        for (shared, may_centre) in [(0.0, true), (3.0, true), (3.0, false)] {
            let [related, unrelated] = likenesses(shared, may_centre);
            assert!((0.5..0.9).contains(&related) && unrelated.abs() < 0.2, "{shared}: {related}, {unrelated}");
        }
    }

    #[test]
    fn a_space_of_format_1_keeps_its_scale() {
        let space: Space = serde_json::from_str(r#"{"embedder": "m", "size": 2, "baseline": 0.2}"#).unwrap();
        assert!((space.likeness(&[100, 0], &[60, 80]) - 0.5).abs() < 1e-6);
    }
}
