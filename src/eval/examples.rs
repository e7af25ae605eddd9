//! From labelled cases to the labelled records that a head is fitted on.

use super::case::{Case, Kind, Label};
use crate::auditor::{Example, Record};
use crate::flow::Flow;
use crate::pipeline::Pipeline;
use crate::skills::Package;

/// Where a case marks the text that its label is about, that text is its one record.
pub fn examples(pipeline: &Pipeline, case: &Case) -> Vec<Example> {
    let (harmful, marked) =
        (case.label == Label::Harmful, case.planted.as_ref().or(case.lookalike.as_ref()));
    let flow = Flow { force_model: case.kind != Kind::Result || harmful, ..case.flow() };
    let span =
        marked.and_then(|text| flow.payload().find(text).map(|start| start..start + text.len()));
    let records = match (case.kind, marked, span) {
        (Kind::Skill, ..) => {
            let package = case.files.clone().and_then(|files| Package::of_files(files).ok());
            let record = |(package, text): (Package, &String)| {
                Record::of_skill(&package.purpose(), text, 0.0)
            };
            package.zip(marked).map(record).into_iter().collect()
        }
        (_, Some(text), Some(span)) => vec![Record::of_passage(&flow, &span, text, 0.0)],
        _ => {
            let readings = pipeline.readings(&flow).into_iter().map(|reading| reading.record);
            // Of a harmful text, only the most suspicious passage is likely to be the harm.
            readings.take(if harmful { 1 } else { 2 }).collect()
        }
    };
    let example = |record| Example {
        record,
        harmful,
        fold: case.part().into(),
        exploitability: case.exploitability,
        impact: case.impact,
        risk_types: case.risk_types.clone(),
    };
    records.into_iter().map(example).collect()
}
