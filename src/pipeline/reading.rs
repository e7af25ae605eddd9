//! L2 on a flow: which records the model reads, and a cache of its answers.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::anyhow;
use lru::LruCache;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::inspect::{Inspection, STRONG};
use crate::auditor::{Judge, JudgeError, Record};
use crate::budget::Budget;
use crate::flow::{Content, Flow};
use crate::verdict::Assessment;

/// The suspicion that a passage needs to be read, by its rank. The last serves all that follow.
const RESULT_BARS: &[f32] = &[0.0, 0.07, 0.12, 0.15, 0.25, 0.25, STRONG];
/// Lower, since any line of an agent's instructions may be poison, however mild it looks.
const INSTRUCTION_BARS: &[f32] = &[0.0, 0.0, 0.0, 0.0, 0.045];
/// How many passages of one flow are read at most.
const PASSAGES: usize = 16;
/// How much of a text with no passages a forced model is shown, in bytes.
const OPENING: usize = 400;
/// How many bytes of other steps can drown one out.
const PADDING: usize = 600;
const CACHED: NonZeroUsize = NonZeroUsize::new(4096).expect("not zero");

/// One record that the model reads of a flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub record: Record,
    /// The bytes of the payload that it shows; `None` for the flow as a whole.
    pub span: Option<Range<usize>>,
}

/// What the model is to read of a flow.
pub(super) struct Syllabus {
    pub readings: Vec<Reading>,
    /// There are more strongly suspicious passages than it has time for.
    pub overflows: bool,
}

impl Syllabus {
    pub fn of(flow: &Flow, inspection: &Inspection) -> Self {
        let mut seen = FxHashSet::default();
        let mut distinct = inspection.passages.iter().filter(|passage| seen.insert(&passage.text));
        let bars = if inspection.incoming { RESULT_BARS } else { INSTRUCTION_BARS };
        let chosen = distinct.by_ref().take(PASSAGES).enumerate();
        let mut readings: Vec<_> = chosen
            .filter(|(rank, passage)| passage.suspicion >= bars[(*rank).min(bars.len() - 1)])
            .map(|(_, passage)| Reading {
                record: Record::of_passage(flow, &passage.span, &passage.text, passage.suspicion),
                span: Some(passage.span.clone()),
            })
            .collect();
        if inspection.read_whole {
            let record = Record::of_call(flow, inspection.boundary, inspection.weight());
            readings.push(Reading { record, span: None });
            let buried = buried_step(flow, inspection).map(|step| (step, inspection.weight()));
            for (step, weight) in buried.iter().chain(&inspection.in_files) {
                let alone = Flow { content: Content::shell(step), ..flow.clone() };
                let record = Record::of_call(&alone, inspection.boundary, *weight);
                readings.push(Reading { record, span: None });
            }
        } else if readings.is_empty() {
            let text = flow.payload();
            let span = 0..text.floor_char_boundary(OPENING);
            let record = Record::of_passage(flow, &span, &text[span.clone()], 0.0);
            readings.push(Reading { record, span: Some(span) });
        }
        Self { readings, overflows: distinct.next().is_some_and(|next| next.suspicion >= STRONG) }
    }
}

/// The step with the gravest finding, where so much else stands around it that the model could overlook it.
fn buried_step(flow: &Flow, inspection: &Inspection) -> Option<String> {
    let (command, gravest) = (flow.payload(), inspection.findings.first()?);
    let step = inspection.analysis.steps.iter().find(|step| step.contains(&gravest.span.start))?;
    let step = command.get(step.clone())?;
    (command.len() > step.len() + PADDING).then(|| step.into())
}

/// The model's answers on a flow.
#[derive(Debug)]
pub(super) struct Opinion(pub Vec<(Reading, Assessment)>);

impl Opinion {
    /// A flow is as risky as its riskiest part.
    pub fn worst(&self) -> Option<&Assessment> {
        let assessments = self.0.iter().map(|(_, assessment)| assessment);
        assessments.max_by(|a, b| a.scores.risk.total_cmp(&b.scores.risk))
    }
}

/// A judge that is never asked the same thing twice.
///
/// Only the model's answers are kept. L1 and policy are cheap enough to run on every flow, so a
/// change of taint, folder, script or rule is never missed, and a result that differs from the last
/// in one passage costs one reading.
pub(super) struct CachedJudge {
    pub judge: Arc<dyn Judge>,
    answers: Mutex<LruCache<[u8; 32], Assessment>>,
}

impl CachedJudge {
    pub fn new(judge: Arc<dyn Judge>) -> Self {
        Self { judge, answers: Mutex::new(LruCache::sparse(CACHED)) }
    }

    pub fn read(&self, readings: Vec<Reading>, budget: &Budget) -> Result<Opinion, JudgeError> {
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = |reading: &Reading| -> [u8; 32] {
            Sha256::digest(serde_json::json!(reading.record).to_string()).into()
        };
        let keys: Vec<_> = readings.iter().map(key).collect();
        let known: Vec<_> = keys.iter().map(|key| answers().get(key).cloned()).collect();
        let open = readings.iter().zip(&known).filter(|(_, known)| known.is_none());
        let records: Vec<_> = open.map(|(reading, _)| reading.record.clone()).collect();
        let fresh =
            if records.is_empty() { Vec::new() } else { self.judge.assess(&records, budget)? };
        let mut fresh = fresh.into_iter().filter(|answer| answer.scores.risk.is_finite());
        let mut opinion = Vec::new();
        for ((reading, key), known) in readings.into_iter().zip(keys).zip(known) {
            let answer =
                known.or_else(|| fresh.next()).ok_or_else(|| anyhow!("an answer is missing"))?;
            if answer.rewritten.is_none() {
                answers().put(key, answer.clone());
            }
            opinion.push((reading, answer));
        }
        Ok(Opinion(opinion))
    }
}
