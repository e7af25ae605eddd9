//! AVX-512 VNNI's tile and arithmetic in plain code, so that any machine tests that shape of the kernels.

use std::array::from_fn;

use bytemuck::cast;
use half::f16;

use super::formats::KStrip;
use super::simd::{Bytes, Floats, LANES, Simd, Vnni};
use super::tiles::{Scratch, Work, levelled};

#[derive(Clone, Copy, Debug)]
pub struct Emulated;

type Ints = [i32; LANES];

impl Simd for Emulated {
    type Int = Ints;
    type Float = Floats;
    const STRIPS: usize = 4;
    const QUERIES: usize = 2;
    const KEYS: usize = 8;

    fn k_product<const WORDS: usize>(
        self,
        work: Work<'_, KStrip<WORDS>>,
        scratch: &mut Scratch<Self>,
    ) {
        levelled::multiply(self, work, scratch);
    }

    fn load(self, bytes: &Bytes) -> Ints {
        cast(*bytes)
    }
    fn splat(self, word: i32) -> Ints {
        [word; LANES]
    }
    fn field(self, bytes: Ints, shift: usize, mask: u8) -> Ints {
        cast(cast::<_, Bytes>(bytes).map(|byte| (byte >> shift) & mask))
    }
    fn join_nibbles(self, low: Ints, high: Ints) -> Ints {
        from_fn(|i| low[i] | high[i] << 4)
    }
    fn signed_start(self, input_sum: i32) -> Ints {
        self.splat(-128 * input_sum)
    }
    fn signed_dot(self, total: Ints, weights: Ints, inputs: Ints) -> Ints {
        self.raised_dot(total, cast(cast::<_, Bytes>(weights).map(|byte| byte ^ 0x80)), inputs)
    }
    fn to_float(self, ints: Ints) -> Floats {
        ints.map(|int| int as f32)
    }
    fn load_halves(self, halves: &[f16; LANES]) -> Floats {
        halves.map(f32::from)
    }
    fn load_floats(self, floats: &Floats) -> Floats {
        *floats
    }
    fn to_array(self, floats: Floats) -> Floats {
        floats
    }
    fn splat_float(self, value: f32) -> Floats {
        [value; LANES]
    }
    fn mul(self, left: Floats, right: Floats) -> Floats {
        from_fn(|i| left[i] * right[i])
    }
    fn mul_add(self, left: Floats, right: Floats, sum: Floats) -> Floats {
        from_fn(|i| left[i].mul_add(right[i], sum[i]))
    }
}

impl Vnni for Emulated {
    fn raised_dot(self, total: Ints, weights: Ints, inputs: Ints) -> Ints {
        let (weights, inputs) = (cast::<_, Bytes>(weights), cast::<_, [i8; 64]>(inputs));
        let product = |k: usize| i32::from(weights[k]) * i32::from(inputs[k]);
        from_fn(|i| total[i] + (4 * i..4 * i + 4).map(product).sum::<i32>())
    }
    fn level(self, bytes: Ints, slope: Ints, start: Ints) -> Ints {
        let bytes = cast::<_, Bytes>(bytes);
        let [slope, start] = [slope, start].map(cast::<_, [u16; 2 * LANES]>);
        let line =
            |k: usize| u16::from(bytes[k]).wrapping_mul(slope[k / 2]).wrapping_add(start[k / 2]);
        cast::<Bytes, _>(from_fn(|k| (line(k) >> 8) as u8))
    }
    fn round_twice(self, floats: Floats) -> Ints {
        cast(floats.map(|float| [float.round_ties_even() as i32 as u16; 2]))
    }
    fn load_one_of_pairs(self, pairs: &[i8; 2 * LANES], second: bool) -> Floats {
        from_fn(|i| pairs[2 * i + usize::from(second)].into())
    }
    fn max_magnitude(self, left: Floats, right: Floats) -> Floats {
        from_fn(|i| left[i].abs().max(right[i].abs()))
    }
    fn div(self, left: Floats, right: Floats) -> Floats {
        from_fn(|i| left[i] / right[i])
    }
}
