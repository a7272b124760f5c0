//! Runs a BERT or MPNet encoder on the arrays of a packed model.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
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

/// The tokens that one thread works on.
struct Share {
    tokens: Range<usize>,
    state: Vec<f32>,
    change: Vec<f32>,
    room: Vec<f32>,
    bytes: Quantised,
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
    /// Several `shares` are worked on side by side, in the current pool of threads.
    pub fn encode(&self, texts: &[&[u32]], shares: usize) -> Vec<Vec<f32>> {
        let width = self.shape.width;
        let tokens: Vec<_> = texts.iter().flat_map(|text| text.iter().copied().enumerate()).collect();
        let spans = texts.iter().scan(0, |end, text| Some(std::mem::replace(end, *end + text.len())..*end));
        let (spans, each) = (Vec::from_iter(spans), tokens.len().div_ceil(shares).next_multiple_of(2));
        let mut shares: Vec<_> = tokens.chunks(each).zip(0..).map(|(own, nth)| self.begin(own, nth * each)).collect();
        let (mut projected, mut next) = (vec![0.0; 3 * tokens.len() * width], vec![0.0; 3 * tokens.len() * width]);
        // Only attention reads another share's tokens, so the shares meet just before it.
        for nth in 0..=self.layers.len() {
            let step = |(share, next): (&mut Share, &mut [f32])| {
                if let Some(layer) = nth.checked_sub(1) {
                    self.finish(&self.layers[layer], share, &projected, &spans);
                }
                if let Some(layer) = self.layers.get(nth) {
                    layer.project.apply(&share.state, &mut share.bytes, next);
                }
            };
            match &mut shares[..] {
                [whole] => step((whole, &mut next)),
                shares => shares.par_iter_mut().zip(next.par_chunks_mut(3 * each * width)).for_each(step),
            }
            std::mem::swap(&mut projected, &mut next);
        }
        let state: Vec<_> = shares.into_iter().flat_map(|share| share.state).collect();
        spans.iter().map(|span| self.pool(&state[span.start * width..span.end * width])).collect()
    }

    /// `tokens` has the place in its text, and the id, of each from `first` on.
    fn begin(&self, tokens: &[(usize, u32)], first: usize) -> Share {
        let Shape { width, inner_width, epsilon, .. } = *self.shape;
        let (mut state, mut change) =
            (Vec::with_capacity(tokens.len() * width), Vec::with_capacity(tokens.len() * width));
        for (place, id) in tokens.iter().map(|(place, id)| (place, *id as usize)) {
            state.extend_from_slice(&self.places[place * width..][..width]);
            change.extend(self.words.0[id * width..][..width].iter().map(|byte| f32::from(*byte) * self.words.1[id]));
        }
        AddAndNormalise { state: &mut state, change: &change, norm: self.norm, epsilon }.dispatch();
        let room = vec![0.0; tokens.len() * inner_width.max(width)];
        Share { tokens: first..first + tokens.len(), state, change, room, bytes: Quantised::default() }
    }

    /// All of a layer but its projection.
    fn finish(&self, layer: &Layer, share: &mut Share, projected: &[f32], texts: &[Range<usize>]) {
        let Shape { width, inner_width, heads, epsilon, .. } = *self.shape;
        let (Layer { attended, widen, narrowed, .. }, Share { tokens, state, change, room, bytes }) = (layer, share);
        for text in texts.iter().filter(|text| text.start < tokens.end && tokens.start < text.end) {
            let (from, to) = (text.start.max(tokens.start), text.end.min(tokens.end));
            let attention = Attention {
                projected: &projected[3 * text.start * width..3 * text.end * width],
                first: from - text.start,
                width,
                heads,
                distances: self.distances,
                output: &mut change[(from - tokens.start) * width..(to - tokens.start) * width],
            };
            attention.dispatch();
        }
        attended.0.apply(change, bytes, room);
        AddAndNormalise { state, change: room, norm: attended.1, epsilon }.dispatch();
        let wide = &mut room[..tokens.len() * inner_width];
        widen.apply(state, bytes, wide);
        Gelu {}.map_mut(wide);
        narrowed.0.apply(wide, bytes, change);
        AddAndNormalise { state, change, norm: narrowed.1, epsilon }.dispatch();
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
