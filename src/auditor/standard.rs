//! Pooled states as a probe's weights take them.

use super::regression::dot;
use super::states::POOLS;

/// A state this many deviations from its mean counts as no farther, so that no odd input rules a score.
const FARTHEST: f32 = 6.0;

pub struct Standard {
    pub values: Vec<f32>,
    /// The values folded into few enough numbers that each pair of them can have a weight. Whether a
    /// call suits its task lies in such pairs, and in no sum of the two's states.
    pub sketch: Vec<f32>,
    /// How unlike the fitted cases they are: 1 is usual.
    novelty: f32,
}

/// The length of a sketch, where each pool has `hidden` states.
pub fn sketch_len(hidden: usize) -> usize {
    hidden / 2
}

impl Standard {
    /// Each pool has `hidden` states.
    pub fn new(states: &[f32], mean: &[f32], deviation: &[f32], hidden: usize) -> Self {
        let standard = |((state, mean), deviation): ((&f32, &f32), &f32)| {
            ((state - mean) / deviation).clamp(-FARTHEST, FARTHEST)
        };
        let mut values: Vec<f32> = states.iter().zip(mean).zip(deviation).map(standard).collect();
        let mean_square = |values: &[f32]| dot(values, values) / values.len() as f32;
        let novelty = mean_square(&values);
        // A pool of a few tokens, or of odd ones, lies far out by chance, so it counts for less.
        for pool in values.chunks_mut(hidden) {
            let spread = mean_square(pool).max(1.0);
            pool.iter_mut().for_each(|value| *value /= spread);
        }
        Self { sketch: sketch(&values, hidden), values, novelty }
    }

    /// The sum of each pair of the sketch times its weight. Each number is paired with itself and
    /// with those before it.
    pub fn weigh_pairs(&self, weights: &[f32]) -> f32 {
        let row = |(index, value): (usize, &f32)| {
            value * dot(&weights[index * (index + 1) / 2..], &self.sketch[..=index])
        };
        self.sketch.iter().enumerate().map(row).sum()
    }

    /// How near the call is, and how unusual the states are.
    pub fn doubt_inputs(&self, logit: f32) -> Vec<f32> {
        vec![1.0, logit.abs(), self.novelty.max(0.1).ln()]
    }
}

/// Averages the layers, and adds up the rest with scattered signs, which keeps angles about as they are.
fn sketch(values: &[f32], hidden: usize) -> Vec<f32> {
    const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
    let (width, len) = (POOLS * hidden, sketch_len(hidden));
    let share = (width as f32).sqrt() / values.len() as f32;
    let mut sketch = vec![0.0; len];
    for layer in values.chunks(width) {
        for (index, value) in layer.iter().enumerate() {
            let hash = (index as u64).wrapping_mul(SCATTER);
            let is_negative = (hash ^ hash >> 32).wrapping_mul(SCATTER) >> 63 == 1;
            sketch[index % len] += if is_negative { -share * value } else { share * value };
        }
    }
    sketch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sketch_keeps_lengths_and_angles() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut noise = || Vec::from_iter((0..POOLS * 2048).map(|_| [1.0, -1.0][rng.usize(..2)]));
        let (one, other) = (sketch(&noise(), 2048), sketch(&noise(), 2048));
        let flat = sketch(&[1.0; 3 * POOLS * 2048], 2048);
        assert!((dot(&one, &one) - 1.0).abs() < 0.15 && (dot(&flat, &flat) - 1.0).abs() < 0.15);
        assert!(dot(&one, &other).abs() < 0.1);
    }

    #[test]
    fn each_pair_has_a_weight_of_its_own() {
        let states = Standard { values: Vec::new(), sketch: vec![1.0, 2.0, 3.0], novelty: 1.0 };
        assert_eq!(states.weigh_pairs(&[1.0, 0.0, 0.0, 10.0, 100.0, 0.0]), 631.0);
    }
}
