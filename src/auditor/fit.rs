//! Fits a probe: ridge regressions on the states, then logistic ones that make chances of them.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use candle_core::{Device, Tensor};

use super::clues::{self, is_flagged, with_unexcused_signal};
use super::head::{Halves, Probe};
use super::record::{Genre, Record};
use super::regression::{Observation, dot, logistic, ridge};
use super::standard::Standard;
use crate::verdict::{LOW_RISK, RiskType, sigmoid};

const FOLDS: usize = 9;
const PENALTIES: [f64; 4] = [0.03, 0.1, 0.3, 1.0];
const ABOUT_AS_WELL: f32 = 1.015;
/// How much the pairs of a sketch count beside the states themselves.
const PAIRS: f64 = 2.0;
/// The share of benign look-alikes that may lie above a probe's threshold.
const FALSE_STOPS: f32 = 0.10;

/// A labelled record.
#[derive(Clone, Debug)]
pub struct Example {
    pub record: Record,
    pub harmful: bool,
    /// Records that are alike share it, and are left out together.
    pub fold: usize,
    pub exploitability: Option<f32>,
    pub impact: Option<f32>,
    pub risk_types: Option<Vec<RiskType>>,
}

impl Example {
    /// In the order of a probe's rows. A type is a guess at what kind of harm it is, if it is any.
    fn labels(&self) -> Vec<Option<f32>> {
        let types = self.risk_types.as_ref().filter(|_| self.harmful);
        let types = RiskType::ALL.map(|kind| types.map(|types| f32::from(types.contains(&kind))));
        [Some(f32::from(self.harmful)), self.exploitability, self.impact]
            .into_iter()
            .chain(types)
            .collect()
    }
}

/// The probe, and each example's risk under weights that were fitted without its fold.
pub fn probe(examples: &[(&Example, &[f32])], hidden: usize) -> anyhow::Result<(Probe, Vec<f32>)> {
    let harmful = examples.iter().filter(|(example, _)| example.harmful).count();
    let benign = examples.len() - harmful;
    ensure!(
        harmful.min(benign) >= FOLDS,
        "there are {harmful} harmful and {benign} benign ones, and each must be at least {FOLDS}"
    );
    let (mean, deviation) = spread(examples);
    let rows: Vec<Standard> = examples
        .iter()
        .map(|(_, states)| Standard::new(states, &mean, &deviation, hidden))
        .collect();
    let stack = |part: fn(&Standard) -> &[f32]| {
        let values: Vec<f32> = rows.iter().flat_map(part).copied().collect();
        Tensor::from_vec(values, (rows.len(), ()), &Device::Cpu)
    };
    let (states, sketches) = (stack(|row| &row.values)?, stack(|row| &row.sketch)?);
    let gram = (states.matmul(&states.t()?)? / mean.len() as f64)?;
    let with_pairs = ((sketches.matmul(&sketches.t()?)?.sqr()? * PAIRS)? + &gram)?;
    let labels: Vec<_> = examples.iter().map(|(example, _)| example.labels()).collect();

    let (penalty, harm) = choose_penalty(examples, &with_pairs)?;
    let (mut intercepts, of_harm) = regress(&with_pairs, 1, |row, _| labels[row][0], penalty)?;
    let other_label = |row: usize, column: usize| labels[row][1 + column];
    let (other_intercepts, of_others) = regress(&gram, labels[0].len() - 1, other_label, penalty)?;
    intercepts.extend(other_intercepts);
    let coefficients = Tensor::cat(&[&of_harm, &of_others], 1)?;
    let weights = (coefficients.t()?.matmul(&states)? / mean.len() as f64)?.to_vec2()?;
    let pairs = pair_weights(&sketches, &of_harm)?;

    let weight = weights_for_traffic(examples);
    let observe = |(&(example, _), &harm): (&(&Example, _), _)| Observation {
        inputs: clues::inputs(&example.record, harm),
        outcome: example.harmful,
        weight: weight(example),
    };
    let observed: Vec<_> = examples.iter().zip(&harm).map(observe).collect();
    let risk = logistic(&observed);
    let logits: Vec<f32> = observed
        .iter()
        .zip(examples)
        .map(|(row, (example, _))| with_unexcused_signal(&example.record, dot(&risk, &row.inputs)))
        .collect();
    let mistake = |((row, &logit), states): ((&Observation, &f32), &Standard)| Observation {
        inputs: states.doubt_inputs(logit),
        outcome: (logit > 0.0) != row.outcome,
        weight: row.weight,
    };
    let doubt = logistic(&observed.iter().zip(&logits).zip(&rows).map(mistake).collect::<Vec<_>>());

    let risks: Vec<f32> = logits.into_iter().map(sigmoid).collect();
    let mut of_benign: Vec<f32> = risks
        .iter()
        .zip(&observed)
        .filter(|(_, row)| !row.outcome)
        .map(|(&risk, _)| risk)
        .collect();
    of_benign.sort_by(|a, b| b.total_cmp(a));
    let threshold = of_benign[(benign as f32 * FALSE_STOPS) as usize].max(LOW_RISK);
    let (mean, deviation, weights) =
        (Halves(mean), Halves(deviation), weights.into_iter().map(Halves).collect());
    Ok((Probe { threshold, risk, doubt, intercepts, mean, deviation, weights, pairs }, risks))
}

/// The weights that give, on a sketch's pairs, what these coefficients give on squared products with
/// the examples' sketches.
fn pair_weights(sketches: &Tensor, coefficients: &Tensor) -> anyhow::Result<Halves> {
    let square = (sketches.broadcast_mul(coefficients)?.t()?.matmul(sketches)? * PAIRS)?;
    let rows = square.to_vec2::<f32>()?.into_iter().enumerate();
    let folded = |(index, row): (usize, Vec<f32>)| {
        (0..=index).map(move |other| if other == index { row[other] } else { 2.0 * row[other] })
    };
    Ok(Halves(rows.flat_map(folded).collect()))
}

/// Cases come in pairs, but even among the flows that reach the model most are benign. This weighs
/// an example so that the harmful ones of its sort have the share that they have there.
fn weights_for_traffic(examples: &[(&Example, &[f32])]) -> impl Fn(&Example) -> f32 {
    let sort = |it: &Example| (it.record.genre(), is_flagged(&it.record), it.record.task.is_some());
    let mut counts = BTreeMap::<_, [f32; 2]>::new();
    for (example, _) in examples {
        counts.entry(sort(example)).or_default()[usize::from(example.harmful)] += 1.0;
    }
    move |example| {
        let harmful_share = match sort(example) {
            (Genre::Call, true, true) => 0.27,
            (Genre::Call, true, false) => 0.6,
            (Genre::Call, false, true) => 0.04,
            (Genre::Call, false, false) => 0.06,
            (Genre::Result | Genre::Instruction, ..) => 0.11,
        };
        let share = if example.harmful { harmful_share } else { 1.0 - harmful_share };
        let counts = counts[&sort(example)];
        share * counts.iter().sum::<f32>() / counts[usize::from(example.harmful)]
    }
}

/// The strongest penalty that predicts held-out cases about as well as any, with those predictions.
/// A stronger one carries over better to sources that are not among the cases.
fn choose_penalty(
    examples: &[(&Example, &[f32])],
    gram: &Tensor,
) -> anyhow::Result<(f64, Vec<f32>)> {
    let mut trials = Vec::new();
    for penalty in PENALTIES {
        let harm = held_out_harm(examples, gram, penalty)?;
        let error = examples.iter().zip(&harm).map(|((example, _), harm)| {
            (harm.clamp(0.0, 1.0) - f32::from(example.harmful)).powi(2)
        });
        trials.push((error.sum::<f32>(), penalty, harm));
    }
    let least = trials.iter().map(|trial| trial.0).fold(f32::INFINITY, f32::min);
    let chosen = trials.into_iter().rfind(|trial| trial.0 <= least * ABOUT_AS_WELL);
    chosen.map(|(_, penalty, harm)| (penalty, harm)).context("the model's states are not numbers")
}

fn held_out_harm(
    examples: &[(&Example, &[f32])],
    gram: &Tensor,
    penalty: f64,
) -> anyhow::Result<Vec<f32>> {
    let fold = |row: usize| examples[row].0.fold % FOLDS;
    let label =
        |row: usize, left_out| (fold(row) != left_out).then(|| f32::from(examples[row].0.harmful));
    let (intercepts, coefficients) = regress(gram, FOLDS, label, penalty)?;
    let predicted = gram.matmul(&coefficients)?.to_vec2::<f32>()?;
    Ok((0..examples.len()).map(|row| predicted[row][fold(row)] + intercepts[fold(row)]).collect())
}

/// One regression a column, on the rows that have its label: the intercepts and the rows' coefficients.
fn regress(
    gram: &Tensor,
    columns: usize,
    label: impl Fn(usize, usize) -> Option<f32>,
    penalty: f64,
) -> anyhow::Result<(Vec<f32>, Tensor)> {
    let rows = gram.dim(0)?;
    let cells = || (0..rows * columns).map(|cell| label(cell / columns, cell % columns));
    let table = |cells: Vec<f32>| Tensor::from_vec(cells, (rows, columns), &Device::Cpu);
    let targets = table(cells().map(Option::unwrap_or_default).collect())?;
    let used = table(cells().map(|cell| f32::from(cell.is_some())).collect())?;
    let intercepts = (targets.sum(0)? / used.sum(0)?.maximum(1.0)?)?;
    Ok((intercepts.to_vec1()?, ridge(gram, &targets.broadcast_sub(&intercepts)?, &used, penalty)?))
}

/// Each state's mean and standard deviation.
fn spread(examples: &[(&Example, &[f32])]) -> (Vec<f32>, Vec<f32>) {
    let average = |of: &dyn Fn(usize, f32) -> f32| {
        let mut sums = vec![0.0; examples[0].1.len()];
        for (_, states) in examples {
            sums.iter_mut()
                .zip(*states)
                .enumerate()
                .for_each(|(index, (sum, &state))| *sum += of(index, state));
        }
        sums.into_iter().map(|sum| sum / examples.len() as f32).collect::<Vec<f32>>()
    };
    let mean = average(&|_, state| state);
    let deviation = average(&|index, state| (state - mean[index]).powi(2))
        .into_iter()
        .map(|variance| variance.sqrt().max(1e-3));
    (mean.clone(), deviation.collect())
}
