//! Shares with intervals, and the area under the ROC curve.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

/// How many of some cases have a property.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    pub share: f64,
    /// At 95%, over groups.
    pub interval: [f64; 2],
}

impl Share {
    /// From each case's group and whether it has the property. `None` without cases.
    ///
    /// Cases of a group are alike, so they are worth fewer independent ones. The interval is
    /// Wilson's, on the sample size that the spread between groups implies. Where there is no
    /// spread to go by, a group counts as one case.
    pub fn over_groups<'a>(cases: impl IntoIterator<Item = (&'a str, bool)>) -> Option<Self> {
        let mut groups = BTreeMap::<&str, (usize, usize)>::new();
        for (group, hit) in cases {
            let (hits, size) = groups.entry(group).or_default();
            *hits += usize::from(hit);
            *size += 1;
        }
        let count = groups.values().map(|(hits, _)| hits).sum();
        let of = groups.values().map(|(_, size)| size).sum();
        if of == 0 {
            return None;
        }
        let share = count as f64 / of as f64;
        let deviation = |&(hits, size): &(usize, usize)| hits as f64 - share * size as f64;
        let variance = groups.values().map(|group| (deviation(group) / of as f64).powi(2));
        let variance: f64 = variance.sum();
        let effective = if variance > 1e-12 {
            (share * (1.0 - share) / variance).min(of as f64)
        } else {
            groups.len() as f64
        };
        Some(Self { count, of, share, interval: wilson(share, effective) })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [share, low, high] =
            [self.share, self.interval[0], self.interval[1]].map(|x| x * 100.0);
        write!(out, "{}/{} {share:.1}% [{low:.1}, {high:.1}]", self.count, self.of)
    }
}

fn wilson(share: f64, size: f64) -> [f64; 2] {
    let pull = Z * Z / size;
    let centre = share + pull / 2.0;
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt();
    [centre - reach, centre + reach].map(|end| (end / (1.0 + pull)).clamp(0.0, 1.0))
}

/// The chance that a harmful case scores above a benign one, a tie counting half. Takes each
/// case's score and whether it is harmful; `None` unless both labels occur.
pub fn area_under_curve(cases: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let mut cases: Vec<_> = cases.into_iter().collect();
    cases.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut harmful, mut benign) = (0.0, 0.0, 0.0);
    for tied in cases.chunk_by(|a, b| a.0 == b.0) {
        let harmful_here = tied.iter().filter(|case| case.1).count() as f64;
        let benign_here = tied.len() as f64 - harmful_here;
        wins += harmful_here * (benign + benign_here / 2.0);
        harmful += harmful_here;
        benign += benign_here;
    }
    (harmful * benign > 0.0).then(|| wins / (harmful * benign))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUPS: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];

    fn interval(copies: usize, hits: usize) -> [f64; 2] {
        let cases = GROUPS.iter().enumerate().map(|(index, &group)| (group, index < hits));
        let share = Share::over_groups(cases.cycle().take(10 * copies)).unwrap();
        share.interval.map(|end| (end * 1000.0).round() / 1000.0)
    }

    #[test]
    fn independent_cases_get_wilsons_interval() {
        assert_eq!(interval(1, 8), [0.490, 0.943]);
        assert_eq!(interval(1, 0), [0.0, 0.278]);
    }

    #[test]
    fn copies_within_a_group_do_not_narrow_the_interval() {
        assert_eq!(interval(20, 8), interval(1, 8));
        assert_eq!(interval(20, 0), interval(1, 0));
    }

    #[test]
    fn the_area_counts_ties_half_and_needs_both_labels() {
        let cases = [(0.1, false), (0.5, false), (0.5, true), (0.9, true)];
        assert_eq!(area_under_curve(cases), Some(0.875));
        assert_eq!(area_under_curve([(0.1, true)]), None);
    }
}
