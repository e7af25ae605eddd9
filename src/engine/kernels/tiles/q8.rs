//! Q8_0, whose bytes are multiplied as they lie.

use super::{Ahead, Work, accumulate};
use crate::engine::kernels::activations::Narrow;
use crate::engine::kernels::formats::{Q8, Sums};
use crate::engine::kernels::simd::{MAX_STRIPS, Simd};

#[inline(always)]
pub fn multiply<S: Simd>(simd: S, work: Work<'_, Q8>) {
    let tiles = work.inputs.len().div_ceil(4) * MAX_STRIPS / S::STRIPS;
    let ahead = &mut Ahead::new(work.strips, 8 * tiles);
    for_each_tile!(work, S, 4, tile::<S>(simd, work.strips, ahead));
}

#[inline(always)]
fn tile<S: Simd, const TOKENS: usize>(
    simd: S,
    strips: &[Q8; MAX_STRIPS],
    ahead: &mut Ahead<'_, Q8>,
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
        ahead.fetch();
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
