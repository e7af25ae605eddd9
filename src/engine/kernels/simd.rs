//! The vector operations that kernels are written in, and the choice of instruction set.

use half::f16;

use super::formats::KStrip;
use super::tiles::{Scratch, Work};

/// Lanes in a vector: one for each row of a strip of weights.
pub const LANES: usize = 16;
/// The most strips that any instruction set's tile has.
pub const MAX_STRIPS: usize = 4;

/// Four bytes for each lane.
pub type Bytes = [u8; 4 * LANES];
pub type Floats = [f32; LANES];

/// Sixteen 32-bit lanes. A value of this type proves that the processor has the instructions.
pub trait Simd: Copy {
    type Int: Copy;
    type Float: Copy;
    /// Strips in a tile: as many as the registers hold.
    const STRIPS: usize;
    /// Vectors of queries, and keys, in a tile of attention.
    const QUERIES: usize;
    const KEYS: usize;

    /// The tile that suits Q4_K and Q6_K here.
    fn k_product<const WORDS: usize>(
        self,
        work: Work<'_, KStrip<WORDS>>,
        scratch: &mut Scratch<Self>,
    );

    fn load(self, bytes: &Bytes) -> Self::Int;
    fn splat(self, word: i32) -> Self::Int;
    /// Of each byte, `(byte >> shift) & mask`, where the mask keeps only that byte's own bits.
    fn field(self, bytes: Self::Int, shift: usize, mask: u8) -> Self::Int;
    /// Of each byte, `low | high << 4`, for `high` under 16.
    fn join_nibbles(self, low: Self::Int, high: Self::Int) -> Self::Int;

    /// Where a run of [`Self::signed_dot`] starts, given the sum of all its inputs.
    fn signed_start(self, input_sum: i32) -> Self::Int;
    /// Adds each lane's four products of signed weights and inputs within ±127.
    fn signed_dot(self, total: Self::Int, weights: Self::Int, inputs: Self::Int) -> Self::Int;

    fn to_float(self, ints: Self::Int) -> Self::Float;
    fn load_halves(self, halves: &[f16; LANES]) -> Self::Float;
    fn load_floats(self, floats: &Floats) -> Self::Float;
    fn to_array(self, floats: Self::Float) -> Floats;
    fn splat_float(self, value: f32) -> Self::Float;
    fn mul(self, left: Self::Float, right: Self::Float) -> Self::Float;
    fn mul_add(self, left: Self::Float, right: Self::Float, sum: Self::Float) -> Self::Float;
}

/// What it takes to multiply whole bytes in one instruction.
pub trait Vnni: Simd {
    /// [`Simd::signed_dot`] for weights that are already raised by 128.
    fn raised_dot(self, total: Self::Int, weights: Self::Int, inputs: Self::Int) -> Self::Int;
    /// Of each byte, `(byte * slope + start) >> 8`, in 16 bits that wrap.
    fn level(self, bytes: Self::Int, slope: Self::Int, start: Self::Int) -> Self::Int;
    /// The low 16 bits of the nearest whole number, in both halves of its lane.
    fn round_twice(self, floats: Self::Float) -> Self::Int;
    fn load_one_of_pairs(self, pairs: &[i8; 2 * LANES], second: bool) -> Self::Float;
    fn max_magnitude(self, left: Self::Float, right: Self::Float) -> Self::Float;
    fn div(self, left: Self::Float, right: Self::Float) -> Self::Float;
}

/// Work to compile for each instruction set. `run` and all it calls must be `#[inline(always)]`.
pub trait Kernel {
    fn run<S: Simd>(self, simd: S);
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(super::avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(super::avx2::Avx2),
    #[cfg(test)]
    Emulated(super::emulated::Emulated),
}

impl Isa {
    /// The fastest first.
    pub fn available() -> Vec<Self> {
        let found: &[Option<Self>] = &[
            #[cfg(target_arch = "x86_64")]
            super::avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            super::avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(test)]
            Some(Self::Emulated(super::emulated::Emulated)),
        ];
        found.iter().flatten().copied().collect()
    }

    /// Levelling weights for one token takes longer than memory does to bring them. AVX2 does without.
    pub(super) fn for_tokens(self, tokens: usize) -> Self {
        match tokens {
            #[cfg(target_arch = "x86_64")]
            1 => super::avx2::Avx2::detect().map_or(self, Self::Avx2),
            _ => self,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(test)]
            Self::Emulated(_) => "emulated",
        }
    }

    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub(super) fn run(self, kernel: impl Kernel) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => simd.run(kernel),
            #[cfg(test)]
            Self::Emulated(simd) => kernel.run(simd),
        }
    }
}

/// Defines methods whose bodies are intrinsics on values, never on pointers.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($($(#[$note:meta])* $public:vis fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty $body:block)*) => {$(
        $(#[$note])*
        #[inline(always)]
        #[allow(unused_unsafe)]
        $public fn $name(self, $($argument: $kind),*) -> $output {
            // SAFETY: `self` exists only where `detect` found these instructions, and any bits are a vector.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
pub(super) use intrinsics;

/// Asks the cache for the `bytes` that lie that far past `data`, which need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(data: &T, past: usize, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        let address = std::ptr::from_ref(data).cast::<i8>().wrapping_add(past + 64 * line);
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address) };
    }
}

/// `e` to the `x` within a few parts in a million, in a form that vectorises. It is 0 from -88 down.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let twos = x.clamp(-88.0, 88.0) * std::f32::consts::LOG2_E;
    let shifted = twos + ROUNDER;
    let rest = (twos - (shifted - ROUNDER)) * std::f32::consts::LN_2;
    let mut series = 1.0f32 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, term);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Added to a small float, this leaves it rounded to a whole number in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;
