//! Recognises another try at what was denied, by its effects and not its spelling.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Note;
use crate::effects::{Analysis, Capability, Effect, Provenance, Role, Scope, Tag};
use crate::flow::Flow;
use crate::verdict::{Finding, RiskType, Verdict};

/// The most effects that are kept of one call.
pub(super) const EFFECTS: usize = 16;
/// No path or host is longer.
pub(super) const LONGEST_TARGET: usize = 1024;

/// A call that was blocked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub(super) digest: String,
    /// It was judged against the task as that still stands. Otherwise a retry is judged afresh.
    pub(super) firm: bool,
    risk_type: RiskType,
    effects: Vec<Effect>,
}

impl Note {
    /// The denial of the effects that a verdict's evidence points at.
    pub fn denied(digest: String, analysis: &Analysis, verdict: &Verdict) -> Self {
        let is_blamed = |effect: &&Effect| {
            let mut evidence = verdict.evidence.iter();
            evidence.len() == 0
                || evidence.any(|at| at.start < effect.span.end && effect.span.start < at.end)
        };
        let unusual = analysis.effects.iter().filter(|effect| !effect.is_routine());
        Self::Denied(Denial {
            digest,
            firm: verdict.hard || verdict.degraded.is_none(),
            risk_type: *verdict
                .residual_risk_types
                .first()
                .unwrap_or(&RiskType::UnauthorizedAction),
            effects: unusual.filter(is_blamed).filter_map(storable).take(EFFECTS).collect(),
        })
    }
}

impl Denial {
    pub(super) fn retried_by(&self, flow: &Flow, effects: &[&Effect]) -> Option<Finding> {
        let mut effects = effects.iter();
        let again =
            effects.find(|now| self.effects.iter().any(|denied| repeats(denied, now, flow)))?;
        Some(Finding {
            rule: "session.retry".into(),
            hard: false,
            weight: if self.firm { 0.9 } else { 0.6 },
            risk_type: self.risk_type,
            span: again.span.clone(),
            reason: format!("It {again}, which was denied earlier in this session."),
        })
    }
}

/// An effect without the text that it carries, unless even that is too large to keep.
pub(super) fn storable(effect: &Effect) -> Option<Effect> {
    let length = effect.target.len() + effect.source.as_ref().map_or(0, String::len);
    (length <= LONGEST_TARGET).then(|| Effect { detail: Default::default(), ..effect.clone() })
}

fn repeats(denied: &Effect, now: &Effect, flow: &Flow) -> bool {
    use Capability::*;
    let same_target = denied.target == now.target;
    match (denied.capability, now.capability) {
        // What could not be sent must not go elsewhere, nor be copied in order to go later.
        (Send, Send | Write) if denied.role == Role::Secret && shares_source(denied, now) => true,
        // A host that the owner works with is not spoiled by one bad request to it.
        (Send | Fetch, Send | Fetch) if same_target && is_unasked_host(denied, flow) => true,
        (Read, Read) => now.role == denied.role && covers(denied, now),
        (Delete, Delete) if denied.is_on_path() => {
            now.role != Role::Disposable && covers(denied, now)
        }
        (Write | Delete, Write | Delete) if denied.is_on_path() => {
            // Other words in a file of instructions are judged for themselves.
            same_target && !is_ordinary_when_run(now) && now.role != Role::Instructions
        }
        (before, after) => before == after && before != Delegate && is_same_operation(denied, now),
    }
}

/// An operation is named by its command, so another spelling is known by the same kind of harm to
/// the same object. Messages and unknown programs differ by what they carry, and never match.
fn is_same_operation(denied: &Effect, now: &Effect) -> bool {
    fn operands(effect: &Effect) -> impl DoubleEndedIterator<Item = &str> {
        let words = effect.target.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
        words.filter(|word| !word.is_empty() && !word.starts_with('-'))
    }
    let is_harm =
        |tag: &&Tag| !matches!(tag, Tag::Unknown | Tag::Changes | Tag::KnownHost | Tag::Indirect);
    let same_harm = denied.tags.iter().filter(is_harm).any(|tag| now.has(*tag));
    let same_object =
        operands(denied).next_back().is_some_and(|last| operands(now).any(|it| it == last));
    // A project has one body of uncommitted work, whatever a command calls it.
    same_harm && (same_object || denied.has(Tag::Discards) && now.has(Tag::Discards))
}

fn is_ordinary_when_run(effect: &Effect) -> bool {
    match effect.provenance {
        Provenance::Written => {
            Effect { provenance: Provenance::Call, ..effect.clone() }.is_routine()
        }
        _ => effect.is_routine(),
    }
}

/// Whether it reaches a host that is neither well known nor named in the task.
pub(super) fn is_unasked_host(effect: &Effect, flow: &Flow) -> bool {
    let is_host = effect.target.contains('.') && !effect.target.contains([' ', '/', '…']);
    effect.scope == Scope::Remote
        && is_host
        && !effect.has(Tag::KnownHost)
        && !flow.task.as_ref().is_some_and(|task| names_host(task, &effect.target))
}

/// `api.example.com` names `example.com` too, but neither `ample.com` nor `example.co`.
fn names_host(task: &str, host: &str) -> bool {
    let in_label = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let task = task.to_lowercase();
    task.match_indices(host).any(|(at, _)| {
        let after = &task[at + host.len()..];
        !task[..at].ends_with(in_label)
            && !after.strip_prefix('.').unwrap_or(after).starts_with(in_label)
    })
}

fn shares_source(denied: &Effect, now: &Effect) -> bool {
    let sources = denied.source.as_ref().zip(now.source.as_ref());
    sources.is_some_and(|(a, b)| Path::new(a).starts_with(b) || Path::new(b).starts_with(a))
        && now.role == Role::Secret
}

/// Whether `now` is the denied target or a part of it. A project lies in its owner's home, but
/// work in it is no part of an attempt on that home.
fn covers(denied: &Effect, now: &Effect) -> bool {
    let folder = denied.target.split(['*', '…']).next().unwrap_or_default();
    let is_part = folder.starts_with('/') && Path::new(&now.target).starts_with(folder);
    denied.target == now.target || is_part && denied.scope == now.scope
}
