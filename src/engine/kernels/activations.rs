//! Rounds a product's input to int8, fused with the norm or gate that comes before it.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::scatter::Scatter;
use super::simd::{Isa, Kernel, LANES, ROUNDER, Simd, exp};

/// What is done to each row of the input first.
#[derive(Clone, Copy)]
pub enum Prepare<Weight> {
    Nothing,
    /// RMS norm.
    Norm {
        weight: Weight,
        epsilon: f32,
    },
    /// SiLU of the row's first half, times its second half.
    Gate,
}

/// A run of one token's inputs that shares a scale.
pub trait Block: Pod + Send + Sync {
    const LEN: usize;
    fn quantize(values: &[f32]) -> Self;
}

/// The input of Q4_K and Q6_K weights, with the sums that their offsets need.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Wide {
    /// Four inputs a word.
    pub words: [i32; 64],
    /// Two 16-bit sums a word: eight words for groups of 16, then four for groups of 32.
    pub sums: [i32; 12],
    pub sum: i32,
    pub scale: f32,
}

/// The input of Q8_0 weights.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Narrow {
    pub words: [i32; 8],
    pub sum: i32,
    pub scale: f32,
}

impl Block for Wide {
    const LEN: usize = 256;

    #[inline(always)]
    fn quantize(values: &[f32]) -> Self {
        let (bytes, scale) = round::<256>(values);
        let mut sums = [0i16; 24];
        for group in 0..16 {
            for &byte in &bytes[16 * group..][..16] {
                sums[group] += i16::from(byte);
            }
        }
        let mut sum = 0;
        for group in 0..8 {
            sums[16 + group] = sums[2 * group] + sums[2 * group + 1];
            sum += i32::from(sums[16 + group]);
        }
        Self { words: bytemuck::cast(bytes), sums: bytemuck::cast(sums), sum, scale }
    }
}

impl Block for Narrow {
    const LEN: usize = 32;

    #[inline(always)]
    fn quantize(values: &[f32]) -> Self {
        let (bytes, scale) = round::<32>(values);
        let mut sum = 0;
        for byte in bytes {
            sum += i32::from(byte);
        }
        Self { words: bytemuck::cast(bytes), sum, scale }
    }
}

#[inline(always)]
fn round<const N: usize>(values: &[f32]) -> ([i8; N], f32) {
    let values = &values[..N];
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    let mut largest = 0;
    for value in values {
        largest = largest.max(value.abs().to_bits());
    }
    let scale = f32::from_bits(largest) / 127.0;
    let inverse = 1.0 / scale.max(f32::MIN_POSITIVE);
    let mut bytes = [0; N];
    for i in 0..N {
        bytes[i] = values[i].mul_add(inverse, ROUNDER).to_bits() as i8;
    }
    (bytes, scale)
}

#[inline(always)]
pub fn rms_norm(row: &[f32], weight: &[f32], epsilon: f32, normed: &mut [f32]) {
    let mut squares = [0.0f32; LANES];
    for chunk in row.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            squares[lane] = chunk[lane].mul_add(chunk[lane], squares[lane]);
        }
    }
    let inverse = (squares.iter().sum::<f32>() / row.len() as f32 + epsilon).sqrt().recip();
    for ((normed, value), weight) in normed.iter_mut().zip(row).zip(weight) {
        *normed = value * inverse * weight;
    }
}

/// `tokens` rows as blocks, ordered by block and then by token, as the tiles read them.
pub fn quantize<B: Block>(
    isa: Isa,
    input: &[f32],
    tokens: usize,
    prepare: Prepare<&[f32]>,
) -> Vec<B> {
    let width = input.len() / tokens;
    let columns = if matches!(prepare, Prepare::Gate) { width / 2 } else { width };
    assert_eq!(input.len(), tokens * width);
    let fill = |output: &Scatter<B>| {
        input.par_chunks(width).enumerate().with_min_len(4).for_each_init(
            || vec![0.0; columns],
            |scratch, (token, row)| isa.run(Row { row, prepare, scratch, token, tokens, output }),
        );
    };
    // SAFETY: each token's row writes one place for each of its blocks.
    unsafe { Scatter::collect(columns / B::LEN * tokens, fill) }
}

struct Row<'a, B> {
    row: &'a [f32],
    prepare: Prepare<&'a [f32]>,
    scratch: &'a mut [f32],
    token: usize,
    tokens: usize,
    output: &'a Scatter<B>,
}

impl<B: Block> Kernel for Row<'_, B> {
    #[inline(always)]
    fn run<S: Simd>(self, _simd: S) {
        let prepared = match self.prepare {
            Prepare::Nothing => self.row,
            Prepare::Norm { weight, epsilon } => {
                rms_norm(self.row, weight, epsilon, self.scratch);
                self.scratch
            }
            Prepare::Gate => {
                let (gates, ups) = self.row.split_at(self.scratch.len());
                for ((gated, gate), up) in self.scratch.iter_mut().zip(gates).zip(ups) {
                    *gated = gate * up / (1.0 + exp(-gate));
                }
                self.scratch
            }
        };
        for (block, values) in prepared.chunks_exact(B::LEN).enumerate() {
            // SAFETY: one task has this token, and each token has its own places.
            unsafe { self.output.write(block * self.tokens + self.token, &[B::quantize(values)]) };
        }
    }
}
