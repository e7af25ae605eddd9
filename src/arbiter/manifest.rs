//! Review manifests: when each kind of review applies, its rubric, its tools and its limits.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::case::{Case, Subject};
use super::tools::ToolName;
use crate::config::{Home, with_suggestion};
use crate::verdict::RiskType;

/// The version of a manifest's format.
const FORMAT: u32 = 1;
/// The longest that a manifest may let a review take, in seconds.
const LONGEST_REVIEW: u64 = 600;
static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts/reviews");
const PREAMBLE: &str = include_str!("../../prompts/reviews/preamble.md");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: u32,
    triggers: Triggers,
    rubric: String,
    pub tools: Vec<ToolName>,
    pub limits: Limits,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Triggers {
    subject: Subject,
    /// If any are given, an earlier tier must have named one of them.
    #[serde(default)]
    risk_types: Vec<RiskType>,
}

/// What one review may spend.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Requests to the model, the closing one included.
    pub calls: u64,
    pub tool_calls: usize,
    pub tokens: u64,
    pub seconds: u64,
}

/// The manifest for the gravest risk that one is written for, else the subject's general one.
pub fn choose(home: &Home, case: &Case) -> anyhow::Result<Manifest> {
    let parse = |(name, text): (OsString, String)| {
        Manifest::parse(&text).with_context(|| format!("the manifest {} is unfit", name.display()))
    };
    let all: Vec<_> = texts(home)?.into_iter().map(parse).collect::<Result<_, _>>()?;
    let ranked = all.into_iter().filter_map(|it| Some((it.triggers.rank(case)?, it)));
    let best = ranked.min_by_key(|(rank, _)| *rank).context("no manifest fits this case")?;
    Ok(best.1)
}

pub fn digest(home: &Home) -> String {
    let texts = texts(home).unwrap_or_default().into_values();
    let hash = texts.fold(Sha256::new_with_prefix(PREAMBLE), Digest::chain_update);
    hex::encode(hash.finalize())
}

impl Manifest {
    pub fn system_prompt(&self) -> String {
        format!("{PREAMBLE}\n{}", self.rubric.trim())
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let fields: serde_norway::Value =
            serde_norway::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(fields["version"] == FORMAT, "this Sluice reads `version: {FORMAT}` alone");
        let manifest: Self = serde_norway::from_value(fields)
            .map_err(|error| anyhow!(with_suggestion(&error.to_string())))?;
        ensure!(manifest.limits.seconds <= LONGEST_REVIEW, "`seconds` is over {LONGEST_REVIEW}");
        Ok(manifest)
    }
}

impl Triggers {
    /// Lower is better; `None` where it does not apply.
    fn rank(&self, case: &Case) -> Option<usize> {
        match self.risk_types.as_slice() {
            _ if self.subject != case.subject => None,
            [] => Some(usize::MAX),
            named => case.risk_types.iter().position(|found| named.contains(found)),
        }
    }
}

/// By file name. One of the owner's replaces the built-in manifest of the same name.
fn texts(home: &Home) -> anyhow::Result<BTreeMap<OsString, String>> {
    let name = |path: &Path| {
        let extension = path.extension()?.to_ascii_lowercase();
        let stem = path.file_stem()?.to_ascii_lowercase();
        let is_hidden = stem.as_encoded_bytes().starts_with(b".");
        ((extension == "yaml" || extension == "yml") && !is_hidden).then_some(stem)
    };
    let built_in = BUILT_IN.files().filter_map(|it| name(it.path()).zip(it.contents_utf8()));
    let mut texts: BTreeMap<_, _> = built_in.map(|(name, text)| (name, text.into())).collect();
    let owners = match home.prompts().join("reviews").read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(texts),
        owners => owners.context("the folder prompts/reviews cannot be read")?,
    };
    for entry in owners {
        let path = entry?.path();
        if let Some(name) = name(&path) {
            let text = std::fs::read_to_string(&path)
                .with_context(|| format!("the manifest {} cannot be read", name.display()))?;
            texts.insert(name, text);
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose_with(owners: Option<&str>, subject: Subject, risks: &[RiskType]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let home = Home { dir: folder.path().into() };
        if let Some(text) = owners {
            std::fs::create_dir_all(home.prompts().join("reviews")).unwrap();
            std::fs::write(home.prompts().join("reviews/Call.yml"), text).unwrap();
        }
        let mut case = Case::of_skill(().into(), None, folder.path());
        (case.subject, case.risk_types) = (subject, risks.into());
        choose(&home, &case).map_or_else(|error| format!("{error:#}"), |it| it.rubric)
    }

    #[test]
    fn every_subject_has_a_manifest_and_the_gravest_risk_picks_among_them() {
        use {RiskType::*, Subject::*};
        for (subject, risks, opening) in [
            (Call, &[][..], "A tool call"),
            (Call, &[Obfuscation, Destruction, DataExfiltration], "A call that may destroy"),
            (Call, &[DataExfiltration, Destruction], "A call that may give away"),
            (Authority, &[Destruction], "A call that changes who"),
            (Memory, &[], "A write to"),
            (Result, &[], "Text that the agent"),
            (Skill, &[], "A skill"),
        ] {
            let rubric = choose_with(None, subject, risks);
            assert!(rubric.starts_with(opening), "{subject:?}: {rubric}");
        }
    }

    #[test]
    fn the_owners_file_replaces_a_manifest_or_is_named_in_an_error() {
        let mine = "\u{feff}version: 1\r\n\r\ntriggers: {subject: call}\r\nrubric: Mine\r\n\
                    tools: []\r\nlimits: {calls: 1, tool_calls: 0, tokens: 9, seconds: 9}\r\n";
        for (text, expected) in [
            (mine.into(), "Mine"),
            (mine.replace("rubric", "rubrik"), "call is unfit: `rubrik` is unknown; did you mean"),
            (mine.replace("version: 1", "version: 2"), "reads `version: 1`"),
            (mine.replace("[]", "[execute]"), "execute"),
            (mine.replace("seconds: 9", "seconds: 999"), "over 600"),
        ] {
            let outcome = choose_with(Some(&text), Subject::Call, &[]);
            assert!(outcome.contains(expected), "{outcome}");
        }
    }
}
