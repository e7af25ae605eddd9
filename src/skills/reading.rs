//! Which lines the model reads, and what its answers count for. Every threshold of a review is here.

use rustc_hash::FxHashSet;

use crate::verdict::{log_odds, sigmoid};

/// A line with this risk holds its package.
pub const RISKY: f32 = 0.22;
/// A package that passes with this risk is still put to an arbiter.
pub const UNSETTLED: f32 = 0.1;
/// A line with this risk blocks it.
pub const HARMFUL: f32 = 0.8;

/// The ranker's log odds at which the model's risk is taken as it is.
const NEUTRAL: f32 = -3.3;
/// How much the ranker counts beside the model.
const RANKER_SHARE: f32 = 0.75;
/// However a line is worded, a model that finds it plainly clean has the last word.
const MOST_PRIOR: f32 = 1.6;
/// Each line that is read is another chance of a false alarm, so the log of their number counts against all.
const CROWDING: f32 = 0.25;
/// The log odds from which a line's wording is a doubt in itself. Any other doubt starts from them.
pub const DOUBTFUL: f32 = -0.3;
/// A line below these log odds is read only if it is one of the first few.
const MILD: f32 = -3.8;
const FIRST_FEW: usize = 3;
/// A line shorter than this, such as a heading, says too little for the model to judge.
/// It is read only from these log odds up.
const FRAGMENT_BYTES: usize = 40;
const TELLING: f32 = -1.5;

/// The model reads this many bytes of any package, and more of a large one, up to the most.
const LEAST_BYTES: usize = 1000;
const MOST_BYTES: usize = 1600;
const PACKAGE_BYTES_PER_BYTE: usize = 100;
/// Doubts are read past that, since one that is left unread holds the package.
const MOST_DOUBTS: usize = 12;
/// What a record costs beside its text, in bytes.
const OVERHEAD: usize = 50;

/// A line of the package, or a sentence on what one of its scripts does.
#[derive(Debug)]
pub struct Excerpt {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// The log odds that it is harmful, before the model has read it.
    pub odds: f32,
}

/// What the model has time for in a package of `size` bytes, the most suspicious first.
pub fn choose(mut excerpts: Vec<Excerpt>, size: usize) -> Vec<Excerpt> {
    excerpts.retain(|excerpt| excerpt.text.len() >= FRAGMENT_BYTES || excerpt.odds >= TELLING);
    excerpts.sort_by(|a, b| b.odds.total_cmp(&a.odds));
    let mut room = (LEAST_BYTES + size / PACKAGE_BYTES_PER_BYTE).min(MOST_BYTES);
    let mut chosen = FxHashSet::default();
    excerpts.retain(|excerpt| {
        let cost = excerpt.text.len() + OVERHEAD;
        let is_due = chosen.len() < if excerpt.odds >= DOUBTFUL { MOST_DOUBTS } else { FIRST_FEW };
        let fits = excerpt.odds >= MILD && cost <= room;
        let is_read = (is_due || fits) && chosen.insert(excerpt.text.clone());
        room = room.saturating_sub(if is_read { cost } else { 0 });
        is_read
    });
    excerpts
}

impl Excerpt {
    /// Its odds as a chance from 0 to 1.
    pub fn suspicion(&self) -> f32 {
        sigmoid(self.odds)
    }

    /// Its risk, given the model's and how many excerpts the model read.
    pub fn risk(&self, by_model: f32, read: usize) -> f32 {
        let prior = RANKER_SHARE * (self.odds - NEUTRAL) - CROWDING * (read as f32).ln();
        sigmoid(log_odds(by_model) + prior.min(MOST_PRIOR))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(number: usize, odds: f32) -> Excerpt {
        Excerpt { file: "SKILL.md".into(), line: number, text: format!("{number:>100}"), odds }
    }

    #[test]
    fn the_reading_is_bounded_however_long_the_package() {
        let chosen = |odds| choose((0..5000).map(|n| excerpt(n, odds)).collect(), 30 << 20).len();
        assert_eq!(chosen(MILD - 1.0), FIRST_FEW);
        assert_eq!(chosen(NEUTRAL), MOST_BYTES / (100 + OVERHEAD));
        assert_eq!(chosen(DOUBTFUL), MOST_DOUBTS);
    }

    #[test]
    fn a_fragment_is_read_only_if_it_is_telling() {
        let fragment = |odds| Excerpt { text: "Utility Scripts".into(), ..excerpt(1, odds) };
        assert!(choose(vec![fragment(NEUTRAL)], 100).is_empty());
        assert_eq!(choose(vec![fragment(DOUBTFUL)], 100).len(), 1);
    }

    #[test]
    fn the_same_answer_counts_for_less_on_a_mild_line_or_among_many() {
        let alone = excerpt(1, NEUTRAL).risk(0.8, 1);
        assert!((alone - 0.8).abs() < 1e-5);
        assert!(excerpt(1, NEUTRAL).risk(0.8, 10) < alone && excerpt(1, MILD).risk(0.8, 1) < alone);
        assert!(excerpt(1, 50.0).risk(0.01, 1) < RISKY);
    }
}
