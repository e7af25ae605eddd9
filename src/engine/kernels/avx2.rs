//! AVX2: a vector is two registers.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;
use half::f16;

use super::formats::KStrip;
use super::simd::{Bytes, Floats, Kernel, LANES, Simd, intrinsics};
use super::tiles::{Scratch, Work, grouped};

type Ints = [__m256i; 2];

#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c"))
        .then_some(Self(()))
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn enabled(simd: Avx2, kernel: impl Kernel) {
            kernel.run(simd);
        }
        // SAFETY: `self` exists only where `detect` found these features.
        unsafe { enabled(self, kernel) }
    }
}

/// Stops the compiler from regrouping a chain of sums, which spills the tile out of the registers.
#[inline]
#[target_feature(enable = "avx2")]
fn pinned(mut sum: __m256i) -> __m256i {
    // SAFETY: the block has no instructions.
    unsafe { asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
    sum
}

/// The expression for each of a vector's two registers.
macro_rules! both {
    ($half:ident => $body:expr) => {
        [
            {
                let $half = 0;
                $body
            },
            {
                let $half = 1;
                $body
            },
        ]
    };
}

impl Simd for Avx2 {
    type Int = Ints;
    type Float = [__m256; 2];
    const STRIPS: usize = 1;
    const QUERIES: usize = 1;
    const KEYS: usize = 4;

    #[inline(always)]
    fn k_product<const WORDS: usize>(
        self,
        work: Work<'_, KStrip<WORDS>>,
        scratch: &mut Scratch<Self>,
    ) {
        grouped::multiply(self, work, scratch);
    }

    intrinsics! {
        fn load(bytes: &Bytes) -> Self::Int { cast(*bytes) }
        fn splat(word: i32) -> Self::Int { [_mm256_set1_epi32(word); 2] }
        fn field(bytes: Self::Int, shift: usize, mask: u8) -> Self::Int {
            let (shift, mask) = (_mm256_set1_epi32(shift as i32), _mm256_set1_epi8(mask as i8));
            both!(h => _mm256_and_si256(_mm256_srlv_epi32(bytes[h], shift), mask))
        }
        fn join_nibbles(low: Self::Int, high: Self::Int) -> Self::Int {
            both!(h => _mm256_or_si256(low[h], _mm256_slli_epi32::<4>(high[h])))
        }
        fn signed_start(_input_sum: i32) -> Self::Int { [_mm256_setzero_si256(); 2] }
        fn signed_dot(total: Self::Int, weights: Self::Int, inputs: Self::Int) -> Self::Int {
            both!(h => {
                let products = _mm256_maddubs_epi16(_mm256_abs_epi8(weights[h]), _mm256_sign_epi8(inputs[h], weights[h]));
                pinned(_mm256_add_epi32(total[h], _mm256_madd_epi16(products, _mm256_set1_epi16(1))))
            })
        }
        fn to_float(ints: Self::Int) -> Self::Float { both!(h => _mm256_cvtepi32_ps(ints[h])) }
        fn load_halves(halves: &[f16; LANES]) -> Self::Float {
            let halves: [__m128i; 2] = cast(*halves);
            both!(h => _mm256_cvtph_ps(halves[h]))
        }
        fn load_floats(floats: &Floats) -> Self::Float { cast(*floats) }
        fn to_array(floats: Self::Float) -> Floats { cast(floats) }
        fn splat_float(value: f32) -> Self::Float { [_mm256_set1_ps(value); 2] }
        fn mul(left: Self::Float, right: Self::Float) -> Self::Float { both!(h => _mm256_mul_ps(left[h], right[h])) }
        fn mul_add(left: Self::Float, right: Self::Float, sum: Self::Float) -> Self::Float {
            both!(h => _mm256_fmadd_ps(left[h], right[h], sum[h]))
        }
    }
}

/// What only [`grouped`] needs.
impl Avx2 {
    intrinsics! {
        /// Adds the products of small unsigned weights and signed inputs, two to each 16-bit sum.
        pub fn partial_dot(partial: Ints, weights: Ints, inputs: Ints) -> Ints {
            both!(h => pinned(_mm256_add_epi16(partial[h], _mm256_maddubs_epi16(weights[h], inputs[h]))))
        }
        /// One number of each pair, in both halves of its lane.
        pub fn twice(pairs: Ints, second: bool) -> Ints {
            let words = _mm256_setr_epi32(0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c, 0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c);
            let twice = _mm256_add_epi8(words, _mm256_set1_epi16(if second { 0x0302 } else { 0x0100 }));
            both!(h => _mm256_shuffle_epi8(pairs[h], twice))
        }
        /// Two 16-bit numbers a lane.
        pub fn load_pairs(pairs: &[i8; 2 * LANES]) -> Ints {
            let halves: [__m128i; 2] = cast(*pairs);
            both!(h => _mm256_cvtepi8_epi16(halves[h]))
        }
        pub fn pair_dot(total: Ints, left: Ints, right: Ints) -> Ints {
            both!(h => _mm256_add_epi32(total[h], _mm256_madd_epi16(left[h], right[h])))
        }
    }
}
