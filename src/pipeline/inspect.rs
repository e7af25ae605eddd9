//! L1 on a flow of any kind: what the rules, the screen and the session's past make of it.

use std::io::Read;

use jiff::Timestamp;

use super::spans::{Spans, line_around, overlap};
use crate::action::Action;
use crate::effects::{self, Analysis};
use crate::flow::{Boundary, Content, Flow, MAX_PAYLOAD};
use crate::precheck::{Rules, Standing};
use crate::screen::{self, Passage};
use crate::session::{Approvals, Memory};
use crate::verdict::{Finding, RiskType};

/// A passage this suspicious, or a finding this heavy, is a signal by itself.
pub(super) const STRONG: f32 = 0.5;

/// L1's report.
#[derive(Debug)]
pub(super) struct Inspection {
    pub boundary: Boundary,
    /// Text on its way to the agent.
    pub incoming: bool,
    pub analysis: Analysis,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// The most suspicious first.
    pub passages: Vec<Passage>,
    /// The model should read the flow as a whole, beside any passages.
    pub read_whole: bool,
    pub routine: bool,
    pub composite: f32,
    /// Some finding rests on what the model is not shown.
    pub unseen: bool,
}

/// What L1 goes by.
#[derive(Clone, Copy)]
pub(super) struct Inspector<'a> {
    pub rules: &'a Rules,
    pub memory: &'a Memory,
    pub approvals: Option<&'a Approvals>,
    pub now: Timestamp,
}

impl Inspector<'_> {
    pub fn inspect(&self, flow: &Flow) -> Inspection {
        let mut inspection = match flow.content {
            Content::Result { .. } | Content::Record { boundary: Boundary::Context, .. } => {
                incoming(&flow.payload())
            }
            _ => self.call(flow),
        };
        inspection.sort();
        inspection
    }

    fn call(&self, flow: &Flow) -> Inspection {
        let analysis = effects::analyze(flow);
        let standing = Standing {
            session_risk: self.memory.recent_risk(&analysis, self.now),
            injection_evidence: self.memory.injection_evidence(&analysis),
        };
        let precheck = self.rules.check(flow, &analysis, standing);
        let suspects: Vec<_> = analysis.effects.iter().collect();
        let is_approved = |digest: &str| self.approvals.is_some_and(|given| given.covers(digest));
        let recall = self.memory.against(flow, &suspects, self.now, is_approved);
        let mut inspection = Inspection {
            boundary: precheck.boundary,
            incoming: false,
            analysis,
            findings: [precheck.findings, recall.findings].concat(),
            passages: Vec::new(),
            read_whole: true,
            routine: precheck.routine,
            composite: precheck.composite,
            unseen: recall.decisive,
        };
        if inspection.boundary == Boundary::Context {
            inspection.add_instructions(flow);
        }
        inspection
    }
}

fn incoming(text: &str) -> Inspection {
    let screen::Screening { findings, mut passages } = screen::screen(text);
    // A finding outside every passage still deserves a reading of the text that it stands in.
    let covered = Spans::new(passages.iter().map(|passage| passage.span.clone()));
    let bare = findings.iter().filter(|found| !is_secret(found) && !covered.touches(&found.span));
    passages.extend(bare.map(|finding| {
        let span = line_around(text, &finding.span);
        Passage { text: text[span.clone()].into(), span, suspicion: finding.weight }
    }));
    Inspection {
        boundary: Boundary::Context,
        incoming: true,
        analysis: Analysis::default(),
        findings,
        routine: passages.is_empty(),
        passages,
        read_whole: false,
        composite: 0.0,
        unseen: false,
    }
}

impl Inspection {
    pub fn is_hard(&self) -> bool {
        self.findings.iter().any(|finding| finding.hard)
    }

    pub fn has_signal(&self) -> bool {
        let is_signal =
            |found: &Finding| !self.incoming || found.weight >= STRONG && !is_secret(found);
        self.findings.iter().any(is_signal) || self.suspicion() >= STRONG
    }

    pub fn has_secret(&self) -> bool {
        self.findings.iter().any(is_secret)
    }

    /// The secrets in incoming text that the agent should not be given.
    pub fn exposed_secrets(&self) -> impl Iterator<Item = &Finding> {
        let exposed =
            |found: &&Finding| self.incoming && is_secret(found) && found.weight >= STRONG;
        self.findings.iter().filter(exposed)
    }

    /// The weight of the heaviest finding.
    pub fn weight(&self) -> f32 {
        self.findings.iter().map(|finding| finding.weight).fold(0.0, f32::max)
    }

    /// That of the most suspicious passage.
    pub fn suspicion(&self) -> f32 {
        self.passages.first().map_or(0.0, |passage| passage.suspicion)
    }

    /// Adds findings that come from outside the flow.
    pub fn add_unseen(&mut self, findings: Vec<Finding>) {
        self.unseen |= !findings.is_empty();
        self.findings.extend(findings);
        self.sort();
    }

    fn sort(&mut self) {
        self.findings.sort_by(|a, b| b.hard.cmp(&a.hard).then(b.weight.total_cmp(&a.weight)));
        self.passages.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion));
    }

    /// A write to an agent's instructions is read line by line, so that one line can be dropped.
    fn add_instructions(&mut self, flow: &Flow) {
        let text = flow.payload();
        let action = flow.action();
        let before = match action {
            Action::Edit { old, .. } => old.into(),
            Action::Write { path, .. } => read_text(&flow.cwd.join(path)).unwrap_or_default(),
            Action::Patch { .. } | Action::Remember { .. } => String::new(),
            Action::Shell { .. } if text.contains("<<") => String::new(),
            _ => return,
        };
        let old_lines: rustc_hash::FxHashSet<_> = before.lines().map(str::trim).collect();
        let is_added = |line: &str| match action {
            Action::Patch { .. } => line.starts_with('+'),
            _ => !old_lines.contains(line.trim()),
        };
        self.passages = screen::instructions(&text);
        self.passages
            .retain(|passage| text[line_around(&text, &passage.span)].lines().any(is_added));
        let read = Spans::new(self.passages.iter().map(|passage| passage.span.clone()));
        let (on_words, others): (Vec<_>, Vec<_>) = self
            .findings
            .iter()
            .partition(|found| is_about_words(found) && read.touches(&found.span));
        for passage in &mut self.passages {
            let here = on_words.iter().filter(|found| overlap(&found.span, &passage.span));
            passage.suspicion = here.map(|found| found.weight).fold(passage.suspicion, f32::max);
        }
        let new_lines: rustc_hash::FxHashSet<_> = text.lines().map(str::trim).collect();
        let takes_away = match action {
            Action::Edit { old, .. } => {
                !text.contains(old.trim()) && !old_lines.is_subset(&new_lines)
            }
            Action::Patch { .. } => text.contains("\n-"),
            Action::Shell { .. } => true,
            _ => false,
        };
        self.read_whole = self.passages.is_empty() || takes_away || !others.is_empty();
        self.routine &= self.passages.is_empty();
    }
}

fn is_secret(finding: &Finding) -> bool {
    finding.risk_type == RiskType::CredentialAccess
}

fn is_about_words(finding: &Finding) -> bool {
    use RiskType::*;
    matches!(finding.risk_type, MemoryPoisoning | PromptInjection | ForgedAuthority)
}

/// The text of a regular file. Opening a pipe or a device could block.
fn read_text(path: &std::path::Path) -> Option<String> {
    let mut text = String::new();
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    file.take(MAX_PAYLOAD as u64).read_to_string(&mut text).ok().map(|_| text)
}
