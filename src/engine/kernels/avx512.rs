//! AVX-512 with VNNI: a vector is one register, and a tile is 64 rows by 6 tokens.

use std::arch::x86_64::*;
use std::mem::transmute;

use bytemuck::cast;
use half::f16;

use super::formats::KStrip;
use super::simd::{Bytes, Floats, Kernel, LANES, Simd, Vnni, intrinsics};
use super::tiles::{Scratch, Work, levelled};

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni"))
        .then_some(Self(()))
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn enabled(simd: Avx512, kernel: impl Kernel) {
            kernel.run(simd);
        }
        // SAFETY: `self` exists only where `detect` found these features.
        unsafe { enabled(self, kernel) }
    }
}

impl Simd for Avx512 {
    type Int = __m512i;
    type Float = __m512;
    const STRIPS: usize = 4;
    const QUERIES: usize = 2;
    const KEYS: usize = 8;

    #[inline(always)]
    fn k_product<const WORDS: usize>(
        self,
        work: Work<'_, KStrip<WORDS>>,
        scratch: &mut Scratch<Self>,
    ) {
        levelled::multiply(self, work, scratch);
    }

    intrinsics! {
        fn load(bytes: &Bytes) -> __m512i { transmute::<Bytes, __m512i>(*bytes) }
        fn splat(word: i32) -> __m512i { _mm512_set1_epi32(word) }
        fn field(bytes: __m512i, shift: usize, mask: u8) -> __m512i {
            _mm512_and_si512(_mm512_srlv_epi32(bytes, _mm512_set1_epi32(shift as i32)), _mm512_set1_epi8(mask as i8))
        }
        fn join_nibbles(low: __m512i, high: __m512i) -> __m512i { _mm512_or_si512(low, _mm512_slli_epi32::<4>(high)) }
        // The instruction wants unsigned weights, so they are raised by 128 and the start takes that back.
        fn signed_start(input_sum: i32) -> __m512i { _mm512_set1_epi32(-128 * input_sum) }
        fn signed_dot(total: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(total, _mm512_xor_si512(weights, _mm512_set1_epi8(i8::MIN)), inputs)
        }
        fn to_float(ints: __m512i) -> __m512 { _mm512_cvtepi32_ps(ints) }
        fn load_halves(halves: &[f16; LANES]) -> __m512 { _mm512_cvtph_ps(cast(*halves)) }
        fn load_floats(floats: &Floats) -> __m512 { transmute::<Floats, __m512>(*floats) }
        fn to_array(floats: __m512) -> Floats { transmute::<__m512, Floats>(floats) }
        fn splat_float(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn mul(left: __m512, right: __m512) -> __m512 { _mm512_mul_ps(left, right) }
        fn mul_add(left: __m512, right: __m512, sum: __m512) -> __m512 { _mm512_fmadd_ps(left, right, sum) }
    }
}

impl Vnni for Avx512 {
    intrinsics! {
        fn raised_dot(total: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(total, weights, inputs)
        }
        fn level(bytes: __m512i, slope: __m512i, start: __m512i) -> __m512i {
            let even = _mm512_mullo_epi16(_mm512_and_si512(bytes, _mm512_set1_epi16(0xff)), slope);
            let odd = _mm512_mullo_epi16(_mm512_srli_epi16::<8>(bytes), slope);
            let even = _mm512_srli_epi16::<8>(_mm512_add_epi16(even, start));
            // `even | odd & 0xff00`, which the compiler would make two instructions of.
            _mm512_ternarylogic_epi32::<0xf8>(even, _mm512_add_epi16(odd, start), _mm512_set1_epi16(!0xff))
        }
        fn round_twice(floats: __m512) -> __m512i {
            _mm512_shuffle_epi8(_mm512_cvtps_epi32(floats), _mm512_set4_epi32(0x0d0c_0d0c, 0x0908_0908, 0x0504_0504, 0x0100_0100))
        }
        fn load_one_of_pairs(pairs: &[i8; 2 * LANES], second: bool) -> __m512 {
            let pairs = _mm512_cvtepi8_epi16(cast(*pairs));
            _mm512_cvtepi32_ps(_mm512_srai_epi32::<16>(if second { pairs } else { _mm512_slli_epi32::<16>(pairs) }))
        }
        fn max_magnitude(left: __m512, right: __m512) -> __m512 { _mm512_range_ps::<0b1011>(left, right) }
        fn div(left: __m512, right: __m512) -> __m512 { _mm512_div_ps(left, right) }
    }
}
