//! Runs a BERT or MPNet encoder on the arrays of a packed model.

use anyhow::Result;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::attention::Attention;
use super::dense::{Dense, Quantised};
use super::packed::{Shape, Unpacker};

pub struct Encoder<'a> {
    shape: &'a Shape,
    /// Each piece's vector in bytes, and what one step of those is worth.
    words: (&'a [i8], &'a [f32]),
    places: &'a [f32],
    distances: &'a [f32],
    /// A scale for each component, then a shift for each.
    norm: &'a [f32],
    layers: Vec<Layer<'a>>,
}

struct Layer<'a> {
    project: Dense<'a>,
    attended: (Dense<'a>, &'a [f32]),
    widen: Dense<'a>,
    narrowed: (Dense<'a>, &'a [f32]),
}

impl<'a> Encoder<'a> {
    pub fn unpack(shape: &'a Shape, from: &mut Unpacker<'a>) -> Result<Self> {
        let Shape { width, inner_width, pieces, most_tokens, .. } = *shape;
        let (words, places) = ((from.take(pieces * width)?, from.take(pieces)?), from.take(most_tokens * width)?);
        let distances = from.take(if shape.relative { shape.heads * (2 * most_tokens - 1) } else { 0 })?;
        let norm = from.take(2 * width)?;
        let layer = |_| {
            Ok(Layer {
                project: Dense::unpack(from, width, 3 * width)?,
                attended: (Dense::unpack(from, width, width)?, from.take(2 * width)?),
                widen: Dense::unpack(from, width, inner_width)?,
                narrowed: (Dense::unpack(from, inner_width, width)?, from.take(2 * width)?),
            })
        };
        Ok(Self { shape, words, places, distances, norm, layers: (0..shape.layers).map(layer).collect::<Result<_>>()? })
    }

    /// A vector for each text. Their tokens go through the layers together, with no padding between them.
    pub fn encode(&self, texts: &[&[u32]]) -> Vec<Vec<f32>> {
        let Shape { width, inner_width, heads, epsilon, .. } = *self.shape;
        let count: usize = texts.iter().map(|text| text.len()).sum();
        let (mut state, mut change) = (Vec::with_capacity(count * width), Vec::with_capacity(count * width));
        for text in texts {
            state.extend_from_slice(&self.places[..text.len() * width]);
            for token in text.iter().map(|token| *token as usize) {
                let (bytes, step) = (&self.words.0[token * width..][..width], self.words.1[token]);
                change.extend(bytes.iter().map(|byte| f32::from(*byte) * step));
            }
        }
        AddAndNormalise { state: &mut state, change: &change, norm: self.norm, epsilon }.dispatch();
        let (mut room, bytes) = (vec![0.0; count * inner_width.max(3 * width)], &mut Quantised::default());
        let spans = || texts.iter().scan(0, |end, text| Some(std::mem::replace(end, *end + text.len() * width)..*end));
        for Layer { project, attended, widen, narrowed } in &self.layers {
            project.apply(&state, bytes, &mut room);
            for span in spans() {
                let (projected, output) = (&room[3 * span.start..3 * span.end], &mut change[span]);
                Attention { projected, width, heads, distances: self.distances, output }.dispatch();
            }
            attended.0.apply(&change, bytes, &mut room);
            AddAndNormalise { state: &mut state, change: &room, norm: attended.1, epsilon }.dispatch();
            widen.apply(&state, bytes, &mut room);
            Gelu {}.map_mut(&mut room[..count * inner_width]);
            narrowed.0.apply(&room[..count * inner_width], bytes, &mut change);
            AddAndNormalise { state: &mut state, change: &change, norm: narrowed.1, epsilon }.dispatch();
        }
        spans().map(|span| self.pool(&state[span])).collect()
    }

    /// Only the direction is used, so a sum does for the mean.
    fn pool(&self, tokens: &[f32]) -> Vec<f32> {
        let mut sum = vec![0.0; self.shape.width];
        for token in tokens.chunks(sum.len()).take(if self.shape.first_token_pools { 1 } else { usize::MAX }) {
            sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
        }
        sum
    }
}

struct AddAndNormalise<'a> {
    state: &'a mut [f32],
    change: &'a [f32],
    norm: &'a [f32],
    epsilon: f32,
}

impl SimdOp for AddAndNormalise<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (scales, shifts) = self.norm.split_at(self.norm.len() / 2);
        for (token, change) in self.state.chunks_mut(scales.len()).zip(self.change.chunks(scales.len())) {
            token.iter_mut().zip(change).for_each(|(value, change)| *value += change);
            let mean = Sum::new(token).eval(isa) / token.len() as f32;
            let variance = SumSquareSub::new(token, mean).eval(isa) / token.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(scales),
                bias: 0.0,
                element_bias: Some(shifts),
            };
            Normalize::new_mut(token, options).eval(isa);
        }
    }
}
