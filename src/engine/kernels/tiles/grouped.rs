//! Q4_K and Q6_K on AVX2. Quants are small, so a group's products add up in 16 bits, which saves a
//! multiply a step; each group is then scaled.

use super::{Ahead, Scratch, Unpacked, Work, accumulate};
use crate::engine::kernels::activations::Wide;
use crate::engine::kernels::avx2::Avx2;
use crate::engine::kernels::formats::{KStrip, Sums};
use crate::engine::kernels::simd::{MAX_STRIPS, Simd, prefetch};

type Int = <Avx2 as Simd>::Int;

/// A strip's weights as vectors.
trait Weights {
    fn quants(&self, simd: Avx2, step: usize) -> Int;
    fn group_scale(&self, simd: Avx2, group: usize) -> Int;
}

impl<const WORDS: usize> Weights for KStrip<WORDS> {
    #[inline(always)]
    fn quants(&self, simd: Avx2, step: usize) -> Int {
        self.unpack(simd, step)
    }

    #[inline(always)]
    fn group_scale(&self, simd: Avx2, group: usize) -> Int {
        simd.twice(simd.load_pairs(&self.pairs[group / 2]), group % 2 == 1)
    }
}

impl Weights for Unpacked<Avx2> {
    #[inline(always)]
    fn quants(&self, _simd: Avx2, step: usize) -> Int {
        self.quants[step]
    }

    #[inline(always)]
    fn group_scale(&self, _simd: Avx2, group: usize) -> Int {
        self.group_scales[group]
    }
}

#[inline(always)]
pub fn multiply<const WORDS: usize>(
    simd: Avx2,
    work: Work<'_, KStrip<WORDS>>,
    scratch: &mut Scratch<Avx2>,
) {
    let ahead = &mut Ahead::new(work.strips, 8 * MAX_STRIPS * work.inputs.len().div_ceil(4));
    if let [_] = work.inputs {
        for strip in 0..MAX_STRIPS {
            tile::<_, WORDS, 1>(simd, work.strips, ahead, strip, work.inputs, work.sums);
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
        for group in 0..KStrip::<WORDS>::GROUPS {
            scratch[strip].group_scales[group] = work.strips[strip].group_scale(simd, group);
        }
    }
    for_each_tile!(work, Avx2, 4, tile::<_, WORDS>(simd, scratch, ahead));
}

#[inline(always)]
fn tile<W: Weights, const WORDS: usize, const TOKENS: usize>(
    simd: Avx2,
    weights: &[W; MAX_STRIPS],
    ahead: &mut Ahead<'_, KStrip<WORDS>>,
    which: usize,
    inputs: &[Wide],
    sums: &mut [Sums],
) {
    let (inputs, sums) = (&inputs[..TOKENS], &mut sums[..TOKENS]);
    let (weights, strip) = (&weights[which], &ahead.block[which]);
    let groups = KStrip::<WORDS>::GROUPS;
    // As many as a 16-bit sum of two products each can hold.
    let steps = (i16::MAX as usize / (2 * 127 * KStrip::<WORDS>::LARGEST_QUANT)).min(64 / groups);
    let zeros = [simd.splat(0); TOKENS];

    let mut totals = zeros;
    for run in 0..64 / steps {
        if TOKENS == 1 {
            // One token's product waits only for memory.
            let (size, runs) = (size_of_val(strip), 64 / steps);
            prefetch(strip, 4096 + run * size / runs, size / runs + 1);
        } else if run % (8 / steps) == 0 {
            ahead.fetch();
        }
        let mut partials = zeros;
        unrolled!(offset < steps => {
            let step = run * steps + offset;
            let quants = weights.quants(simd, step);
            for token in 0..TOKENS {
                let input = simd.splat(inputs[token].words[step]);
                partials[token] = simd.partial_dot(partials[token], quants, input);
            }
        });
        let scale = weights.group_scale(simd, run * steps * groups / 64);
        for token in 0..TOKENS {
            totals[token] = simd.pair_dot(totals[token], partials[token], scale);
        }
    }

    let mut offsets = zeros;
    for pair in 0..groups / 2 {
        let pairs = simd.load_pairs(&strip.pairs[KStrip::<WORDS>::OFFSETS + pair]);
        for token in 0..TOKENS {
            let input_sums = simd.splat(inputs[token].sums[KStrip::<WORDS>::SUMS + pair]);
            offsets[token] = simd.pair_dot(offsets[token], pairs, input_sums);
        }
    }
    let (scale, offset) = (simd.load_halves(&strip.scale), simd.load_halves(&strip.offset));
    for token in 0..TOKENS {
        let shift = simd.mul(simd.to_float(offsets[token]), offset);
        let product = simd.mul_add(simd.to_float(totals[token]), scale, shift);
        accumulate(simd, &mut sums[token][which], product, inputs[token].scale);
    }
}
