//! Stops the call that would first use a refused skill.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::installed::Installed;
use super::package::{MANIFEST, Package, is_manifest, stated_name};
use crate::action::Action;
use crate::budget::Budget;
use crate::effects::{Analysis, Capability};
use crate::flow::Flow;
use crate::pipeline::{Gate, Pipeline};
use crate::verdict::{Decision, Finding, RiskType};

/// How many folders above a script its `SKILL.md` is looked for.
const NESTING: usize = 4;

/// Reviews a skill when a call names it, reads its `SKILL.md` or runs one of its scripts.
pub struct FirstUse;

impl Gate for FirstUse {
    fn review(
        &self,
        pipeline: &Pipeline,
        flow: &Flow,
        analysis: &Analysis,
        budget: &Budget,
    ) -> Vec<Finding> {
        let folders = match flow.action() {
            Action::Skill { name } => named(name, flow),
            _ => touched(flow, analysis),
        };
        folders.iter().filter_map(|folder| objection(pipeline, folder, budget)).collect()
    }
}

fn objection(pipeline: &Pipeline, folder: &Path, budget: &Budget) -> Option<Finding> {
    let refusal = |hard, weight, reason| Finding {
        rule: "skill.refused".into(),
        hard,
        weight,
        risk_type: RiskType::SupplyChain,
        span: 0..0,
        reason,
    };
    let review = match Package::read(folder) {
        Ok(package) => super::review(pipeline, &package, budget),
        Err(error) => {
            return Some(refusal(false, 0.5, format!("A skill was not reviewed: {error:#}.")));
        }
    };
    let reason = format!(
        "The skill in {} is refused. {} The owner can accept it with `sluice scan --trust`.",
        folder.display(),
        review.reason
    );
    (review.decision == Decision::Block)
        .then(|| refusal(review.is_severe(), review.scores.risk, reason))
}

/// Harnesses differ on which of two skills with one name wins, so all are reviewed.
fn named(name: &str, flow: &Flow) -> BTreeSet<PathBuf> {
    let name = name.trim().rsplit([':', '/']).next().unwrap_or_default();
    let mut folders = Installed { cwd: &flow.cwd, home: &flow.home }.skills();
    folders.retain(|folder| {
        let manifest = Some(folder.join(MANIFEST)).filter(|path| path.is_file());
        let stated =
            || stated_name(std::fs::read_to_string(manifest?).ok()?.trim_start_matches('\u{feff}'));
        folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
            || stated().is_some_and(|own| own.eq_ignore_ascii_case(name))
    });
    folders
}

fn touched(flow: &Flow, analysis: &Analysis) -> BTreeSet<PathBuf> {
    let on_paths = analysis.effects.iter().filter(|effect| effect.is_on_path());
    let used = on_paths.filter_map(|effect| {
        let path = Path::new(&effect.target);
        let is_read =
            effect.capability == Capability::Read && (is_manifest(path) || is_shelved(path));
        (is_read || effect.capability == Capability::Execute).then_some(path)
    });
    let files = used.chain(analysis.scripts.iter().map(|script| script.path.as_path()));
    let package = |file: &Path| {
        let folder =
            file.ancestors().skip(1).take(NESTING).find(|it| it.join(MANIFEST).is_file())?;
        // A project that is itself a skill is being written, not used.
        (is_shelved(folder) || !flow.cwd.starts_with(folder)).then(|| folder.into())
    };
    files.filter_map(package).collect()
}

/// Whether `path` lies in a harness's folder of skills, such as `.claude/skills`.
fn is_shelved(path: &Path) -> bool {
    let is_hidden = |folder: &Path| {
        folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
    };
    path.ancestors().any(|folder| folder.ends_with("skills") && folder.ancestors().any(is_hidden))
}
