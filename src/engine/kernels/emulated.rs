//! AVX-512 VNNI's tile and arithmetic in plain code, so that any machine tests that shape of the kernels.

use std::array::from_fn;

use bytemuck::cast;
use half::f16;

use super::simd::{Bytes, Floats, LANES, Simd};

#[derive(Clone, Copy, Debug)]
pub struct Emulated;

type Ints = [i32; LANES];

impl Simd for Emulated {
    type Int = Ints;
    type Float = Floats;
    const STRIPS: usize = 4;
    const PARTIAL_LIMIT: usize = i32::MAX as usize / 2;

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
    fn partial_dot(self, partial: Ints, weights: Ints, inputs: Ints) -> Ints {
        let (weights, inputs) = (cast::<_, Bytes>(weights), cast::<_, [i8; 64]>(inputs));
        from_fn(|i| {
            partial[i]
                + (4 * i..4 * i + 4)
                    .map(|k| i32::from(weights[k]) * i32::from(inputs[k]))
                    .sum::<i32>()
        })
    }
    fn scale(self, pairs: Ints, second: bool) -> Ints {
        pairs.map(|pair| if second { pair } else { pair << 16 } >> 16)
    }
    fn add_scaled(self, total: Ints, partial: Ints, scale: Ints) -> Ints {
        from_fn(|i| total[i] + partial[i] * scale[i])
    }
    fn load_pairs(self, pairs: &[i8; 2 * LANES]) -> Ints {
        cast(pairs.map(i16::from))
    }
    fn pair_dot(self, total: Ints, left: Ints, right: Ints) -> Ints {
        let firsts = self.add_scaled(total, self.scale(left, false), self.scale(right, false));
        self.add_scaled(firsts, self.scale(left, true), self.scale(right, true))
    }
    fn signed_start(self, input_sum: i32) -> Ints {
        self.splat(-128 * input_sum)
    }
    fn signed_dot(self, total: Ints, weights: Ints, inputs: Ints) -> Ints {
        self.partial_dot(total, cast(cast::<_, Bytes>(weights).map(|byte| byte ^ 0x80)), inputs)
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
