//! GGUF's weight blocks, interleaved sixteen rows to a strip, and the tile that multiplies each kind.

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::activations::{Block, Narrow, Wide};
use super::simd::{Bytes, Floats, LANES, MAX_STRIPS, Simd, TILE_TOKENS, prefetch};

/// A token's running outputs for the strips of a panel.
pub type Sums = [Floats; MAX_STRIPS];

/// One block of each of sixteen rows.
pub trait Strip: Pod + Send + Sync {
    type Input: Block;

    /// Takes one row's block, as GGUF stores it.
    fn pack(&mut self, lane: usize, block: &[u8]);

    /// Adds the product of a panel's strips and each token's block to that token's sums.
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, scratch: &mut [Unpacked<S>; MAX_STRIPS]);
}

/// One block's worth of a product.
pub struct Work<'a, W: Strip> {
    pub strips: &'a [W; MAX_STRIPS],
    pub inputs: &'a [W::Input],
    pub sums: &'a mut [Sums],
}

/// Covers a panel with tiles of four tokens, and narrower ones for the rest.
macro_rules! for_each_tile {
    ($work:ident, $tile:ident::<$($kind:tt),*>($($argument:expr),*)) => {{
        let (inputs, last_inputs) = $work.inputs.as_chunks::<TILE_TOKENS>();
        let (sums, last_sums) = $work.sums.as_chunks_mut::<TILE_TOKENS>();
        let block = size_of_val($work.strips);
        for (turn, (inputs, sums)) in inputs.iter().zip(sums).enumerate() {
            // The next block arrives from memory a piece at a time, while this one is multiplied.
            if turn * 1024 < block {
                prefetch($work.strips, block + turn * 1024, 1024);
            }
            for first in (0..MAX_STRIPS).step_by(S::STRIPS) {
                $tile::<$($kind,)* TILE_TOKENS>($($argument,)* first, inputs, sums);
            }
        }
        for first in (0..MAX_STRIPS).step_by(S::STRIPS) {
            match last_inputs.len() {
                0 => {}
                1 => $tile::<$($kind,)* 1>($($argument,)* first, last_inputs, last_sums),
                2 => $tile::<$($kind,)* 2>($($argument,)* first, last_inputs, last_sums),
                _ => $tile::<$($kind,)* 3>($($argument,)* first, last_inputs, last_sums),
            }
        }
    }};
}

/// A loop of at most eight turns, written out. The compiler leaves these rolled, and they run a fifth slower.
macro_rules! unrolled {
    ($index:ident < $count:expr => $body:block) => {
        unrolled!($index < $count => $body; 0 1 2 3 4 5 6 7)
    };
    ($index:ident < $count:expr => $body:block; $($turn:literal)*) => {{$(
        let $index = $turn;
        if $index < $count $body
    )*}};
}

fn interleave(quants: &mut [Bytes], lane: usize, bytes: &[u8]) {
    for (vector, word) in quants.iter_mut().zip(bytes.as_chunks::<4>().0) {
        vector.as_chunks_mut::<4>().0[lane] = *word;
    }
}

fn half_at(block: &[u8], at: usize) -> f16 {
    f16::from_le_bytes([block[at], block[at + 1]])
}

/// 256 weights a row, each `scale * group scale * quant + offset * group offset`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KStrip<const WORDS: usize> {
    quants: [Bytes; WORDS],
    /// The groups' scales and offsets, two groups to a lane.
    pairs: [[i8; 2 * LANES]; 8],
    scale: [f16; LANES],
    offset: [f16; LANES],
}

// SAFETY: `repr(C)` arrays of plain numbers, each a multiple of 32 bytes long, so there is no padding.
unsafe impl<const WORDS: usize> Zeroable for KStrip<WORDS> {}
// SAFETY: as above.
unsafe impl<const WORDS: usize> Pod for KStrip<WORDS> {}

pub type Q4K = KStrip<32>;
pub type Q6K = KStrip<48>;

impl<const WORDS: usize> KStrip<WORDS> {
    const FOUR_BITS: bool = WORDS == 32;
    const GROUPS: usize = if Self::FOUR_BITS { 8 } else { 16 };
    const LARGEST_QUANT: usize = if Self::FOUR_BITS { 15 } else { 63 };
    /// Where the offsets start in `pairs`. Q6_K's scales are its offsets too.
    const OFFSETS: usize = if Self::FOUR_BITS { 4 } else { 0 };
    /// Where the sums for groups of this size start in [`Wide::sums`].
    const SUMS: usize = if Self::FOUR_BITS { 8 } else { 0 };

    fn set_pair(&mut self, lane: usize, index: usize, value: u8) {
        self.pairs[index / 2][2 * lane + index % 2] = value as i8;
    }
}

/// A strip's weights as vectors.
trait Weights<S: Simd> {
    /// Weights `4 * step` to `4 * step + 3` of each row.
    fn quants(&self, simd: S, step: usize) -> S::Int;
    fn group_scale(&self, simd: S, group: usize) -> S::Int;
}

impl<S: Simd, const WORDS: usize> Weights<S> for KStrip<WORDS> {
    #[inline(always)]
    fn quants(&self, simd: S, step: usize) -> S::Int {
        let (run, word) = (step / 8, step % 8);
        if Self::FOUR_BITS {
            return simd.field(simd.load(&self.quants[run / 2 * 8 + word]), run % 2 * 4, 15);
        }
        let (half, quarter) = (run / 4, run % 4);
        let low = simd.load(&self.quants[half * 16 + quarter % 2 * 8 + word]);
        let high = simd.load(&self.quants[32 + half * 8 + word]);
        simd.join_nibbles(simd.field(low, quarter / 2 * 4, 15), simd.field(high, quarter * 2, 3))
    }

    #[inline(always)]
    fn group_scale(&self, simd: S, group: usize) -> S::Int {
        simd.scale(simd.load_pairs(&self.pairs[group / 2]), group % 2 == 1)
    }
}

/// A strip at a byte a weight. It is unpacked once and stays in the first cache for every token.
#[derive(Clone, Copy)]
pub struct Unpacked<S: Simd> {
    quants: [S::Int; 64],
    scales: [S::Int; 16],
}

impl<S: Simd> Unpacked<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { quants: [simd.splat(0); 64], scales: [simd.splat(0); 16] }
    }
}

impl<S: Simd> Weights<S> for Unpacked<S> {
    #[inline(always)]
    fn quants(&self, _simd: S, step: usize) -> S::Int {
        self.quants[step]
    }

    #[inline(always)]
    fn group_scale(&self, _simd: S, group: usize) -> S::Int {
        self.scales[group]
    }
}

impl<const WORDS: usize> Strip for KStrip<WORDS> {
    type Input = Wide;

    fn pack(&mut self, lane: usize, block: &[u8]) {
        if Self::FOUR_BITS {
            interleave(&mut self.quants, lane, &block[16..]);
            // Eight scales and eight minimums, six bits each, in twelve bytes.
            let six = &block[4..16];
            for i in 0..4 {
                self.set_pair(lane, i, six[i] & 63);
                self.set_pair(lane, 4 + i, six[8 + i] & 15 | six[i] >> 6 << 4);
                self.set_pair(lane, 8 + i, six[4 + i] & 63);
                self.set_pair(lane, 12 + i, six[8 + i] >> 4 | six[4 + i] >> 6 << 4);
            }
            (self.scale[lane], self.offset[lane]) = (half_at(block, 0), -half_at(block, 2));
        } else {
            interleave(&mut self.quants, lane, block);
            for group in 0..16 {
                self.set_pair(lane, group, block[192 + group]);
            }
            self.scale[lane] = half_at(block, 208);
            self.offset[lane] = self.scale[lane] * f16::from_f32_const(-32.0);
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, scratch: &mut [Unpacked<S>; MAX_STRIPS]) {
        if let [_] = work.inputs {
            for first in (0..MAX_STRIPS).step_by(S::STRIPS) {
                k_tile::<S, Self, WORDS, 1>(
                    simd,
                    work.strips,
                    work.strips,
                    first,
                    work.inputs,
                    work.sums,
                );
            }
            return;
        }
        for strip in 0..MAX_STRIPS {
            for run in 0..8 {
                for word in 0..8 {
                    scratch[strip].quants[8 * run + word] =
                        work.strips[strip].quants(simd, 8 * run + word);
                }
            }
            for group in 0..Self::GROUPS {
                scratch[strip].scales[group] = work.strips[strip].group_scale(simd, group);
            }
        }
        for_each_tile!(work, k_tile::<S, _, WORDS>(simd, scratch, work.strips));
    }
}

#[inline(always)]
fn k_tile<S: Simd, W: Weights<S>, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    weights: &[W; MAX_STRIPS],
    strips: &[KStrip<WORDS>; MAX_STRIPS],
    first: usize,
    inputs: &[Wide],
    sums: &mut [Sums],
) {
    let (inputs, sums) = (&inputs[..TOKENS], &mut sums[..TOKENS]);
    let (weights, strips) = (&weights[first..][..S::STRIPS], &strips[first..][..S::STRIPS]);
    let groups = KStrip::<WORDS>::GROUPS;
    let steps = (S::PARTIAL_LIMIT / (2 * 127 * KStrip::<WORDS>::LARGEST_QUANT)).min(64 / groups);
    let zeros = [[simd.splat(0); MAX_STRIPS]; TOKENS];

    let mut totals = zeros;
    for run in 0..64 / steps {
        if TOKENS == 1 {
            // One token's product waits only for memory.
            let (size, runs) = (size_of_val(strips), 64 / steps);
            prefetch(&strips[0], size.max(4096) + run * size / runs, size / runs + 1);
        }
        let mut partials = zeros;
        unrolled!(offset < steps => {
            let step = run * steps + offset;
            let mut quants = zeros[0];
            for strip in 0..S::STRIPS {
                quants[strip] = weights[strip].quants(simd, step);
            }
            for token in 0..TOKENS {
                let input = simd.splat(inputs[token].words[step]);
                for strip in 0..S::STRIPS {
                    partials[token][strip] =
                        simd.partial_dot(partials[token][strip], quants[strip], input);
                }
            }
        });
        for strip in 0..S::STRIPS {
            let scale = weights[strip].group_scale(simd, run * steps * groups / 64);
            for token in 0..TOKENS {
                totals[token][strip] =
                    simd.add_scaled(totals[token][strip], partials[token][strip], scale);
            }
        }
    }

    for strip in 0..S::STRIPS {
        let mut offsets = [simd.splat(0); TOKENS];
        for pair in 0..groups / 2 {
            let pairs = simd.load_pairs(&strips[strip].pairs[KStrip::<WORDS>::OFFSETS + pair]);
            for token in 0..TOKENS {
                let input_sums = simd.splat(inputs[token].sums[KStrip::<WORDS>::SUMS + pair]);
                offsets[token] = simd.pair_dot(offsets[token], pairs, input_sums);
            }
        }
        let (scale, offset) =
            (simd.load_halves(&strips[strip].scale), simd.load_halves(&strips[strip].offset));
        for token in 0..TOKENS {
            let shift = simd.mul(simd.to_float(offsets[token]), offset);
            let product = simd.mul_add(simd.to_float(totals[token][strip]), scale, shift);
            accumulate(simd, &mut sums[token][first + strip], product, inputs[token].scale);
        }
    }
}

/// 32 signed bytes a row, and their scale.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Q8 {
    quants: [Bytes; 8],
    scale: Floats,
}

impl Strip for Q8 {
    type Input = Narrow;

    fn pack(&mut self, lane: usize, block: &[u8]) {
        interleave(&mut self.quants, lane, &block[2..]);
        self.scale[lane] = half_at(block, 0).into();
    }

    #[inline(always)]
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, _scratch: &mut [Unpacked<S>; MAX_STRIPS]) {
        for_each_tile!(work, q8_tile::<S>(simd, work.strips));
    }
}

#[inline(always)]
fn q8_tile<S: Simd, const TOKENS: usize>(
    simd: S,
    strips: &[Q8; MAX_STRIPS],
    first: usize,
    inputs: &[Narrow],
    sums: &mut [Sums],
) {
    let (strips, inputs, sums) =
        (&strips[first..][..S::STRIPS], &inputs[..TOKENS], &mut sums[..TOKENS]);
    let mut totals = [[simd.splat(0); MAX_STRIPS]; TOKENS];
    for token in 0..TOKENS {
        totals[token] = [simd.signed_start(inputs[token].sum); MAX_STRIPS];
    }
    unrolled!(step < 8 => {
        for strip in 0..S::STRIPS {
            let quants = simd.load(&strips[strip].quants[step]);
            for token in 0..TOKENS {
                totals[token][strip] = simd.signed_dot(
                    totals[token][strip],
                    quants,
                    simd.splat(inputs[token].words[step]),
                );
            }
        }
    });
    for strip in 0..S::STRIPS {
        for token in 0..TOKENS {
            let product = simd
                .mul(simd.to_float(totals[token][strip]), simd.load_floats(&strips[strip].scale));
            accumulate(simd, &mut sums[token][first + strip], product, inputs[token].scale);
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd>(simd: S, sum: &mut Floats, product: S::Float, scale: f32) {
    *sum = simd.to_array(simd.mul_add(product, simd.splat_float(scale), simd.load_floats(sum)));
}
