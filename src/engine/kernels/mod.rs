//! CPU kernels: int8 matrix tiles, attention and the steps fused around them.
//!
//! A kernel is written once against [`simd::Simd`] and compiled for every instruction set. Only the
//! tile for Q4_K and Q6_K differs between them.
// Indexed loops over a tile's rows and tokens unroll into registers; iterator closures would not
// inherit the instruction set.
#![allow(unsafe_code, clippy::needless_range_loop)]
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod activations;
mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(test)]
mod emulated;
mod formats;
mod heads;
mod matmul;
mod scatter;
mod simd;
mod tiles;

pub use activations::Prepare;
pub use attention::{Attention, Keys};
pub use heads::SplitHeads;
pub use matmul::{Packed, project};
pub use simd::Isa;
