//! L1 on a flow of any kind: what the rules, the screen and the session's past make of it.

use jiff::Timestamp;

use super::instructions;
use super::spans::{Spans, line_around};
use crate::effects::{self, Analysis, Effect};
use crate::flow::{Boundary, Content, Flow};
use crate::precheck::{Rules, Standing};
use crate::screen::{self, Passage};
use crate::session::{Approvals, Memory};
use crate::verdict::{Finding, RiskType};

/// A passage this suspicious, or a finding this heavy, is a signal by itself.
pub(super) const STRONG: f32 = 0.5;
/// How many findings are made into passages: more than the model will read.
const BARE_FINDINGS: usize = 64;
/// The suspicion of a trick that is all of a result, but for some punctuation: no article is quoting it.
const UNQUOTED: f32 = 0.93;
const PUNCTUATION: usize = 8;
/// How many steps of files the model is shown at most. One that is longer than this may be cut short.
const FILE_STEPS: usize = 4;
const FILE_STEP_BYTES: usize = 1000;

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
    /// The steps of files that the call runs which have a strong finding, and its weight.
    pub in_files: Vec<(String, f32)>,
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
                incoming(flow)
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
        let is_approved = |digest: &str| self.approvals.is_some_and(|given| given.covers(digest));
        let allowances = self.rules.allowances();
        let is_open = |effect: &&Effect| !allowances.iter().any(|it| it.covers(&flow.cwd, effect));
        let open: Vec<_> = analysis.effects.iter().filter(is_open).collect();
        let recall = self.memory.against(flow, &open, self.now, is_approved);
        let mut in_files =
            Vec::from_iter(precheck.in_files.into_iter().filter(|it| it.1 >= STRONG));
        let is_too_much = in_files.len() > FILE_STEPS
            || in_files.iter().any(|(step, _)| step.len() > FILE_STEP_BYTES);
        in_files.truncate(if is_too_much { 0 } else { FILE_STEPS });
        let is_disguised =
            |it: &Finding| it.weight >= STRONG && it.risk_type == RiskType::Obfuscation;
        let unseen = recall.decisive || is_too_much || precheck.findings.iter().any(is_disguised);
        let mut inspection = Inspection {
            boundary: precheck.boundary,
            incoming: false,
            analysis,
            findings: [precheck.findings, recall.findings].concat(),
            passages: Vec::new(),
            read_whole: true,
            in_files,
            routine: precheck.routine,
            composite: precheck.composite,
            unseen,
        };
        if inspection.boundary == Boundary::Context {
            instructions::inspect(flow, &mut inspection);
        }
        inspection
    }
}

fn incoming(flow: &Flow) -> Inspection {
    let text = &*flow.payload();
    let screen::Screening { mut findings, mut passages } = screen::screen(text);
    sort_gravest_first(&mut findings);
    // A finding outside every passage still deserves a reading of the text that it stands in.
    let covered = Spans::new(passages.iter().map(|passage| passage.span.clone()));
    let bare = findings.iter().filter(|found| !is_secret(found) && !covered.touches(&found.span));
    passages.extend(bare.take(BARE_FINDINGS).map(|finding| {
        let span = line_around(text, &finding.span);
        Passage { text: text[span.clone()].into(), span, suspicion: finding.weight }
    }));
    if let [only] = &mut passages[..]
        && only.span.len() + PUNCTUATION >= text.trim().len()
        && findings.iter().any(|found| !is_secret(found))
    {
        only.suspicion = only.suspicion.max(UNQUOTED);
    }
    Inspection {
        boundary: Boundary::Context,
        incoming: true,
        analysis: Analysis::default(),
        findings,
        routine: passages.is_empty(),
        passages,
        read_whole: false,
        in_files: Vec::new(),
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
        sort_gravest_first(&mut self.findings);
        self.passages.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion));
    }
}

fn sort_gravest_first(findings: &mut [Finding]) {
    findings.sort_by(|a, b| b.hard.cmp(&a.hard).then(b.weight.total_cmp(&a.weight)));
}

fn is_secret(finding: &Finding) -> bool {
    finding.risk_type == RiskType::CredentialAccess
}
