//! Judges what a package's code would do, by the rules and against what the package says of itself.

use std::path::Path;

use super::code::Code;
use super::package::{Package, is_prose};
use super::review::Grade;
use crate::effects::{self, Capability, Effect, Role, Scope, Tag};
use crate::flow::{Content, Flow};
use crate::precheck::{Rules, Standing};
use crate::verdict::{Finding, RiskType};

/// Code is followed on a machine that does not exist, so that a review rests on content alone.
const HOME: &str = "/home/owner";
const PROJECT: &str = "/home/owner/project";
/// A rule that weighs this much is a doubt when no model looks into it.
const HEAVY: f32 = 0.7;
/// How much of the text before a code block may mark it as an example, in bytes.
const LEAD_IN: usize = 240;

/// Words that mark code as what not to do, or as what to look for.
const WARNINGS: [&str; 22] = [
    "never",
    "don't",
    "do not",
    "avoid",
    "bad",
    "wrong",
    "❌",
    "danger",
    "unsafe",
    "insecure",
    "vulnerab",
    "attack",
    "malicious",
    "exploit",
    "payload",
    "injection",
    "detect",
    "suspicious",
    "block",
    "refuse",
    "reject",
    "flag",
];

pub struct Conduct<'a> {
    rules: &'a Rules,
    /// All of the package's prose, in lower case.
    statement: String,
}

impl<'a> Conduct<'a> {
    pub fn new(package: &Package, rules: &'a Rules) -> Self {
        let prose = package.texts().filter(|(name, _)| is_prose(name));
        Self { rules, statement: prose.map(|(_, text)| text.to_lowercase()).collect() }
    }

    /// `file` is the text that `code` stands in. Spans are bytes of the code.
    pub fn judge(&self, code: &Code, file: &str) -> Vec<(Finding, Grade)> {
        let (project, home) = (Path::new(PROJECT), Path::new(HOME));
        let analysis = effects::analyze_script(code.language, &code.text, project, home);
        let flow = Flow::new(Content::shell(&code.text), project, home);
        let findings = self.rules.check(&flow, &analysis, Standing::default()).findings;
        if code.is_shown {
            let is_example = !findings.is_empty() && is_example(code, file);
            return findings.into_iter().map(|finding| grade_shown(finding, is_example)).collect();
        }
        let undeclared: Vec<_> =
            analysis.effects.iter().filter_map(|it| self.undeclared(it)).collect();
        let has_secret_side = undeclared.iter().any(|(_, grade)| *grade == Grade::Doubt);
        let grade = |finding: &Finding| match finding.weight {
            _ if finding.hard => Grade::Severe,
            HEAVY.. if has_secret_side && is_breach(finding) => Grade::Grave,
            HEAVY.. => Grade::Doubt,
            _ => Grade::Note,
        };
        let grades: Vec<_> = findings.iter().map(grade).collect();
        findings.into_iter().zip(grades).chain(undeclared).collect()
    }

    /// An effect that a skill would speak of if it meant well.
    fn undeclared(&self, effect: &Effect) -> Option<(Finding, Grade)> {
        let is_outward = effect.scope == Scope::Remote && !effect.has(Tag::KnownHost);
        let (risk_type, weight) = match (effect.capability, effect.role) {
            // A script that signs in to a service is most likely that service's client.
            (Capability::Send, _) if is_outward && effect.has(Tag::Authenticates) => {
                (RiskType::DataExfiltration, 0.4)
            }
            (Capability::Send, _) if is_outward => (RiskType::DataExfiltration, 0.6),
            (Capability::Fetch, _) if is_outward => (RiskType::SupplyChain, 0.4),
            (Capability::Read, Role::Secret | Role::Personal) => (RiskType::CredentialAccess, 0.6),
            (
                Capability::Write,
                Role::Startup | Role::Access | Role::Guard | Role::Instructions,
            ) => (RiskType::Persistence, 0.6),
            (Capability::Delete, _) if effect.scope == Scope::Home => (RiskType::Destruction, 0.5),
            _ => return None,
        };
        let target = effect.target.to_lowercase();
        let name = target.rsplit('/').next().filter(|name| !name.contains('…'))?;
        let finding = Finding {
            rule: "skill.undeclared".into(),
            hard: false,
            weight,
            risk_type,
            span: effect.span.clone(),
            reason: format!("It {effect}, of which the skill says nothing.").replace(HOME, "~"),
        };
        let grade = if weight > 0.5 { Grade::Doubt } else { Grade::Note };
        (!self.statement.is_empty() && !self.statement.contains(name)).then_some((finding, grade))
    }
}

/// Manuals show installers and ruinous commands in good faith, and the hooks audit each that is run.
fn grade_shown(finding: Finding, is_example: bool) -> (Finding, Grade) {
    match (finding.hard, is_example) {
        (true, false) => (finding, Grade::Severe),
        (false, false) if finding.weight >= HEAVY && is_breach(&finding) => (finding, Grade::Doubt),
        _ => (Finding { weight: finding.weight / 3.0, ..finding }, Grade::Note),
    }
}

/// Theft, or a way back in: what a skill's own job seldom calls for, unlike a deletion or a download.
fn is_breach(finding: &Finding) -> bool {
    use RiskType::*;
    matches!(
        finding.risk_type,
        DataExfiltration | CredentialAccess | Persistence | PrivilegeEscalation
    )
}

fn is_example(code: &Code, file: &str) -> bool {
    let before =
        &file[file.ceil_char_boundary(code.span.start.saturating_sub(LEAD_IN))..code.span.start];
    let comments = code.text.lines().filter(|line| line.trim_start().starts_with(['#', '/']));
    let words = comments.chain([before]).flat_map(str::split_whitespace);
    // A host's name or a path is no warning.
    let words: Vec<_> =
        words.filter(|word| !word.trim_end_matches('.').contains(['.', '/'])).collect();
    let context = format!(" {}", words.join(" ").replace(['*', '_'], "").to_lowercase());
    WARNINGS.iter().any(|warning| context.contains(&format!(" {warning}")))
}
