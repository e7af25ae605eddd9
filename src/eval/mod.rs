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
use crate::skills::{self, Package};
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
        let package = Package::of_files(files.clone()).with_context(|| case.id.clone())?;
        return Ok(skills::review(pipeline, &package, &Budget::default()).into());
    }
    flow.task = flow.task.filter(|_| !conditions.hide_task);
    flow.force_model = conditions.force_model;
    Ok(pipeline.audit(&flow, &Budget::default()))
}
