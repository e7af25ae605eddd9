//! A batch is a forest: each run of tokens continues a cached prefix or an earlier run.

use std::ops::Range;
use std::sync::Arc;

use candle_core::Tensor;

/// One layer's keys and values, each `[key heads, tokens, head size]`.
#[derive(Clone)]
pub(super) struct KeyValues {
    pub keys: Tensor,
    pub values: Tensor,
}

/// Tokens that were already read. It never changes, so any number of runs can continue it.
pub struct Prefix {
    pub(super) parent: Option<Arc<Prefix>>,
    pub(super) layers: Vec<KeyValues>,
    /// Its own tokens, without its ancestors'.
    pub(super) tokens: usize,
}

#[derive(Clone)]
pub enum After {
    Start,
    Prefix(Arc<Prefix>),
    /// The index of an earlier run of the same batch.
    Run(usize),
}

#[derive(Clone)]
pub struct Run<'a> {
    pub after: After,
    pub tokens: &'a [u32],
}

/// What one run's tokens attend to.
#[derive(Clone, Debug)]
pub struct View {
    /// Its own rows of the batch, each of which sees those up to itself.
    pub rows: Range<usize>,
    /// A source and its tokens, oldest first. The sources are the prefixes, then the batch.
    pub earlier: Vec<(usize, Range<usize>)>,
}

impl View {
    pub fn positions(&self) -> Range<usize> {
        let start = self.earlier.iter().map(|(_, tokens)| tokens.len()).sum();
        start..start + self.rows.len()
    }
}

/// The distinct prefixes of a batch, and a view for each run.
pub(super) fn lay_out(runs: &[Run<'_>]) -> (Vec<Arc<Prefix>>, Vec<View>) {
    let mut prefixes: Vec<Arc<Prefix>> = Vec::new();
    let mut cached = Vec::new();
    for run in runs {
        let last = if let After::Prefix(prefix) = &run.after { Some(prefix) } else { None };
        let mut earlier = Vec::new();
        for prefix in std::iter::successors(last, |prefix| prefix.parent.as_ref()) {
            let source =
                prefixes.iter().position(|known| Arc::ptr_eq(known, prefix)).unwrap_or_else(|| {
                    prefixes.push(prefix.clone());
                    prefixes.len() - 1
                });
            earlier.push((source, 0..prefix.tokens));
        }
        earlier.reverse();
        cached.push(earlier);
    }
    let mut views: Vec<View> = Vec::new();
    for (run, mut earlier) in runs.iter().zip(cached) {
        if let After::Run(index) = run.after {
            earlier.clone_from(&views[index].earlier);
            earlier.push((prefixes.len(), views[index].rows.clone()));
        }
        let start = views.last().map_or(0, |view| view.rows.end);
        views.push(View { rows: start..start + run.tokens.len(), earlier });
    }
    (prefixes, views)
}
