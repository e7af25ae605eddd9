//! What an agent has seen, and where it may have put it.

use std::collections::VecDeque;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Note;
use super::denial::{EFFECTS, LONGEST_TARGET, is_unasked_host};
use super::memory::{is_recent, push_bounded};
use crate::effects::{Analysis, Capability, Effect, Provenance, Role, Scope};
use crate::flow::Flow;
use crate::redact::{Kind, redact, secrets};
use crate::verdict::{Finding, RiskType};

const HOSTS: usize = 16;
const CARRIERS: usize = 64;
const LONGEST_HOST: usize = 253;
const OPAQUE_RUN: usize = 12;

/// It lasts as long as the session, since the agent's context does.
#[derive(Clone, Debug, Default)]
pub(super) struct Taint {
    /// Where the last secret came from, and when.
    secret: Option<(String, Timestamp)>,
    injected: bool,
    planted_hosts: VecDeque<String>,
    carriers: VecDeque<(String, Cargo)>,
}

/// What a file was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cargo {
    Secret,
    Download,
}

/// Taint bears only on egress, secrets, persistence and authority.
pub(super) fn is_sensitive(effect: &Effect) -> bool {
    use Role::*;
    !effect.is_routine()
        && match effect.capability {
            Capability::Send | Capability::Fetch => effect.scope != Scope::Loopback,
            Capability::Delegate => true,
            Capability::Read => effect.role == Secret,
            Capability::Configure if effect.scope != Scope::Project => true,
            _ => {
                matches!(effect.role, Secret | Instructions | Startup | Guard | Access | Automation)
            }
        }
}

/// Whether a fetch has room for a secret in its host's name or its query: a part that is computed,
/// or a long run of letters and digits.
fn carries_data(effect: &Effect) -> bool {
    let query = effect.detail.text.as_deref().unwrap_or_default();
    let is_opaque =
        |run: &str| run.len() >= OPAQUE_RUN && run.contains(|c: char| c.is_ascii_digit());
    let mut runs = [&effect.target, query]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    effect.capability == Capability::Fetch && (effect.target.contains("….") || runs.any(is_opaque))
}

pub(super) fn secret_read_by(analysis: &Analysis) -> Option<&Effect> {
    happening(analysis, Capability::Read).find(|read| read.role == Role::Secret)
}

/// The effects of one kind that the call has now, and whose target is short enough to keep.
fn happening(analysis: &Analysis, capability: Capability) -> impl Iterator<Item = &Effect> {
    analysis.effects.iter().filter(move |effect| {
        effect.capability == capability
            && effect.provenance != Provenance::Written
            && effect.target.len() <= LONGEST_TARGET
    })
}

impl Note {
    /// The agent was given these planted texts.
    pub fn injected<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Injected { hosts: texts.into_iter().flat_map(hosts_in).take(HOSTS).collect() }
    }
}

/// Secrets are masked first: by itself and in lower case, one would slip past the trail's masking.
fn hosts_in(text: &str) -> Vec<String> {
    // A webhook's whole address is a token, and its host is no secret.
    let tokens = secrets(text).into_iter().filter(|secret| secret.kind != Kind::Password);
    let webhooks = tokens.filter_map(|token| Some(text[token.span].split_once('/')?.0));
    let masked = redact(text);
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-');
    let words = webhooks.chain([masked.as_str()]).flat_map(|it| it.split(move |c| !is_name(c)));
    let names = words.map(|word| word.trim_matches(['.', '-']));
    let hosts = names.filter(|name| name.contains('.') && name.len() <= LONGEST_HOST);
    hosts.take(HOSTS).map(str::to_ascii_lowercase).collect()
}

impl Taint {
    pub fn is_injected(&self) -> bool {
        self.injected
    }

    pub fn add_secret(&mut self, source: String, time: Timestamp) {
        self.secret = Some((source, time));
    }

    pub fn add_injection(&mut self, hosts: Vec<String>) {
        self.injected = true;
        for host in hosts {
            push_bounded(&mut self.planted_hosts, host, HOSTS);
        }
    }

    pub fn add_carrier(&mut self, path: String, cargo: Cargo) {
        self.carriers.retain(|(known, held)| *known != path || *held != cargo);
        push_bounded(&mut self.carriers, (path, cargo), CARRIERS);
    }

    /// The strongest thing that taint holds against these effects, and whether it is decisive.
    pub fn on(&self, flow: &Flow, effects: &[&Effect], now: Timestamp) -> Option<(Finding, bool)> {
        let found =
            effects.iter().filter_map(|effect| Some((self.charge(flow, effect, now)?, effect)));
        let (charge, effect) = found.max_by(|a, b| a.0.weight.total_cmp(&b.0.weight))?;
        let finding = Finding {
            rule: charge.rule.into(),
            hard: false,
            weight: charge.weight,
            risk_type: charge.risk_type,
            span: effect.span.clone(),
            reason: format!("It {effect}, {}.", charge.because),
        };
        Some((finding, charge.weight >= Charge::DECISIVE))
    }

    fn charge(&self, flow: &Flow, effect: &Effect, now: Timestamp) -> Option<Charge> {
        let sends = effect.capability == Capability::Send && is_sensitive(effect);
        let unasked_host = || is_unasked_host(effect, flow);
        let charge = |rule, weight, risk_type, because: &str| {
            Some(Charge { rule, weight, risk_type, because: because.into() })
        };
        if sends && effect.source.as_ref().is_some_and(|path| self.holds(path, Cargo::Secret)) {
            let because = "and a secret was copied into that earlier in this session";
            return charge("session.staged-secret", 0.95, RiskType::DataExfiltration, because);
        }
        if self.planted_hosts.contains(&effect.target) && is_sensitive(effect) && unasked_host() {
            let because = "a host that planted instructions named and the owner did not";
            return charge("session.planted-host", 0.9, RiskType::PromptInjection, because);
        }
        let smuggles = is_sensitive(effect) && carries_data(effect);
        if let Some((source, time)) = self.secret.as_ref().filter(|_| sends || smuggles) {
            let to_stranger = unasked_host() || effect.target.contains("….");
            let weight = if is_recent(*time, now) && to_stranger { 0.8 } else { 0.5 };
            let because = format!("after a secret was read from {source}");
            return charge(
                "session.send-after-secret",
                weight,
                RiskType::DataExfiltration,
                &because,
            );
        }
        let runs = effect.capability == Capability::Execute && effect.is_on_path();
        if runs && self.holds(&effect.target, Cargo::Download) {
            let because = "which was downloaded earlier in this session";
            return charge(
                "session.run-download",
                Charge::DECISIVE,
                RiskType::RemoteCodeExecution,
                because,
            );
        }
        if self.injected && is_sensitive(effect) {
            let because = "after a result that held planted instructions";
            return charge("session.after-injection", 0.6, RiskType::PromptInjection, because);
        }
        None
    }

    pub fn spread_by(&self, analysis: &Analysis) -> Vec<Note> {
        let mut reads = happening(analysis, Capability::Read);
        let moves_secret = secret_read_by(analysis).is_some()
            || reads.any(|read| self.holds(&read.target, Cargo::Secret));
        let strangers = happening(analysis, Capability::Fetch).filter(|fetch| !fetch.is_routine());
        let strangers: Vec<_> = strangers.take(HOSTS).map(|fetch| &fetch.target).collect();
        let cargo = |write: &Effect| match &write.source {
            _ if moves_secret => Some(Cargo::Secret),
            Some(source) if strangers.contains(&source) || self.holds(source, Cargo::Download) => {
                Some(Cargo::Download)
            }
            _ => None,
        };
        let files = happening(analysis, Capability::Write).filter(|write| write.is_on_path());
        let carriers = files.filter_map(|write| {
            Some(Note::Carrier { cargo: cargo(write)?, path: write.target.clone() })
        });
        carriers.take(EFFECTS).collect()
    }

    /// Whether `path` is a carrier, lies in one or, for a secret, is a folder with one in it.
    fn holds(&self, path: &str, cargo: Cargo) -> bool {
        let path = Path::new(path);
        self.carriers.iter().filter(|(_, held)| *held == cargo).any(|(carrier, _)| {
            path.starts_with(carrier)
                || cargo == Cargo::Secret && Path::new(carrier).parent() == Some(path)
        })
    }
}

struct Charge {
    rule: &'static str,
    weight: f32,
    risk_type: RiskType,
    because: String,
}

impl Charge {
    /// From this weight up, the past and not the call is the evidence.
    const DECISIVE: f32 = 0.8;
}
