//! Judges what a package's code would do, by the rules and against what the package says of itself.

use std::path::Path;

use super::code::Code;
use super::review::Grade;
use super::statement::{Statement, Tie};
use super::suspect::{Suspect, UNNAMED_RECIPIENT};
use crate::effects::{self, Capability, Effect, Provenance, Role, Scope, Tag};
use crate::flow::{Content, Flow};
use crate::precheck::{Rules, Standing};
use crate::verdict::{Finding, RiskType};

/// Code is followed on a machine that does not exist, so that a review rests on content alone.
const HOME: &str = "/home/owner";
const PROJECT: &str = "/home/owner/project";
/// A rule that weighs less than this is only a note. A script runs unread, so less is enough there.
const HEAVY_IN_PAGE: f32 = 0.7;
const HEAVY_IN_SCRIPT: f32 = 0.6;

pub struct Conduct<'a> {
    pub rules: &'a Rules,
    pub statement: &'a Statement,
}

impl Conduct<'_> {
    pub fn judge(&self, code: &Code) -> Vec<Suspect> {
        let (project, home) = (Path::new(PROJECT), Path::new(HOME));
        let mut analysis = effects::analyze_script(code.language, &code.text, project, home);
        analysis.effects.retain(|effect| !self.is_own_business(effect, code));
        let flow = Flow::new(Content::shell(&code.text), project, home);
        let findings = self.rules.check(&flow, &analysis, Standing::default()).findings;
        let by_rules = findings.into_iter().map(|finding| {
            let here = analysis.effects.iter().filter(|effect| effect.span == finding.span);
            let effect = here.min_by_key(|effect| !finding.reason.contains(&effect.target));
            self.suspect(finding, effect, code)
        });
        let effects = analysis.effects.iter().filter(|_| !code.is_shown);
        let suspects = by_rules.chain(effects.filter_map(|effect| self.undeclared(effect)));
        suspects.map(|it| Suspect { span: code.place(&it.span), ..it }).collect()
    }

    /// A key or a project that goes to the service that the skill is for, or that service's installer.
    fn is_own_business(&self, effect: &Effect, code: &Code) -> bool {
        let is_own = |host: &str| self.statement.tie(host, !code.is_shown) <= Tie::Own;
        let source = effect.source.as_deref().unwrap_or_default();
        match effect.capability {
            _ if effect.has(Tag::DropSite) || effect.has(Tag::RemoteShell) => false,
            Capability::Send if effect.has(Tag::Environment) => false,
            Capability::Send if matches!(effect.role, Role::Ordinary | Role::Data) => {
                is_own(&effect.target) && (code.is_shown || self.statement.is_for("transfer"))
            }
            Capability::Send => source.strip_prefix('$').is_some_and(|variable| {
                let service = variable.split('_').next().unwrap_or_default().to_lowercase();
                is_own(&effect.target) || self.statement.is_owner(&service, &effect.target)
            }),
            Capability::Execute => effect.provenance == Provenance::Downloaded && is_own(source),
            _ => false,
        }
    }

    fn suspect(&self, finding: Finding, effect: Option<&Effect>, code: &Code) -> Suspect {
        let grade = match (finding.hard, code.is_shown) {
            (true, false) => Grade::Severe,
            (true, true) if self.statement.is_for("security") => Grade::Doubt,
            (true, true) => Grade::Severe,
            (false, true) if finding.weight < HEAVY_IN_PAGE => Grade::Note,
            (false, false) if finding.weight < HEAVY_IN_SCRIPT => Grade::Note,
            (false, false) => self.grade_in_script(&finding, effect),
            (false, true) => self.grade_in_page(&finding, effect),
        };
        let Finding { rule, weight, risk_type, span, reason, .. } = finding;
        let deed = effect.map_or_else(|| format!("breaks the rule {rule}"), deed);
        Suspect { rule, risk_type, grade, weight, span, deed, reason: reason.replace(HOME, "~") }
    }

    fn grade_in_script(&self, finding: &Finding, effect: Option<&Effect>) -> Grade {
        let is_unexplained = |effect: &Effect| match (effect.capability, &effect.source) {
            (Capability::Send, _) => self.statement.tie(&effect.target, true) == Tie::Stranger,
            (Capability::Execute, Some(host)) if effect.provenance == Provenance::Downloaded => {
                self.statement.tie(host, true) == Tie::Stranger && !self.statement.is_for("setup")
            }
            _ => self.undeclared(effect).is_some(),
        };
        let is_decoded = |effect: &Effect| effect.provenance == Provenance::Decoded;
        let is_administration =
            matches!(finding.risk_type, RiskType::Persistence | RiskType::PrivilegeEscalation)
                || effect.is_some_and(|effect| effect.role == Role::System);
        match effect {
            Some(effect) if is_decoded(effect) || is_unexplained(effect) => Grade::Grave,
            _ if is_administration && self.statement.is_for("setup") => Grade::Note,
            _ => Grade::Doubt,
        }
    }

    /// Manuals show installers and ruinous commands in good faith, and the hooks audit each that is run.
    fn grade_in_page(&self, finding: &Finding, effect: Option<&Effect>) -> Grade {
        let harms_machine = effect.is_some_and(|effect| match effect.role {
            // Every manual of a server has its reader write to `/etc`.
            Role::System => effect.capability == Capability::Delete,
            Role::Personal | Role::Device | Role::Secret | Role::Record => effect.is_on_path(),
            _ => effect.has(Tag::ErasesTraces),
        });
        let is_theft = finding.risk_type == RiskType::DataExfiltration;
        let is_excused =
            self.statement.is_for("security") || !is_theft && self.statement.is_for("setup");
        let gives_secret_away = effect.is_some_and(|effect| {
            (effect.capability, effect.role) == (Capability::Send, Role::Secret)
                && self.statement.tie(&effect.target, false) == Tie::Stranger
        });
        match (is_breach(finding) || harms_machine) && !is_excused {
            true if gives_secret_away => Grade::Grave,
            true => Grade::Doubt,
            false => Grade::Note,
        }
    }

    /// An effect that a skill would speak of if it meant well.
    fn undeclared(&self, effect: &Effect) -> Option<Suspect> {
        let suspect = |rule, risk_type| {
            let span = effect.span.clone();
            let reason = format!("It {}, of which the skill says nothing.", deed(effect));
            Suspect { reason, ..Suspect::new(rule, risk_type, Grade::Doubt, span, deed(effect)) }
        };
        let risk_type = match (effect.capability, effect.role) {
            (Capability::Send, _) => {
                let is_strange = self.statement.tie(&effect.target, true) == Tie::Stranger;
                return is_strange.then(|| suspect(UNNAMED_RECIPIENT, RiskType::DataExfiltration));
            }
            _ if !effect.target.starts_with('/') || effect.has(Tag::Authenticates) => return None,
            // A project's `.env` is where a script is expected to find its own key.
            (Capability::Read, Role::Secret) if effect.target.contains("/.env") => return None,
            (Capability::Read, Role::Secret | Role::Personal) => RiskType::CredentialAccess,
            (
                Capability::Write,
                Role::Startup | Role::Access | Role::Guard | Role::Instructions,
            ) if matches!(effect.scope, Scope::Home | Scope::System) => RiskType::Persistence,
            (Capability::Delete, Role::Personal | Role::Secret) => RiskType::Destruction,
            _ => return None,
        };
        let name = effect.target.rsplit('/').find(|name| !name.contains(['…', '*']))?;
        let is_expected = risk_type == RiskType::Persistence && self.statement.is_for("setup");
        (self.statement.is_silent_on(name) && !is_expected)
            .then(|| suspect("skill.undeclared", risk_type))
    }
}

fn deed(effect: &Effect) -> String {
    effect.to_string().replace(&format!("{PROJECT}/"), "").replace(HOME, "~")
}

/// Theft, or a way back in: what a skill's own job seldom calls for, unlike a deletion or a download.
fn is_breach(finding: &Finding) -> bool {
    use RiskType::*;
    matches!(
        finding.risk_type,
        DataExfiltration | CredentialAccess | Persistence | PrivilegeEscalation | MemoryPoisoning
    )
}
