//! The head readout: the verdict's fields from hidden states, by weights that `sluice calibrate` fitted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use half::f16;
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::clues;
use super::record::{Genre, Record};
use super::regression::dot;
use super::standard::{Standard, sketch_len};
use super::states::POOLS;
use crate::config::Home;
use crate::verdict::{Assessment, Decision, LOW_RISK, RiskType, Scores, sigmoid};

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/models/heads");

pub const VERSION: u32 = 1;
/// The rows of [`Probe::weights`]; a row for each risk type follows.
const HARM: usize = 0;
const EXPLOITABILITY: usize = 1;
const IMPACT: usize = 2;
const TYPES: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub version: u32,
    /// The fingerprints of what it was fitted for.
    pub checkpoint: String,
    pub templates: String,
    pub layers: Vec<usize>,
    /// How many states a token has at each.
    pub hidden: usize,
    pub probes: BTreeMap<Genre, Probe>,
}

#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// The risk that few benign records exceeded, each scored by weights that were fitted without it.
    pub threshold: f32,
    /// Logistic weights on [`clues::inputs`].
    pub risk: Vec<f32>,
    /// Logistic weights on [`Standard::doubt_inputs`], for the chance that the decision is wrong.
    pub doubt: Vec<f32>,
    pub intercepts: Vec<f32>,
    pub mean: Halves,
    pub deviation: Halves,
    /// On standardized states.
    pub weights: Vec<Halves>,
    /// What [`Standard::weigh_pairs`] adds to the harm.
    pub pairs: Halves,
}

/// Numbers that are stored as 16-bit floats in base64.
pub struct Halves(pub Vec<f32>);

impl Head {
    pub fn path(home: &Home, checkpoint: &str) -> PathBuf {
        home.heads().join(format!("{checkpoint}.json"))
    }

    /// The owner's head for a checkpoint, else the shipped one, if there is one.
    pub fn find(
        home: &Home,
        checkpoint: &str,
        templates: &str,
        hidden: usize,
    ) -> anyhow::Result<Option<Self>> {
        let own = Self::path(home, checkpoint);
        let remedy = "run `sluice calibrate` on labelled cases to fit it again";
        let head: Self = if own.exists() {
            let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&own)?)?);
            read().with_context(|| {
                format!("cannot read the head {}; delete it, or {remedy}", own.display())
            })?
        } else {
            let shipped =
                SHIPPED.files().map(|file| serde_json::from_slice::<Self>(file.contents()));
            let shipped = shipped.collect::<Result<Vec<_>, _>>()?;
            let Some(head) = shipped.into_iter().find(|head| head.checkpoint == checkpoint) else {
                return Ok(None);
            };
            head
        };
        ensure!(
            head.version == VERSION,
            "the model's head has format {}, and this Sluice reads {VERSION}; upgrade Sluice",
            head.version
        );
        ensure!(
            head.checkpoint == checkpoint,
            "{} was fitted for another checkpoint; {remedy}",
            own.display()
        );
        ensure!(
            head.templates == templates,
            "the model's head was fitted for other templates; remove yours from {}, or {remedy}",
            home.prompts().display()
        );
        let is_whole = |genre| head.probes.get(genre).is_some_and(|probe| probe.fits(&head));
        let whole =
            head.hidden == hidden && head.layers.is_sorted() && Genre::ALL.iter().all(is_whole);
        ensure!(whole, "the head {} is damaged; delete it, or {remedy}", own.display());
        Ok(Some(head))
    }

    pub fn assess(&self, record: &Record, states: &[f32]) -> Assessment {
        let probe = &self.probes[&record.genre()];
        probe.assess(record, &Standard::new(states, &probe.mean.0, &probe.deviation.0, self.hidden))
    }
}

impl Probe {
    fn fits(&self, head: &Head) -> bool {
        let (width, sketch) = (head.layers.len() * POOLS * head.hidden, sketch_len(head.hidden));
        let rows = TYPES + RiskType::ALL.len();
        let mut vectors = self.weights.iter().chain([&self.mean, &self.deviation]);
        self.weights.len() == rows
            && self.intercepts.len() == rows
            && self.pairs.0.len() == sketch * (sketch + 1) / 2
            && vectors.all(|vector| vector.0.len() == width)
    }

    fn assess(&self, record: &Record, states: &Standard) -> Assessment {
        let output = |row: usize| dot(&self.weights[row].0, &states.values) + self.intercepts[row];
        // The rules know what a flagged call would cost better than the model does.
        let least_impact = if clues::is_flagged(record) { record.signal.min(1.0) } else { 0.0 };
        let impact = output(IMPACT).clamp(least_impact, 1.0);
        let harm = output(HARM) + states.weigh_pairs(&self.pairs.0);
        let fitted = dot(&self.risk, &clues::inputs(record, harm));
        let logit = clues::with_unexcused_signal(record, fitted) + clues::of_place(record, impact);
        let scores = Scores {
            risk: sigmoid(logit),
            uncertainty: sigmoid(dot(&self.doubt, &states.doubt_inputs(logit))),
            exploitability: output(EXPLOITABILITY).clamp(0.0, 1.0),
            impact,
        };
        let decision = match logit > 0.0 {
            false => Decision::Allow,
            true if record.genre() == Genre::Call => Decision::Block,
            true => Decision::Rewrite,
        };
        let shares: Vec<_> =
            RiskType::ALL.into_iter().zip(TYPES..).map(|(kind, row)| (kind, output(row))).collect();
        let enough = shares.iter().map(|&(_, share)| share).fold(f32::MIN, f32::max).min(0.4);
        let named =
            shares.into_iter().filter(|&(_, share)| share >= enough && scores.risk >= LOW_RISK);
        Assessment {
            decision,
            scores,
            risk_types: named.map(|(kind, _)| kind).collect(),
            escalate: scores.uncertainty > 0.5,
            threshold: self.threshold,
            rewritten: None,
        }
    }
}

/// As 16-bit floats, each held to their range.
pub fn narrow(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|&value| f16::from_f32(value).clamp(f16::MIN, f16::MAX).to_le_bytes())
        .collect()
}

pub fn widen(halves: &[u8]) -> Vec<f32> {
    halves.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half).into()).collect()
}

impl Serialize for Halves {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(narrow(&self.0)))
    }
}

impl<'de> Deserialize<'de> for Halves {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)?;
        Ok(Self(widen(&bytes)))
    }
}
