//! Splits a projection into heads, with each head's norm and rotation in the same pass.

use rayon::prelude::*;

use super::activations::rms_norm;
use super::simd::{Isa, Kernel, Simd};

/// Takes `[tokens, width]` to `[heads, tokens, head_size]`.
pub struct SplitHeads<'a> {
    pub input: &'a [f32],
    pub width: usize,
    pub first_head: usize,
    pub heads: usize,
    pub head_size: usize,
    /// The RMS norm's weight and epsilon.
    pub norm: Option<(&'a [f32], f32)>,
    /// For each token, half a head of cosines and then half a head of sines.
    pub rotation: Option<&'a [f32]>,
}

impl SplitHeads<'_> {
    pub fn run(&self, isa: Isa) -> Vec<f32> {
        let head_len = self.input.len() / self.width * self.head_size;
        let mut output = vec![0.0; self.heads * head_len];
        let heads =
            output.par_chunks_mut(head_len).enumerate().with_min_len((1 << 14) / head_len + 1);
        heads.for_each(|(head, output)| isa.run(Head { split: self, head, output }));
        output
    }
}

struct Head<'a> {
    split: &'a SplitHeads<'a>,
    head: usize,
    output: &'a mut [f32],
}

impl Kernel for Head<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _simd: S) {
        let &SplitHeads { input, width, first_head, head_size, norm, rotation, .. } = self.split;
        for (token, output) in self.output.chunks_exact_mut(head_size).enumerate() {
            let row = &input[token * width + (first_head + self.head) * head_size..][..head_size];
            match norm {
                Some((weight, epsilon)) => rms_norm(row, weight, epsilon, output),
                None => output.copy_from_slice(row),
            }
            if let Some(rotation) = rotation {
                let (cosines, sines) =
                    rotation[token * head_size..][..head_size].split_at(head_size / 2);
                let (front, back) = output.split_at_mut(head_size / 2);
                for (((x, y), cos), sin) in front.iter_mut().zip(back).zip(cosines).zip(sines) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
        }
    }
}
