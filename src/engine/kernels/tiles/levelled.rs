//! Q4_K and Q6_K with VNNI. Scaling each group's sum would take a fifth of the time, so a block's
//! groups are first levelled onto one scale, at eight bits a weight. That rounds a weight about as
//! finely as an input is rounded, and over ten times more finely than Q4_K itself.

use super::{Ahead, Scratch, Unpacked, Work, accumulate};
use crate::engine::kernels::activations::Wide;
use crate::engine::kernels::formats::{KStrip, Sums};
use crate::engine::kernels::simd::{MAX_STRIPS, Vnni};

/// One, in the 16-bit fixed point that [`Vnni::level`] works in.
const ONE: f32 = 256.0;

#[inline(always)]
pub fn multiply<S: Vnni, const WORDS: usize>(
    simd: S,
    work: Work<'_, KStrip<WORDS>>,
    scratch: &mut Scratch<S>,
) {
    let ahead = &mut Ahead::new(work.strips, 64 * (MAX_STRIPS + work.inputs.len().div_ceil(6)));
    for strip in 0..MAX_STRIPS {
        level(simd, &work.strips[strip], &mut scratch[strip], ahead);
    }
    for_each_tile!(work, S, 6, tile::<S, _>(simd, scratch, ahead));
}

#[inline(always)]
fn level<S: Vnni, const WORDS: usize>(
    simd: S,
    strip: &KStrip<WORDS>,
    levelled: &mut Unpacked<S>,
    ahead: &mut Ahead<'_, KStrip<WORDS>>,
) {
    let groups = KStrip::<WORDS>::GROUPS;
    let (scale, offset) = (simd.load_halves(&strip.scale), simd.load_halves(&strip.offset));
    let top = simd.splat_float(KStrip::<WORDS>::LARGEST_QUANT as f32);
    // A group's weights lie on a line: `slope * quant + start`.
    let (mut slopes, mut starts) = ([top; 16], [top; 16]);
    let mut largest = simd.splat_float(1e-30);
    for group in 0..groups {
        let (pair, second) = (group / 2, group % 2 == 1);
        let offsets = &strip.pairs[KStrip::<WORDS>::OFFSETS + pair];
        slopes[group] = simd.mul(simd.load_one_of_pairs(&strip.pairs[pair], second), scale);
        starts[group] = simd.mul(simd.load_one_of_pairs(offsets, second), offset);
        let end = simd.mul_add(slopes[group], top, starts[group]);
        largest = simd.max_magnitude(largest, simd.max_magnitude(starts[group], end));
    }
    levelled.scale = simd.mul(largest, simd.splat_float(1.0 / 127.0));
    let inverse = simd.div(simd.splat_float(ONE), levelled.scale);
    // The instruction wants unsigned weights, and the half makes a shift round to the nearest.
    let raised = simd.splat_float(128.5 * ONE);
    unrolled!(run < 8 => {
        for part in 0..groups / 8 {
            let (group, steps) = (run * groups / 8 + part, 64 / groups);
            let slope = simd.round_twice(simd.mul(slopes[group], inverse));
            let start = simd.round_twice(simd.mul_add(starts[group], inverse, raised));
            unrolled!(word < steps => {
                let step = 8 * run + part * steps + word;
                ahead.fetch();
                levelled.quants[step] = simd.level(strip.unpack(simd, step), slope, start);
            });
        }
    });
}

#[inline(always)]
fn tile<S: Vnni, W, const TOKENS: usize>(
    simd: S,
    weights: &Scratch<S>,
    ahead: &mut Ahead<'_, W>,
    first: usize,
    inputs: &[Wide],
    sums: &mut [Sums],
) {
    let (weights, inputs, sums) =
        (&weights[first..][..S::STRIPS], &inputs[..TOKENS], &mut sums[..TOKENS]);
    let mut totals = [[simd.splat(0); MAX_STRIPS]; TOKENS];
    for token in 0..TOKENS {
        totals[token] = [simd.signed_start(inputs[token].sum); MAX_STRIPS];
    }
    for step in 0..64 {
        ahead.fetch();
        for token in 0..TOKENS {
            let input = simd.splat(inputs[token].words[step]);
            for strip in 0..S::STRIPS {
                totals[token][strip] =
                    simd.raised_dot(totals[token][strip], weights[strip].quants[step], input);
            }
        }
    }
    for token in 0..TOKENS {
        for strip in 0..S::STRIPS {
            let product = simd.mul(simd.to_float(totals[token][strip]), weights[strip].scale);
            accumulate(simd, &mut sums[token][first + strip], product, inputs[token].scale);
        }
    }
}
