//! Every kernel against a plain reference, on each instruction set that this machine has.

use candle_core::quantized::GgmlDType;
use candle_core::{Device, Tensor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn noise(rng: &mut fastrand::Rng, dims: &[usize]) -> Tensor {
    let values = std::iter::repeat_with(|| rng.f32() * 2.0 - 1.0).take(dims.iter().product());
    Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(dims).unwrap()
}

fn largest(tensor: &Tensor) -> f32 {
    let values = tensor.abs().unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
    values.into_iter().max_by(f32::total_cmp).unwrap()
}

/// The largest difference, as a share of the largest expected value.
fn error(actual: &Tensor, expected: &Tensor) -> f32 {
    largest(&(actual - expected).unwrap()) / largest(expected)
}

/// Our kernels, and candle's portable ops as their reference.
fn backends() -> (Vec<Backend>, Backend) {
    let mut all = Backend::all_on_cpu();
    let portable = all.pop().unwrap();
    (all, portable)
}

const KINDS: [GgmlDType; 3] = [GgmlDType::Q4K, GgmlDType::Q6K, GgmlDType::Q8_0];

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Whole-number inputs round to themselves, so any difference is the tile's own.
    #[test]
    fn tiles_match_a_float_product(seed: u64, tokens in 1..14usize, panels in 1..4usize, blocks in 1..4usize, extreme: bool) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (rows, columns) = (64 * panels, 256 * blocks);
        let value = |i: usize| if extreme || i.is_multiple_of(32) { 127.0 } else { rng.i8(-127..) as f32 };
        let input = Tensor::from_iter((0..tokens * columns).map(value), &Device::Cpu)?.reshape((tokens, columns))?;
        // Any bytes are valid quants and group scales; all ones would overflow a sum that is too narrow.
        let matrices = KINDS.map(|kind| {
            let mut bytes = vec![0xff; rows * columns / kind.block_size() * kind.type_size()];
            if !extreme {
                rng.fill(&mut bytes);
            }
            let scales: &[usize] = match kind { GgmlDType::Q4K => &[0, 2], GgmlDType::Q6K => &[208], _ => &[0] };
            for block in bytes.chunks_mut(kind.type_size()) {
                for &at in scales {
                    block[at..at + 2].copy_from_slice(&half::f16::from_f32(rng.f32() * 0.01).to_le_bytes());
                }
            }
            Matrix { kind, rows, columns, bytes }
        });
        for backend in backends().0 {
            let linear = Linear::new(&backend, &matrices).unwrap();
            let all = linear.forward(&input, Prepare::Nothing)?;
            let all_weights = linear.forward(&Tensor::eye(columns, DType::F32, &Device::Cpu)?, Prepare::Nothing)?;
            for (index, matrix) in matrices.iter().enumerate() {
                let (weights, exact) = (all_weights.narrow(1, index * rows, rows)?, matrix.to_floats()?.t()?);
                // Levelling rounds a weight to one part in 254 of the largest, from a rounded slope.
                let is_levelled = backend.kernels() != "avx2" && matrix.kind != GgmlDType::Q8_0;
                let apart = error(&weights, &exact);
                prop_assert!(apart < if is_levelled { 0.63 / 127.0 } else { 2e-5 }, "{backend} {:?}: {apart}", matrix.kind);
                let is_exact = tokens == 1 && backends().0.iter().any(|it| it.kernels() == "avx2");
                let expected = input.matmul(&if is_exact { exact } else { weights }.contiguous()?)?;
                let error = error(&all.narrow(1, index * rows, rows)?, &expected);
                prop_assert!(error < 2e-5, "{backend} {:?}: {error}", matrix.kind);
            }
        }
    }

    #[test]
    fn fused_norm_and_gate_match_candle(seed: u64, tokens in 1..10usize, kind in prop::sample::select(&KINDS), gate: bool) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let matrix = Matrix::quantize(&noise(rng, &[64, 512]), kind)?;
        let (input, weight) = ((noise(rng, &[tokens, if gate { 1024 } else { 512 }]) * 3.0)?, noise(rng, &[512]));
        let (prepare, prepared) = match gate {
            true => (Prepare::Gate, candle_nn::ops::swiglu(&input)?),
            false => (Prepare::Norm { weight: &weight, epsilon: 0.5 }, candle_nn::ops::rms_norm_slow(&input, &weight, 0.5)?),
        };
        let expected = prepared.matmul(&matrix.to_floats()?.t()?)?;
        for backend in Backend::all_on_cpu() {
            let actual = Linear::new(&backend, std::slice::from_ref(&matrix)).unwrap().forward(&input, prepare)?;
            // Inputs are rounded to one part in 254.
            prop_assert!(error(&actual, &expected) < 0.02, "{backend}");
        }
    }

    #[test]
    fn stacked_matrices_keep_their_order(seed: u64, tokens in 1..10usize, kinds in prop::collection::vec(prop::sample::select(&KINDS), 1..4)) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let matrices = kinds.iter().map(|&kind| Matrix::quantize(&noise(rng, &[32, 256]), kind)).collect::<Result<Vec<_>>>()?;
        let input = noise(rng, &[tokens, 256]);
        let weights = Tensor::cat(&matrices.iter().map(Matrix::to_floats).collect::<Result<Vec<_>>>()?, 0)?;
        for backend in [backends().1, backends().1.dense()] {
            let actual = Linear::new(&backend, &matrices).unwrap().forward(&backend.upload(&input)?, Prepare::Nothing)?;
            prop_assert!(error(&actual.to_dtype(DType::F32)?, &input.matmul(&weights.t()?)?) < 0.02, "{backend}");
        }
    }

    #[test]
    fn split_heads_match_candle(seed: u64, tokens in 1..20usize, first in 0..3usize, normed: bool, rotated: bool) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (projection, weight, rotation) = (noise(rng, &[tokens, 5 * 32]), noise(rng, &[32]), noise(rng, &[tokens, 32]));
        let split = |backend| {
            let rotation = lay_out_rotation(backend, rotation.clone())?;
            Heads { first, count: 3, size: 32, norm: normed.then_some((&weight, 1e-6)), rotation: rotated.then_some(&rotation) }.split(backend, &projection)
        };
        let (ours, portable) = backends();
        for backend in &ours {
            prop_assert!(error(&split(backend)?, &split(&portable)?) < 1e-5);
        }
    }

    #[test]
    fn attention_matches_candle(seed: u64, cached in 1..40usize, trunk in 1..48usize, branch in 1..5usize, group in 1..5usize) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let tokens = trunk + 2 * branch;
        let on_trunk = vec![(0, 0..cached), (1, 0..trunk)];
        let views = [
            View { rows: 0..trunk, earlier: vec![(0, 0..cached)] },
            View { rows: trunk..trunk + branch, earlier: on_trunk },
            View { rows: trunk + branch..tokens, earlier: vec![] },
        ];
        let sources = [cached, tokens].map(|len| KeyValues { keys: noise(rng, &[2, len, 32]), values: noise(rng, &[2, len, 32]) });
        let queries = (noise(rng, &[2 * group, tokens, 32]) * 8.0)?;
        let attend = |backend| Visibility::new(backend, &views, &[cached, tokens], 2 * group)?.attend(&queries, &sources.each_ref());
        let (ours, portable) = backends();
        for backend in &ours {
            prop_assert!(error(&attend(backend)?, &attend(&portable)?) < 1e-5, "{backend}");
        }
    }
}
