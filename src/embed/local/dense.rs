//! A layer that multiplies each token with a matrix, in 8 bits.
//!
//! Each output's weights have their own scale. So has each token, which makes a text's vector the same
//! whatever other texts share its batch.

use std::array::from_fn;

use anyhow::Result;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::{MinMax, Quantize};

use super::kernel::{Kernel, Line, OUTPUTS, TOKENS};
use super::packed::{Packer, Unpacker, to_bytes};

pub struct Dense<'a> {
    inputs: usize,
    outputs: usize,
    /// For each tile's outputs, a line for every four inputs.
    weights: &'a [Line],
    /// For the same outputs: what a step of their weights is worth, the sums of those weights, and their biases.
    terms: &'a [[[f32; OUTPUTS]; 3]],
}

/// The tokens as bytes. It is kept between calls for its memory.
#[derive(Default)]
pub struct Quantised {
    bytes: Vec<u8>,
    /// A value is its byte times the token's step, plus the token's base.
    steps_and_bases: Vec<(f32, f32)>,
}

impl<'a> Dense<'a> {
    /// `weights` has a row for each of `biases`.
    pub fn pack(packer: &mut Packer, weights: &[f32], biases: &[f32]) {
        let inputs = weights.len() / biases.len();
        let (depth, tiles) = (inputs.div_ceil(4), biases.len().div_ceil(OUTPUTS));
        let mut lines: Vec<Line> = vec![[[0; 4]; OUTPUTS]; depth * tiles];
        let mut terms = vec![[[0.0; OUTPUTS]; 3]; tiles];
        for (output, (row, bias)) in weights.chunks(inputs).zip(biases).enumerate() {
            let (tile, place, (bytes, step), mut sum) = (output / OUTPUTS, output % OUTPUTS, to_bytes(row), 0);
            for (input, byte) in bytes.enumerate() {
                lines[tile * depth + input / 4][place][input % 4] = byte;
                sum += i32::from(byte);
            }
            for (term, value) in terms[tile].iter_mut().zip([step, step * sum as f32, *bias]) {
                term[place] = value;
            }
        }
        packer.put(&lines);
        packer.put(&terms);
    }

    pub fn unpack(unpacker: &mut Unpacker<'a>, inputs: usize, outputs: usize) -> Result<Self> {
        let tiles = outputs.div_ceil(OUTPUTS);
        Ok(Self { inputs, outputs, weights: unpacker.take(tiles * inputs.div_ceil(4))?, terms: unpacker.take(tiles)? })
    }

    /// Both have a row for each token.
    pub fn apply(&self, input: &[f32], quantised: &mut Quantised, output: &mut [f32]) {
        Product { layer: self, input, quantised, output }.dispatch();
    }
}

/// As an operation of `rten_simd`, its plain loops are compiled for each instruction set.
struct Product<'a> {
    layer: &'a Dense<'a>,
    input: &'a [f32],
    quantised: &'a mut Quantised,
    output: &'a mut [f32],
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { layer, input, quantised: Quantised { bytes, steps_and_bases }, output } = self;
        let (kernel, depth) = (Kernel::best(), layer.inputs.div_ceil(4));
        bytes.clear();
        steps_and_bases.clear();
        for token in input.chunks(layer.inputs) {
            let (least, most) = MinMax::new(token).eval(isa);
            let step = (most.max(0.0) - least.min(0.0)).max(1e-20) / 255.0;
            let (zero, shift) = ((0.5 - least / step) as u8, if kernel.is_signed() { 128 } else { 0 });
            bytes.reserve(4 * depth);
            let start = bytes.len();
            Quantize::new(token, &mut bytes.spare_capacity_mut()[..token.len()], step.recip(), zero).eval(isa);
            #[allow(unsafe_code)]
            // SAFETY: `Quantize` has just written that many.
            unsafe {
                bytes.set_len(start + token.len());
            }
            bytes[start..].iter_mut().for_each(|byte| *byte ^= shift);
            bytes.resize(start + 4 * depth, 0);
            steps_and_bases.push((step, step * (f32::from(shift) - f32::from(zero))));
        }
        let (quads, count, mut tile) = (bytes.as_chunks::<4>().0, steps_and_bases.len(), [[0; OUTPUTS]; TOKENS]);
        for (nth, (weights, [scales, sums, biases])) in layer.weights.chunks(depth).zip(layer.terms).enumerate() {
            for first in (0..count).step_by(TOKENS) {
                let tokens = from_fn(|at| &quads[(first + at).min(count - 1) * depth..]);
                kernel.multiply(tokens, TOKENS.min(count - first), weights, &mut tile);
                for (token, products) in (first..count).zip(&tile) {
                    let (step, base) = steps_and_bases[token];
                    let value = |at: usize| products[at] as f32 * scales[at] * step + (sums[at] * base + biases[at]);
                    let row = &mut output[token * layer.outputs..][nth * OUTPUTS..layer.outputs];
                    // A fixed length lets the loop be all vectors.
                    match row.first_chunk_mut::<OUTPUTS>() {
                        Some(whole) => {
                            for (at, slot) in whole.iter_mut().enumerate() {
                                *slot = value(at);
                            }
                        }
                        None => row.iter_mut().enumerate().for_each(|(at, slot)| *slot = value(at)),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_shape_comes_close_to_the_exact_product() {
        let mut rng = fastrand::Rng::with_seed(5);
        for (tokens, inputs, outputs, least) in [(1, 3, 1, -1.0), (7, 70, 130, -1.0), (12, 128, 64, 0.5)] {
            let mut random = |count, least| (0..count).map(|_| least + 2.0 * rng.f32()).collect::<Vec<f32>>();
            let (weights, biases) = (random(inputs * outputs, -1.0), random(outputs, -1.0));
            let input = random(tokens * inputs, least);
            let mut packer = Packer(Vec::new());
            Dense::pack(&mut packer, &weights, &biases);
            let aligned: Vec<u32> = bytemuck::pod_collect_to_vec(&packer.0);
            let layer = Dense::unpack(&mut Unpacker::new(bytemuck::cast_slice(&aligned)), inputs, outputs).unwrap();
            let mut output = vec![0.0; tokens * outputs];
            layer.apply(&input, &mut Quantised::default(), &mut output);
            for (at, value) in output.iter().enumerate() {
                let (token, row) = (&input[at / outputs * inputs..][..inputs], &weights[at % outputs * inputs..]);
                let exact = biases[at % outputs] + token.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
                assert!((value - exact).abs() < 0.02 * (inputs as f32).sqrt(), "{value} for {exact}");
            }
        }
    }
}
