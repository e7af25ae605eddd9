//! GGUF's weight blocks, interleaved sixteen rows to a strip.

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::activations::{Block, Narrow, Wide};
use super::simd::{Bytes, Floats, LANES, MAX_STRIPS, Simd};
use super::tiles::{Scratch, Work, q8};

/// A token's running outputs for the strips of a panel.
pub type Sums = [Floats; MAX_STRIPS];

/// One block of each of sixteen rows.
pub trait Strip: Pod + Send + Sync {
    type Input: Block;

    /// Takes one row's block, as GGUF stores it.
    fn pack(&mut self, lane: usize, block: &[u8]);

    /// Adds the product of a panel's strips and each token's block to that token's sums.
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, scratch: &mut Scratch<S>);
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
    pub pairs: [[i8; 2 * LANES]; 8],
    pub scale: [f16; LANES],
    pub offset: [f16; LANES],
}

// SAFETY: `repr(C)` arrays of plain numbers, each a multiple of 32 bytes long, so there is no padding.
unsafe impl<const WORDS: usize> Zeroable for KStrip<WORDS> {}
// SAFETY: as above.
unsafe impl<const WORDS: usize> Pod for KStrip<WORDS> {}

pub type Q4K = KStrip<32>;
pub type Q6K = KStrip<48>;

impl<const WORDS: usize> KStrip<WORDS> {
    const FOUR_BITS: bool = WORDS == 32;
    pub const GROUPS: usize = if Self::FOUR_BITS { 8 } else { 16 };
    pub const LARGEST_QUANT: usize = if Self::FOUR_BITS { 15 } else { 63 };
    /// Where the offsets start in `pairs`. Q6_K's scales are its offsets too.
    pub const OFFSETS: usize = if Self::FOUR_BITS { 4 } else { 0 };
    /// Where the sums for groups of this size start in [`Wide::sums`].
    pub const SUMS: usize = if Self::FOUR_BITS { 8 } else { 0 };

    /// Quants `4 * step` to `4 * step + 3` of each row, a byte each.
    #[inline(always)]
    pub fn unpack<S: Simd>(&self, simd: S, step: usize) -> S::Int {
        let (run, word) = (step / 8, step % 8);
        if Self::FOUR_BITS {
            return simd.field(simd.load(&self.quants[run / 2 * 8 + word]), run % 2 * 4, 15);
        }
        let (half, quarter) = (run / 4, run % 4);
        let low = simd.load(&self.quants[half * 16 + quarter % 2 * 8 + word]);
        let high = simd.load(&self.quants[32 + half * 8 + word]);
        simd.join_nibbles(simd.field(low, quarter / 2 * 4, 15), simd.field(high, quarter * 2, 3))
    }

    fn set_pair(&mut self, lane: usize, index: usize, value: u8) {
        self.pairs[index / 2][2 * lane + index % 2] = value as i8;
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
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, scratch: &mut Scratch<S>) {
        simd.k_product(work, scratch);
    }
}

/// 32 signed bytes a row, and their scale.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Q8 {
    pub quants: [Bytes; 8],
    pub scale: Floats,
}

impl Strip for Q8 {
    type Input = Narrow;

    fn pack(&mut self, lane: usize, block: &[u8]) {
        interleave(&mut self.quants, lane, &block[2..]);
        self.scale[lane] = half_at(block, 0).into();
    }

    #[inline(always)]
    fn multiply<S: Simd>(simd: S, work: Work<'_, Self>, _scratch: &mut Scratch<S>) {
        q8::multiply(simd, work);
    }
}
