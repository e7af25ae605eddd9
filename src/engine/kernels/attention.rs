//! Attention over cached prefixes, read where they lie. Queries fill the lanes, so keys and values
//! need no second layout and the softmax runs down whole vectors.

use std::ops::Range;

use rayon::prelude::*;

use super::scatter::Scatter;
use super::simd::{Floats, Isa, Kernel, LANES, Simd, exp};
use crate::engine::batch::View;

/// Keys, or columns of the values, that a tile takes: enough sums to keep the multipliers busy.
const TILE: usize = 4;

/// Keys and values, each `[key heads, tokens, head_size]`.
pub struct Keys<'a> {
    pub keys: &'a [f32],
    pub values: &'a [f32],
}

/// Takes queries `[heads, tokens, head_size]` to `[tokens, heads * head_size]`.
pub struct Attention<'a> {
    pub queries: &'a [f32],
    /// What the views' sources index. The last is the batch's own.
    pub sources: &'a [Keys<'a>],
    pub views: &'a [View],
    pub heads: usize,
    pub key_heads: usize,
    pub head_size: usize,
}

impl Attention<'_> {
    pub fn run(&self, isa: Isa) -> Vec<f32> {
        let mut attended = vec![0.0; self.queries.len()];
        let output = Scatter::new(&mut attended);
        (0..self.key_heads * self.views.len()).into_par_iter().with_max_len(1).for_each(|task| {
            let (key_head, view) = (task / self.views.len(), &self.views[task % self.views.len()]);
            isa.run(Task { attention: self, key_head, view, output: &output });
        });
        attended
    }

    /// The key and value of each token that a view sees, in order.
    fn visible(&self, key_head: usize, view: &View) -> (Vec<&[f32]>, Vec<&[f32]>) {
        let own = (self.sources.len() - 1, view.rows.clone());
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (source, tokens) in view.earlier.iter().chain([&own]) {
            let source = &self.sources[*source];
            let head = key_head * source.keys.len() / self.key_heads;
            let floats: Range<usize> =
                head + tokens.start * self.head_size..head + tokens.end * self.head_size;
            keys.extend(source.keys[floats.clone()].chunks_exact(self.head_size));
            values.extend(source.values[floats].chunks_exact(self.head_size));
        }
        (keys, values)
    }
}

struct Task<'a> {
    attention: &'a Attention<'a>,
    key_head: usize,
    view: &'a View,
    output: &'a Scatter<'a, f32>,
}

impl Kernel for Task<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let &Attention { queries, heads, key_heads, head_size, .. } = self.attention;
        let (keys, values) = self.attention.visible(self.key_head, self.view);
        let (group, tokens, rows) =
            (heads / key_heads, queries.len() / heads / head_size, &self.view.rows);
        let earlier = keys.len() - rows.len();
        let scale = (head_size as f32).sqrt().recip();
        let mut columns = vec![[0.0; LANES]; head_size];
        let mut weights = vec![[0.0; LANES]; keys.len().next_multiple_of(TILE)];
        let mut row = vec![0.0; head_size];

        for first in (0..rows.len() * group).step_by(LANES) {
            let lanes = LANES.min(rows.len() * group - first);
            // A lane is one head of one token.
            let place = |lane: usize| {
                ((first + lane) / group, self.key_head * group + (first + lane) % group)
            };
            let seen = earlier + place(lanes - 1).0 + 1;
            for lane in 0..lanes {
                let (token, head) = place(lane);
                let query =
                    &queries[(head * tokens + rows.start + token) * head_size..][..head_size];
                for (column, value) in columns.iter_mut().zip(query) {
                    column[lane] = value * scale;
                }
            }
            score(simd, &columns, &keys[..seen], &mut weights);
            for lane in 0..lanes {
                for future in &mut weights[earlier + place(lane).0 + 1..seen] {
                    future[lane] = f32::NEG_INFINITY;
                }
            }
            let totals = exponentiate(&mut weights[..seen]);
            mix(simd, &weights[..seen], &values, &mut columns);
            for lane in 0..lanes {
                let inverse = totals[lane].recip();
                for (value, column) in row.iter_mut().zip(&columns) {
                    *value = column[lane] * inverse;
                }
                let (token, head) = place(lane);
                // SAFETY: one task has this view's tokens for the heads of this group.
                unsafe {
                    self.output.write(((rows.start + token) * heads + head) * head_size, &row)
                };
            }
        }
    }
}

#[inline(always)]
fn score<S: Simd>(simd: S, queries: &[Floats], keys: &[&[f32]], scores: &mut [Floats]) {
    for (keys, scores) in keys.chunks(TILE).zip(scores.as_chunks_mut::<TILE>().0) {
        let mut rows = [&keys[0][..queries.len()]; TILE];
        for i in 1..TILE {
            rows[i] = &keys[i.min(keys.len() - 1)][..queries.len()];
        }
        let mut sums = [simd.splat_float(0.0); TILE];
        for column in 0..queries.len() {
            let query = simd.load_floats(&queries[column]);
            for i in 0..TILE {
                sums[i] = simd.mul_add(query, simd.splat_float(rows[i][column]), sums[i]);
            }
        }
        for i in 0..TILE {
            scores[i] = simd.to_array(sums[i]);
        }
    }
}

/// A softmax down each lane, but for the division. Returns the divisors.
#[inline(always)]
fn exponentiate(scores: &mut [Floats]) -> Floats {
    let mut largest = [f32::NEG_INFINITY; LANES];
    for score in scores.iter() {
        for lane in 0..LANES {
            largest[lane] = if score[lane] > largest[lane] { score[lane] } else { largest[lane] };
        }
    }
    let mut totals = [0.0; LANES];
    for score in scores {
        for lane in 0..LANES {
            score[lane] = exp(score[lane] - largest[lane]);
            totals[lane] += score[lane];
        }
    }
    totals
}

#[inline(always)]
fn mix<S: Simd>(simd: S, weights: &[Floats], values: &[&[f32]], mixed: &mut [Floats]) {
    for (tile, mixed) in mixed.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        let mut sums = [simd.splat_float(0.0); TILE];
        for (weight, value) in weights.iter().zip(values) {
            let (weight, value) = (simd.load_floats(weight), &value.as_chunks::<TILE>().0[tile]);
            for i in 0..TILE {
                sums[i] = simd.mul_add(weight, simd.splat_float(value[i]), sums[i]);
            }
        }
        for i in 0..TILE {
            mixed[i] = simd.to_array(sums[i]);
        }
    }
}
