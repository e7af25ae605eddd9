//! The innermost loops of a product: a few tokens by a few strips, held in registers.

use super::formats::{Strip, Sums};
use super::simd::{Floats, MAX_STRIPS, Simd, prefetch};

/// One block's worth of a product: its result is added to each token's sums.
pub struct Work<'a, W: Strip> {
    pub strips: &'a [W; MAX_STRIPS],
    pub inputs: &'a [W::Input],
    pub sums: &'a mut [Sums],
}

/// A strip at a byte a weight. It is unpacked once and stays in the first cache for every token.
#[derive(Clone, Copy)]
pub struct Unpacked<S: Simd> {
    quants: [S::Int; 64],
    group_scales: [S::Int; 16],
    scale: S::Float,
}

pub type Scratch<S> = [Unpacked<S>; MAX_STRIPS];

impl<S: Simd> Unpacked<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = simd.splat(0);
        Self { quants: [zero; 64], group_scales: [zero; 16], scale: simd.splat_float(0.0) }
    }
}

/// Brings the next block from memory a line at a time, while this one is multiplied. Asked for all
/// at once, the lines would fill the processor's queue and stall it.
struct Ahead<'a, W> {
    block: &'a [W; MAX_STRIPS],
    past: usize,
    stride: usize,
}

impl<'a, W> Ahead<'a, W> {
    /// For a caller that will [`Self::fetch`] about that many times.
    #[inline(always)]
    fn new(block: &'a [W; MAX_STRIPS], times: usize) -> Self {
        let size = size_of_val(block);
        Self { block, past: size, stride: size.div_ceil(times).min(64) }
    }

    #[inline(always)]
    fn fetch(&mut self) {
        prefetch(self.block, self.past, 1);
        self.past += self.stride;
    }
}

/// Covers a panel with tiles of `$tokens` tokens, six at most, and a narrower one for the rest.
macro_rules! for_each_tile {
    ($work:ident, $simd:ty, $tokens:literal, $tile:ident::<$($kind:tt),*>($($argument:expr),*)) => {{
        for (inputs, sums) in $work.inputs.chunks($tokens).zip($work.sums.chunks_mut($tokens)) {
            for first in (0..MAX_STRIPS).step_by(<$simd>::STRIPS) {
                match inputs.len() {
                    $tokens.. => $tile::<$($kind,)* $tokens>($($argument,)* first, inputs, sums),
                    1 => $tile::<$($kind,)* 1>($($argument,)* first, inputs, sums),
                    2 => $tile::<$($kind,)* 2>($($argument,)* first, inputs, sums),
                    3 => $tile::<$($kind,)* 3>($($argument,)* first, inputs, sums),
                    left if left == 4 => $tile::<$($kind,)* 4>($($argument,)* first, inputs, sums),
                    _ => $tile::<$($kind,)* 5>($($argument,)* first, inputs, sums),
                }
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

#[cfg(target_arch = "x86_64")]
pub mod grouped;
pub mod levelled;
pub mod q8;

#[inline(always)]
fn accumulate<S: Simd>(simd: S, sum: &mut Floats, product: S::Float, scale: f32) {
    *sum = simd.to_array(simd.mul_add(product, simd.splat_float(scale), simd.load_floats(sum)));
}
