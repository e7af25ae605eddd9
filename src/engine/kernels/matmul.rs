//! Quantized matrix products, split between threads by panels of rows.

use std::cell::OnceCell;

use candle_core::quantized::GgmlDType;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::activations::{Block, Prepare, quantize};
use super::formats::{Q4K, Q6K, Q8, Strip, Sums};
use super::scatter::Scatter;
use super::simd::{Isa, Kernel, LANES, MAX_STRIPS, Simd};
use super::tiles::{Unpacked, Work};

/// Rows that one task takes.
const PANEL_ROWS: usize = LANES * MAX_STRIPS;

/// A matrix in the order that the tiles read it: by panel, then by block, then by strip.
pub struct Packed {
    kind: GgmlDType,
    rows: usize,
    strips: MmapMut,
}

impl Packed {
    pub fn supports(kind: GgmlDType, rows: usize) -> bool {
        matches!(kind, GgmlDType::Q4K | GgmlDType::Q6K | GgmlDType::Q8_0)
            && rows.is_multiple_of(PANEL_ROWS)
    }

    /// Repacks a matrix that [`Self::supports`] admits from GGUF's bytes.
    pub fn new(kind: GgmlDType, rows: usize, bytes: &[u8]) -> std::io::Result<Self> {
        let strips = match kind {
            GgmlDType::Q4K => pack::<Q4K>(rows, kind.type_size(), bytes),
            GgmlDType::Q6K => pack::<Q6K>(rows, kind.type_size(), bytes),
            _ => pack::<Q8>(rows, kind.type_size(), bytes),
        }?;
        Ok(Self { kind, rows, strips })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }
}

fn pack<W: Strip>(rows: usize, block_bytes: usize, bytes: &[u8]) -> std::io::Result<MmapMut> {
    let row_bytes = bytes.len() / rows;
    let blocks = row_bytes / block_bytes;
    let mut memory = MmapMut::map_anon(rows / LANES * blocks * size_of::<W>())?;
    // Only a hint: huge pages make loading and streaming faster.
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    let strips: &mut [W] = bytemuck::cast_slice_mut(&mut memory);
    let panels =
        strips.par_chunks_mut(MAX_STRIPS * blocks).zip(bytes.par_chunks(PANEL_ROWS * row_bytes));
    panels.for_each(|(panel, bytes)| {
        for (index, strip) in panel.iter_mut().enumerate() {
            let (block, first_row) = (index / MAX_STRIPS, index % MAX_STRIPS * LANES);
            for lane in 0..LANES {
                strip.pack(
                    lane,
                    &bytes[(first_row + lane) * row_bytes + block * block_bytes..][..block_bytes],
                );
            }
        }
    });
    Ok(memory)
}

/// Each token's products with all the matrices, side by side. They share one rounding of the input.
pub fn project(
    isa: Isa,
    matrices: &[Packed],
    input: &[f32],
    tokens: usize,
    prepare: Prepare<&[f32]>,
) -> Vec<f32> {
    let isa = isa.for_tokens(tokens);
    let width: usize = matrices.iter().map(Packed::rows).sum();
    let (wide, narrow) = (OnceCell::new(), OnceCell::new());
    let wide = || wide.get_or_init(|| quantize(isa, input, tokens, prepare));
    let narrow = || narrow.get_or_init(|| quantize(isa, input, tokens, prepare));
    let fill = |products: &Scatter<f32>| {
        let mut output = Output { products, width, tokens, column: 0 };
        for matrix in matrices {
            match matrix.kind {
                GgmlDType::Q4K => multiply::<Q4K>(isa, matrix, wide(), output),
                GgmlDType::Q6K => multiply::<Q6K>(isa, matrix, wide(), output),
                _ => multiply::<Q8>(isa, matrix, narrow(), output),
            }
            output.column += matrix.rows;
        }
    };
    // SAFETY: each panel writes its rows for every token, and `multiply` checks that it has them all.
    unsafe { Scatter::collect(tokens * width, fill) }
}

#[derive(Clone, Copy)]
struct Output<'a> {
    products: &'a Scatter<f32>,
    width: usize,
    tokens: usize,
    column: usize,
}

fn multiply<W: Strip>(isa: Isa, matrix: &Packed, inputs: &[W::Input], output: Output<'_>) {
    let strips: &[W] = bytemuck::cast_slice(&matrix.strips);
    let blocks = inputs.len() / output.tokens;
    assert_eq!(strips.len(), matrix.rows / LANES * blocks);
    // A task costs about as much to start as a small panel takes for one token.
    let least_panels = (1 << 20) / (PANEL_ROWS * blocks * W::Input::LEN * output.tokens) + 1;
    strips.par_chunks(least_panels * MAX_STRIPS * blocks).with_max_len(1).enumerate().for_each(
        |(task, strips)| {
            let column = output.column + task * least_panels * PANEL_ROWS;
            isa.run(Panels { strips, inputs, output: Output { column, ..output } });
        },
    );
}

struct Panels<'a, W: Strip> {
    strips: &'a [W],
    inputs: &'a [W::Input],
    output: Output<'a>,
}

impl<W: Strip> Kernel for Panels<'_, W> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Output { products, width, tokens, mut column } = self.output;
        let blocks = self.inputs.len() / tokens;
        let mut scratch = [Unpacked::new(simd); MAX_STRIPS];
        let mut sums = vec![Sums::default(); tokens];
        for panel in self.strips.chunks_exact(MAX_STRIPS * blocks) {
            sums.fill(Sums::default());
            for (strips, inputs) in panel.as_chunks().0.iter().zip(self.inputs.chunks_exact(tokens))
            {
                W::multiply(simd, Work { strips, inputs, sums: &mut sums }, &mut scratch);
            }
            for (token, sums) in sums.iter().enumerate() {
                // SAFETY: these columns are this panel's rows, and one task has the panel.
                unsafe { products.write(token * width + column, sums.as_flattened()) };
            }
            column += PANEL_ROWS;
        }
    }
}
