//! Each matrix kernel on one thread, beside candle's own (give it `RAYON_NUM_THREADS=1`).
//! An item is one multiply-add.

use std::fmt;

use candle_core::quantized::GgmlDType;
use candle_core::{Device, Tensor};
use divan::Bencher;
use divan::counter::ItemsCount;
use sluice::engine::{Backend, Linear, Matrix, Prepare};

/// Qwen3-4B's hidden size.
const SIZE: usize = 2560;

struct Shape {
    backend: Backend,
    kind: GgmlDType,
    tokens: usize,
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?} x{}", self.backend.kernels(), self.kind, self.tokens)
    }
}

fn shapes() -> Vec<Shape> {
    let mut shapes = Vec::new();
    for backend in Backend::all_on_cpu() {
        for kind in [GgmlDType::Q4K, GgmlDType::Q6K, GgmlDType::Q8_0] {
            shapes.extend([1, 32, 128].map(|tokens| Shape {
                backend: backend.clone(),
                kind,
                tokens,
            }));
        }
    }
    shapes
}

#[divan::bench(args = shapes(), sample_count = 40, sample_size = 1)]
fn product(bencher: Bencher, shape: &Shape) {
    let noise = |rows| Tensor::randn(0f32, 1.0, (rows, SIZE), &Device::Cpu).expect("noise");
    let matrix = Matrix::quantize(&noise(SIZE), shape.kind).expect("whole blocks");
    let (linear, input) =
        (Linear::new(&shape.backend, &[matrix]).expect("memory"), noise(shape.tokens));
    bencher
        .counter(ItemsCount::new(SIZE * SIZE * shape.tokens))
        .bench_local(|| linear.forward(&input, Prepare::Nothing).expect("a product"));
}

fn main() -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(divan::main);
    Ok(())
}
