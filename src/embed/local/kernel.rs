//! Multiplies tiles of 8-bit integers, with the best instructions that this processor has.

#![allow(unsafe_code, reason = "vector instructions are chosen at run time")]

/// A tile is this many tokens by this many outputs, which fills the registers of AVX-512.
pub const TOKENS: usize = 6;
pub const OUTPUTS: usize = 64;

/// Four inputs of one token.
pub type Quad = [u8; 4];

/// For each output of a tile, its weights for four inputs. None is -128.
pub type Line = [[i8; 4]; OUTPUTS];

pub type Tile = [[i32; OUTPUTS]; TOKENS];

/// One that is known to run here.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(Instructions);

#[derive(Clone, Copy, Debug)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Plain,
}

impl Kernel {
    /// The fastest first.
    fn available() -> impl Iterator<Item = Self> {
        let all = [
            #[cfg(target_arch = "x86_64")]
            (Instructions::Vnni, is_x86_feature_detected!("avx512vnni")),
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "aarch64")]
            (Instructions::Neon, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Instructions::Plain, true),
        ];
        all.into_iter().filter_map(|(instructions, runs)| runs.then_some(Self(instructions)))
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Instructions::Plain))
    }

    /// Whether it reads the inputs as signed bytes.
    pub fn is_signed(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return !matches!(self.0, Instructions::Vnni);
        #[cfg(not(target_arch = "x86_64"))]
        true
    }

    /// Each token's dot product with each output's weights. The rows after the first `wanted` may be left out.
    #[inline]
    pub fn multiply(self, tokens: [&[Quad]; TOKENS], wanted: usize, weights: &[Line], tile: &mut Tile) {
        // SAFETY: a kernel is made only by `available`, which has seen that the processor has its instructions.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => unsafe { x86::vnni(tokens, weights, tile) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::avx2(tokens, wanted, weights, tile) },
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => unsafe { arm::neon(tokens, weights, tile) },
            Instructions::Plain => plain(&tokens[..wanted], weights, tile),
        }
    }
}

fn plain(tokens: &[&[Quad]], weights: &[Line], tile: &mut Tile) {
    for (token, sums) in tokens.iter().zip(tile) {
        *sums = [0; OUTPUTS];
        for (quad, line) in token.iter().zip(weights) {
            for (sum, four) in sums.iter_mut().zip(line) {
                *sum += quad.iter().zip(four).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(*b)).sum::<i32>();
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{Line, OUTPUTS, Quad, TOKENS, Tile};

    /// How many lines ahead the weights are fetched.
    const AHEAD: usize = 48;

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn vnni(tokens: [&[Quad]; TOKENS], weights: &[Line], tile: &mut Tile) {
        assert!(tokens.iter().all(|token| token.len() >= weights.len()));
        let mut sums = [[_mm512_setzero_si512(); 4]; TOKENS];
        for (at, line) in weights.iter().enumerate() {
            let line: [__m512i; 4] = cast(*line);
            for (token, sums) in tokens.iter().zip(&mut sums) {
                let quad = _mm512_set1_epi32(i32::from_ne_bytes(token[at]));
                for (sum, part) in sums.iter_mut().zip(line) {
                    *sum = _mm512_dpbusd_epi32(*sum, quad, part);
                }
            }
        }
        *tile = cast(sums);
    }

    /// Its instruction multiplies unsigned bytes with signed ones, and adds pairs in 16 bits. With the inputs' signs
    /// moved to the weights, those sums cannot overflow.
    #[target_feature(enable = "avx2")]
    pub fn avx2(tokens: [&[Quad]; TOKENS], wanted: usize, weights: &[Line], tile: &mut Tile) {
        let ones = _mm256_set1_epi16(1);
        for (tokens, rows) in tokens.as_chunks::<2>().0.iter().zip(tile.as_chunks_mut::<2>().0).take(wanted.div_ceil(2))
        {
            assert!(tokens.iter().all(|token| token.len() >= weights.len()));
            for first in [0, 32] {
                let mut sums = [[_mm256_setzero_si256(); 4]; 2];
                for (at, line) in weights.iter().enumerate() {
                    // A hook reads each weight once, straight from memory, and would mostly wait for it.
                    for cache_line in [first, first + 16] {
                        _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().wrapping_add(AHEAD * OUTPUTS + cache_line).cast());
                    }
                    let half: [__m256i; 4] = pod_read_unaligned(bytemuck::cast_slice(&line[first..first + 32]));
                    for (token, sums) in tokens.iter().zip(&mut sums) {
                        let quad = _mm256_set1_epi32(i32::from_ne_bytes(token[at]));
                        for (sum, part) in sums.iter_mut().zip(half) {
                            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(quad), _mm256_sign_epi8(part, quad));
                            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, ones));
                        }
                    }
                }
                for (row, sums) in rows.iter_mut().zip(sums) {
                    row[first..first + 32].copy_from_slice(&cast::<_, [i32; 32]>(sums));
                }
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;
    use std::arch::asm;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{Line, OUTPUTS, Quad, TOKENS, Tile};

    #[target_feature(enable = "neon,dotprod")]
    pub fn neon(tokens: [&[Quad]; TOKENS], weights: &[Line], tile: &mut Tile) {
        assert!(tokens.iter().all(|token| token.len() >= weights.len()));
        for first in (0..OUTPUTS).step_by(16) {
            let mut sums = [[vdupq_n_s32(0); 4]; TOKENS];
            for (at, line) in weights.iter().enumerate() {
                let quarter: [int8x16_t; 4] = pod_read_unaligned(bytemuck::cast_slice(&line[first..first + 16]));
                for (token, sums) in tokens.iter().zip(&mut sums) {
                    let quad = vdupq_n_s32(i32::from_ne_bytes(token[at]));
                    for (sum, part) in sums.iter_mut().zip(quarter) {
                        // SAFETY: it touches only these registers. Its intrinsic is not stable yet.
                        unsafe {
                            asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) *sum, in(vreg) part, in(vreg) quad,
                                options(pure, nomem, nostack, preserves_flags));
                        }
                    }
                }
            }
            for (row, sums) in tile.iter_mut().zip(sums) {
                row[first..first + 16].copy_from_slice(&cast::<_, [i32; 16]>(sums));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn every_kernel_gives_the_exact_products() {
        let mut rng = fastrand::Rng::with_seed(3);
        // The extremes are what could overflow, so they are as likely as all else.
        let mut byte = |least: i8| if rng.bool() { rng.i8(least..) } else { [least, i8::MAX][rng.usize(..2)] };
        let weights: Vec<Line> = (0..37).map(|_| from_fn(|_| from_fn(|_| byte(-127)))).collect();
        let tokens: [Vec<Quad>; TOKENS] =
            from_fn(|_| (0..37).map(|_| from_fn(|_| byte(-128).cast_unsigned())).collect());
        for kernel in Kernel::available() {
            let read = |input: u8| if kernel.is_signed() { i32::from(input.cast_signed()) } else { i32::from(input) };
            let expected: Tile = from_fn(|token| {
                from_fn(|output| {
                    let pairs = (0..37 * 4).map(|at| (tokens[token][at / 4][at % 4], weights[at / 4][output][at % 4]));
                    pairs.map(|(input, weight)| read(input) * i32::from(weight)).sum()
                })
            });
            let mut tile = [[1; OUTPUTS]; TOKENS];
            kernel.multiply(from_fn(|token| &tokens[token][..]), TOKENS, &weights, &mut tile);
            assert_eq!(tile, expected, "{kernel:?}");
        }
    }
}
