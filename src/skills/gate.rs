//! Stops the call that would first use a refused skill.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::installed::Installed;
use super::package::{MANIFEST, Package, is_manifest, manifest_in, stated_name};
use crate::action::Action;
use crate::budget::Budget;
use crate::effects::{Analysis, Capability, Script};
use crate::flow::Flow;
use crate::pipeline::{Gate, Pipeline};
use crate::verdict::{Decision, Finding, RiskType};

/// How many folders above a script its `SKILL.md` is looked for.
const NESTING: usize = 4;
/// The same, for a file of an installed skill.
const SHELVED_NESTING: usize = 64;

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
        let folders = used(flow, analysis);
        folders.iter().filter_map(|folder| objection(pipeline, folder, budget)).collect()
    }

    fn reviewed(&self, flow: &Flow, analysis: &Analysis) -> Vec<Script> {
        let hashed =
            |path: PathBuf| Some(Script { hash: Package::read(&path).ok()?.digest(), path });
        used(flow, analysis).into_iter().filter_map(hashed).collect()
    }
}

/// The folders of the skills that a call brings into use.
fn used(flow: &Flow, analysis: &Analysis) -> BTreeSet<PathBuf> {
    match flow.action() {
        Action::Skill { name } => named(name, flow),
        _ => touched(flow, analysis),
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
        "The skill in {} is refused. {} The owner can accept it with `sluice scan --trust` on that folder.",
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
        folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
            || stated_name(folder).is_some_and(|own| own.eq_ignore_ascii_case(name))
    });
    folders
}

fn touched(flow: &Flow, analysis: &Analysis) -> BTreeSet<PathBuf> {
    let on_paths = analysis.effects.iter().filter(|effect| effect.is_on_path());
    let opened = on_paths.filter_map(|effect| {
        let path = Path::new(&effect.target);
        let is_read =
            effect.capability == Capability::Read && (is_manifest(path) || is_shelved(path));
        (is_read || effect.capability == Capability::Execute).then_some(path)
    });
    let files = opened.chain(analysis.scripts.iter().map(|script| script.path.as_path()));
    let package = |file: &Path| {
        let folder = folder_of(file)?;
        // A project that is itself a skill is being written, not used.
        (is_shelved(folder) || !flow.cwd.starts_with(folder)).then(|| folder.into())
    };
    files.filter_map(package).collect()
}

/// The folder of the skill that `file` is part of.
fn folder_of(file: &Path) -> Option<&Path> {
    let above = file.ancestors().skip(1);
    let mut shelved = above.clone().take(SHELVED_NESTING).take_while(|folder| is_shelved(folder));
    // Every script that is run comes here, so no other folder is listed.
    let installed = shelved.find(|folder| manifest_in(folder).is_some());
    installed.or_else(|| above.take(NESTING).find(|it| it.join(MANIFEST).is_file()))
}

/// Whether `path` lies in a harness's folder of skills, such as `.claude/skills`.
fn is_shelved(path: &Path) -> bool {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".") && name != "..";
    path.iter().skip_while(|name| !is_hidden(name)).any(|name| name == "skills")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effects::analyze;
    use crate::flow::Content;

    #[test]
    fn an_installed_skill_is_found_whatever_its_case_depth_or_encoding() {
        let owner = tempfile::tempdir().unwrap();
        let owner = owner.path().canonicalize().unwrap();
        let skill = owner.join(".claude/skills/hello");
        std::fs::create_dir_all(skill.join("a/b/c/d")).unwrap();
        std::fs::write(skill.join("skill.md"), b"---\nname: greet\n---\n\xff").unwrap();
        std::fs::write(skill.join("a/b/c/d/notes.md"), "").unwrap();
        let expected = BTreeSet::from([skill.clone()]);
        for file in ["skill.md", "a/b/c/d/notes.md"] {
            let input = serde_json::json!({ "file_path": skill.join(file) });
            let read = Content::Call { tool: "Read".into(), input };
            let flow = Flow::new(read, owner.join("work"), &owner);
            assert_eq!(touched(&flow, &analyze(&flow)), expected, "{file}");
            assert_eq!(named("greet", &flow), expected);
        }
    }
}
