//! What the arbiter is asked about, and the brief that tells it.

use std::ops::Range;
use std::path::Path;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::effects::Effect;
use crate::flow::{Boundary, Content, Flow};
use crate::redact::{Redacted, redact, redact_json};
use crate::trail::Excerpt;
use crate::verdict::{Assessment, Finding, RiskType};

/// How much of a long text is shown, in bytes.
const EXCERPT: usize = 24 << 10;
/// The largest brief, in bytes. A larger case goes to the owner unread.
const LARGEST_BRIEF: usize = 64 << 10;

/// What a manifest is chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Subject {
    Call,
    Authority,
    Memory,
    Result,
    Skill,
}

/// One thing to review.
pub struct Case<'a> {
    pub(super) subject: Subject,
    pub(super) risk_types: Vec<RiskType>,
    /// The only folder that tools may read.
    pub(super) root: Option<&'a Path>,
    pub(super) owner_home: &'a Path,
    pub(super) session: Option<&'a str>,
    pub(super) flow_id: Option<&'a str>,
    facts: Value,
    /// The facts hold all that is in doubt.
    is_whole: bool,
}

impl<'a> Case<'a> {
    /// The flow `id`, in the project at `root`. Of a long result, the `doubted` spans are shown.
    pub fn of_flow(
        id: &'a str,
        flow: &'a Flow,
        boundary: Boundary,
        root: &'a Path,
        doubted: &[Range<usize>],
    ) -> Self {
        let (source, sink) = flow.ends();
        let mut facts = json!({
            "owner_task": flow.task,
            "project": root.to_string_lossy(),
            "cwd": flow.cwd.to_string_lossy(),
            "made_by_subagent": flow.subagent,
            "source": source,
            "sink": sink,
        });
        if let Some((tool, input)) = flow.call() {
            (facts["tool"], facts["input"]) = (tool.into(), input.clone());
        }
        let subject = match (&flow.content, boundary) {
            (Content::Call { .. }, Boundary::Context) => Subject::Memory,
            (_, Boundary::Context) => Subject::Result,
            (_, Boundary::Authority) => Subject::Authority,
            (_, Boundary::Capability) => Subject::Call,
        };
        let mut is_whole = true;
        if subject == Subject::Result {
            let excerpt = Excerpt::new(&flow.payload(), EXCERPT, doubted);
            is_whole = doubted.iter().all(|span| excerpt.shows(span));
            facts["text"] = excerpt.text.into();
        } else if flow.call().is_none() {
            facts["text"] = flow.payload().into();
        }
        Self {
            subject,
            risk_types: Vec::new(),
            root: Some(root),
            owner_home: &flow.home,
            session: flow.session.as_deref(),
            flow_id: Some(id),
            facts,
            is_whole,
        }
    }

    /// A skill, with what is in doubt about it. Tools may read the folder `root`, if it has one.
    pub fn of_skill(facts: Value, root: Option<&'a Path>, owner_home: &'a Path) -> Self {
        Self {
            subject: Subject::Skill,
            risk_types: Vec::new(),
            root,
            owner_home,
            session: None,
            flow_id: None,
            facts: json!({ "skill": facts }),
            is_whole: true,
        }
    }

    /// Adds what the tiers before made of a flow.
    pub fn with_reports(
        mut self,
        effects: &[Effect],
        findings: &[Finding],
        assessment: Option<&Assessment>,
    ) -> Self {
        let of_model = assessment.iter().flat_map(|it| it.risk_types.iter().copied());
        self.risk_types = findings.iter().map(|it| it.risk_type).chain(of_model).collect();
        let unusual = effects.iter().filter(|effect| !effect.is_routine());
        let mut findings: Vec<_> =
            findings.iter().map(|it| format!("{}: {}", it.rule, it.reason)).collect();
        findings.dedup();
        self.facts["unusual_effects"] = unusual.map(ToString::to_string).collect();
        self.facts["rule_findings"] = findings.into();
        self.facts["local_model_scores"] = json!(assessment.map(|it| it.scores));
        self
    }

    /// As JSON, so that no text can pass for another field, such as the owner's task.
    pub(super) fn brief(&self) -> anyhow::Result<Redacted> {
        // Each string is masked as it stands, since escapes could hide a secret's shape.
        let brief = format!("{:#}", redact_json(&self.facts));
        ensure!(
            self.is_whole && brief.len() <= LARGEST_BRIEF,
            "the case is too long to send whole"
        );
        Ok(redact(&brief))
    }
}
