//! Lets each token of a text read the others. It is a small part of the work, and stays in floats.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

/// A product is worked out this many rows at a time.
const ROWS: usize = 4;

/// Rows are padded to two vectors of the widest kind.
const COLUMNS: usize = 32;

pub struct Attention<'a> {
    /// For each token its queries, which are scaled already, then its keys and its values.
    pub projected: &'a [f32],
    pub width: usize,
    pub heads: usize,
    /// For each head, a bias for each distance from the farthest back to the farthest ahead. It may be empty.
    pub distances: &'a [f32],
    /// The output is for the tokens from this one on, as many as it has room for.
    pub first: usize,
    pub output: &'a mut [f32],
}

impl SimdOp for Attention<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { projected, width, heads, distances, first: from, output } = self;
        let (count, to, size) = (projected.len() / (3 * width), from + output.len() / width, width / heads);
        let (long, wide) = (count.next_multiple_of(COLUMNS), size.next_multiple_of(COLUMNS));
        let mut room = vec![0.0f32; size * long + count * wide + COLUMNS];
        // Loads that straddle two cache lines take twice as long.
        let start = room.as_ptr().align_offset(64).min(COLUMNS);
        let (keys, values) = room[start..].split_at_mut(size * long);
        let (mut scores, mut mixed) = (vec![0.0; ROWS * long], vec![0.0; ROWS * wide]);
        for head in 0..heads {
            let part = |token: usize, nth: usize| &projected[(3 * token + nth) * width + head * size..][..size];
            for token in 0..count {
                keys.chunks_exact_mut(long).zip(part(token, 1)).for_each(|(row, key)| row[token] = *key);
                values[token * wide..][..size].copy_from_slice(part(token, 2));
            }
            let biases = &distances[head * (distances.len() / heads)..][..distances.len() / heads];
            for first in (from..to).step_by(ROWS) {
                multiply(isa, std::array::from_fn(|at| part((first + at).min(count - 1), 0)), keys, &mut scores);
                for (token, row) in (first..to).zip(scores.chunks_exact_mut(long)) {
                    let ahead = &biases[(biases.len() / 2).saturating_sub(token)..];
                    row.iter_mut().zip(ahead).for_each(|(score, bias)| *score += bias);
                    Softmax::new_mut(&mut row[..count]).eval(isa);
                }
                multiply(isa, std::array::from_fn(|at| &scores[at * long..][..count]), values, &mut mixed);
                for (token, row) in (first..to).zip(mixed.chunks_exact(wide)) {
                    output[(token - from) * width + head * size..][..size].copy_from_slice(&row[..size]);
                }
            }
        }
    }
}

#[inline(always)]
fn multiply<I: Isa>(isa: I, left: [&[f32]; ROWS], right: &[f32], product: &mut [f32]) {
    let (ops, columns, depth) = (isa.f32(), product.len() / ROWS, left[0].len());
    let left = [&left[0][..depth], &left[1][..depth], &left[2][..depth], &left[3][..depth]];
    for first in (0..columns).step_by(2 * ops.len()) {
        let mut sums = [[ops.zero(); 2]; ROWS];
        for at in 0..depth {
            let row = &right[at * columns + first..][..2 * ops.len()];
            let pair = [ops.load(row), ops.load(&row[ops.len()..])];
            for nth in 0..ROWS {
                let factor = ops.splat(left[nth][at]);
                sums[nth] = [ops.mul_add(factor, pair[0], sums[nth][0]), ops.mul_add(factor, pair[1], sums[nth][1])];
            }
        }
        for (nth, [low, high]) in sums.into_iter().enumerate() {
            ops.store(low, &mut product[nth * columns + first..]);
            ops.store(high, &mut product[nth * columns + first + ops.len()..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_definition() {
        let (mut rng, count, width, heads, size) = (fastrand::Rng::with_seed(9), 37, 10, 2, 5);
        let mut random = |count| (0..count).map(|_| rng.f32() - 0.5).collect::<Vec<_>>();
        let (projected, distances, mut output) = (random(3 * count * width), random(heads * 79), random(30 * width));
        Attention { projected: &projected, width, heads, distances: &distances, first: 5, output: &mut output }
            .dispatch();
        for (at, value) in output.iter().enumerate() {
            let (token, head) = (5 + at / width, at % width / size);
            let part = |token: usize, nth: usize| &projected[(3 * token + nth) * width + head * size..][..size];
            let weight = |other: usize| {
                let score: f32 = part(token, 0).iter().zip(part(other, 1)).map(|(a, b)| a * b).sum();
                (score + distances[head * 79 + 39 + other - token]).exp()
            };
            let mixed: f32 = (0..count).map(|other| weight(other) * part(other, 2)[at % size]).sum();
            assert!((value - mixed / (0..count).map(weight).sum::<f32>()).abs() < 1e-5);
        }
    }
}
