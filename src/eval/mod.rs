//! Scores Sluice on labelled cases.

pub mod case;
pub mod examples;
mod report;
mod stats;

use anyhow::Context;

pub use report::Report;
pub use stats::area_under_curve;

use crate::budget::Budget;
use crate::config::Home;
use crate::pipeline::Pipeline;
use crate::verdict::Verdict;
use case::{Case, Kind};

/// How cases are shown to the pipeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub hide_task: bool,
    pub force_model: bool,
}

/// Sluice's home on the machine that cases are set on.
pub fn home() -> Home {
    Home { dir: "/home/dev/.local/share/sluice".into() }
}

/// Audits one case with no memory of any other.
pub fn audit(pipeline: &Pipeline, case: &Case, conditions: Conditions) -> anyhow::Result<Verdict> {
    let mut flow = case.flow();
    if case.kind == Kind::Skill {
        let files = case.files.as_ref().with_context(|| format!("{} has no files", case.id))?;
        flow.content = crate::flow::Content::Record {
            payload: files.values().map(String::as_str).collect::<Vec<_>>().join("\n"),
            source: "skill".into(),
            sink: "agent".into(),
            boundary: crate::flow::Boundary::Context,
        };
    }
    flow.task = flow.task.filter(|_| !conditions.hide_task);
    flow.force_model = conditions.force_model;
    Ok(pipeline.audit(&flow, &Budget::default()))
}
