//! Attention over cached prefixes, read where they lie. Queries fill the lanes, so keys and values
//! need no second layout and the softmax runs down whole vectors.

use std::ops::Range;

use rayon::prelude::*;

use super::scatter::Scatter;
use super::simd::{Floats, Isa, Kernel, LANES, Simd, exp};
use crate::engine::batch::View;

/// The largest tile of any instruction set: vectors of queries, by keys or columns of the values.
const MAX_QUERIES: usize = 2;
const MAX_KEYS: usize = 8;
/// Lanes that one task takes. A lane is one head of one token.
const TASK_LANES: usize = 4 * MAX_QUERIES * LANES;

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
        let lanes =
            self.queries.len() / self.head_size / self.heads * (self.heads / self.key_heads);
        let parts = lanes.div_ceil(TASK_LANES);
        let fill = |output: &Scatter<f32>| {
            (0..self.key_heads * parts).into_par_iter().with_max_len(1).for_each(|task| {
                let (key_head, first) = (task / parts, task % parts * TASK_LANES);
                let lanes = first..lanes.min(first + TASK_LANES);
                isa.run(Task { attention: self, key_head, lanes, output });
            });
        };
        // SAFETY: each lane of each key head writes one head of one token.
        unsafe { Scatter::collect(self.key_heads * lanes * self.head_size, fill) }
    }

    fn view_of(&self, row: usize) -> &View {
        &self.views[self.views.partition_point(|view| view.rows.end <= row)]
    }

    /// All that any of these rows sees. Neighbouring runs mostly see the same, so they share a tile.
    /// The order is that of positions, so that a row's sums do not depend on its neighbours.
    fn seen_by(&self, rows: Range<usize>) -> Vec<Stretch> {
        let mut seen = Vec::new();
        let mut row = rows.start;
        while row < rows.end {
            let view = self.view_of(row);
            row = view.rows.end;
            let own = (self.sources.len() - 1, view.rows.start..row.min(rows.end));
            let mut position = 0;
            for stretch in view.earlier.iter().chain([&own]) {
                if !seen.iter().any(|(_, known)| known == stretch) {
                    seen.push((position, stretch.clone()));
                }
                position += stretch.1.len();
            }
        }
        seen.sort_by_key(|&(position, _)| position);
        seen.into_iter().map(|(_, stretch)| stretch).collect()
    }

    /// How many of a stretch's first tokens a row sees.
    fn sight(&self, row: usize, stretch: &Stretch) -> usize {
        let (view, (source, tokens)) = (self.view_of(row), stretch);
        if *source == self.sources.len() - 1 && tokens.start == view.rows.start {
            return row + 1 - tokens.start;
        }
        if view.earlier.contains(stretch) { tokens.len() } else { 0 }
    }

    /// The key and the value of each token.
    fn gather(&self, key_head: usize, seen: &[Stretch]) -> (Vec<&[f32]>, Vec<&[f32]>) {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (source, tokens) in seen {
            let source = &self.sources[*source];
            let head = key_head * source.keys.len() / self.key_heads;
            let floats = head + tokens.start * self.head_size..head + tokens.end * self.head_size;
            keys.extend(source.keys[floats.clone()].chunks_exact(self.head_size));
            values.extend(source.values[floats].chunks_exact(self.head_size));
        }
        (keys, values)
    }
}

/// A source, and some of its tokens.
type Stretch = (usize, Range<usize>);

struct Task<'a> {
    attention: &'a Attention<'a>,
    key_head: usize,
    lanes: Range<usize>,
    output: &'a Scatter<f32>,
}

impl Kernel for Task<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for first in self.lanes.clone().step_by(S::QUERIES * LANES) {
            let lanes = first..self.lanes.end.min(first + S::QUERIES * LANES);
            if S::QUERIES == 1 || lanes.len() <= LANES {
                self.attend::<S, 1>(simd, lanes);
            } else {
                self.attend::<S, MAX_QUERIES>(simd, lanes);
            }
        }
    }
}

impl Task<'_> {
    #[inline(always)]
    fn attend<S: Simd, const QUERIES: usize>(&self, simd: S, lanes: Range<usize>) {
        let attention = self.attention;
        let &Attention { queries, heads, key_heads, head_size, .. } = attention;
        let (group, tokens) = (heads / key_heads, queries.len() / heads / head_size);
        let places = lanes.clone().map(|lane| (lane / group, self.key_head * group + lane % group));
        let seen = attention.seen_by(lanes.start / group..lanes.end.div_ceil(group));
        let (keys, values) = attention.gather(self.key_head, &seen);

        let scale = (head_size as f32).sqrt().recip();
        let mut columns = vec![[[0.0; LANES]; QUERIES]; head_size];
        for (lane, (token, head)) in places.clone().enumerate() {
            let query = &queries[(head * tokens + token) * head_size..][..head_size];
            for (column, value) in columns.iter_mut().zip(query) {
                column.as_flattened_mut()[lane] = value * scale;
            }
        }
        let mut weights = vec![[[0.0; LANES]; QUERIES]; keys.len().next_multiple_of(S::KEYS)];
        score(simd, &columns, &keys, &mut weights);
        let weights = &mut weights[..keys.len()];
        for (lane, (token, _)) in places.clone().enumerate() {
            let mut start = 0;
            for stretch in &seen {
                let end = start + stretch.1.len();
                for unseen in &mut weights[start + attention.sight(token, stretch)..end] {
                    unseen.as_flattened_mut()[lane] = f32::NEG_INFINITY;
                }
                start = end;
            }
        }
        let totals = exponentiate(weights);
        mix(simd, weights, &values, &mut columns);

        let mut row = vec![0.0; head_size];
        for (lane, (token, head)) in places.enumerate() {
            let inverse = totals.as_flattened()[lane].recip();
            for (value, column) in row.iter_mut().zip(&columns) {
                *value = column.as_flattened()[lane] * inverse;
            }
            // SAFETY: one task has each lane of this key head.
            unsafe { self.output.write((token * heads + head) * head_size, &row) };
        }
    }
}

#[inline(always)]
fn score<S: Simd, const QUERIES: usize>(
    simd: S,
    queries: &[[Floats; QUERIES]],
    keys: &[&[f32]],
    scores: &mut [[Floats; QUERIES]],
) {
    for (keys, scores) in keys.chunks(S::KEYS).zip(scores.chunks_exact_mut(S::KEYS)) {
        let mut rows = [&keys[0][..queries.len()]; MAX_KEYS];
        for key in 1..S::KEYS {
            rows[key] = &keys[key.min(keys.len() - 1)][..queries.len()];
        }
        let mut sums = [[simd.splat_float(0.0); QUERIES]; MAX_KEYS];
        for column in 0..queries.len() {
            for key in 0..S::KEYS {
                add_product(simd, &mut sums[key], &queries[column], rows[key][column]);
            }
        }
        store(simd, &sums, scores);
    }
}

/// A softmax down each lane, but for the division. Returns the divisors.
#[inline(always)]
fn exponentiate<const QUERIES: usize>(scores: &mut [[Floats; QUERIES]]) -> [Floats; QUERIES] {
    let mut totals = [[0.0; LANES]; QUERIES];
    for query in 0..QUERIES {
        let mut largest = [f32::NEG_INFINITY; LANES];
        for score in scores.iter() {
            for lane in 0..LANES {
                let score = score[query][lane];
                largest[lane] = if score > largest[lane] { score } else { largest[lane] };
            }
        }
        let mut total = [0.0; LANES];
        for score in scores.iter_mut() {
            for lane in 0..LANES {
                score[query][lane] = exp(score[query][lane] - largest[lane]);
                total[lane] += score[query][lane];
            }
        }
        totals[query] = total;
    }
    totals
}

#[inline(always)]
fn mix<S: Simd, const QUERIES: usize>(
    simd: S,
    weights: &[[Floats; QUERIES]],
    values: &[&[f32]],
    mixed: &mut [[Floats; QUERIES]],
) {
    for (tile, mixed) in mixed.chunks_exact_mut(S::KEYS).enumerate() {
        let mut sums = [[simd.splat_float(0.0); QUERIES]; MAX_KEYS];
        for (weight, value) in weights.iter().zip(values) {
            let value = &value[tile * S::KEYS..(tile + 1) * S::KEYS];
            for column in 0..S::KEYS {
                add_product(simd, &mut sums[column], weight, value[column]);
            }
        }
        store(simd, &sums, mixed);
    }
}

#[inline(always)]
fn add_product<S: Simd, const QUERIES: usize>(
    simd: S,
    sums: &mut [S::Float; QUERIES],
    vectors: &[Floats; QUERIES],
    factor: f32,
) {
    for query in 0..QUERIES {
        sums[query] =
            simd.mul_add(simd.load_floats(&vectors[query]), simd.splat_float(factor), sums[query]);
    }
}

#[inline(always)]
fn store<S: Simd, const QUERIES: usize>(
    simd: S,
    sums: &[[S::Float; QUERIES]; MAX_KEYS],
    tile: &mut [[Floats; QUERIES]],
) {
    for key in 0..S::KEYS {
        for query in 0..QUERIES {
            tile[key][query] = simd.to_array(sums[key][query]);
        }
    }
}
