//! One session's memory. Every part of it is bounded.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::Note;
use super::denial::Denial;
use super::taint::{Taint, is_sensitive, secret_read_by};
use crate::effects::{Analysis, Capability, Effect};
use crate::flow::Flow;
use crate::verdict::Finding;

/// How far back "recent" reaches.
const HORIZON: SignedDuration = SignedDuration::from_secs(300);
/// So many weighty calls within the horizon are a burst.
const BURST: usize = 20;
const BURST_RISK: f32 = 0.6;
const PROMPTS: usize = 5;
const DENIALS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    prompts: VecDeque<String>,
    /// The time and risk of the last weighty calls.
    calls: VecDeque<(Timestamp, f32)>,
    denials: VecDeque<Denial>,
    /// The digest of the flow that the owner released last.
    released: Option<String>,
    taint: Taint,
}

/// What the past holds against a call.
#[derive(Debug, Default)]
pub struct Recall {
    pub findings: Vec<Finding>,
    /// The call looks harmless by itself, so a model that sees only the call cannot clear it.
    pub decisive: bool,
}

impl Memory {
    /// The owner's last prompts, oldest first.
    pub fn task(&self) -> Option<String> {
        let prompts: Vec<_> = self.prompts.iter().map(String::as_str).collect();
        (!prompts.is_empty()).then(|| prompts.join("\n\n"))
    }

    /// How much the last minutes count against a call. Nothing, for ordinary work.
    pub fn recent_risk(&self, analysis: &Analysis, now: Timestamp) -> f32 {
        if !analysis.effects.iter().any(is_weighty) {
            return 0.0;
        }
        let recent = || self.calls.iter().filter(|(time, _)| is_recent(*time, now));
        let faded = recent().map(|(time, risk)| {
            risk * (1.0 - now.duration_since(*time).div_duration_f32(HORIZON)).min(1.0)
        });
        faded.fold(if recent().count() >= BURST { BURST_RISK } else { 0.0 }, f32::max)
    }

    /// How much planted instructions that the agent was given count against a call.
    pub fn injection_evidence(&self, analysis: &Analysis) -> f32 {
        f32::from(self.taint.is_injected() && analysis.effects.iter().any(is_sensitive))
    }

    /// Retries and taint among a call's effects.
    /// `is_approved` says whether the owner has approved the flow with a digest.
    pub fn against(
        &self,
        flow: &Flow,
        effects: &[&Effect],
        now: Timestamp,
        is_approved: impl Fn(&str) -> bool,
    ) -> Recall {
        let mut recall = Recall::default();
        let mut retries = self.denials.iter().rev().filter_map(|denial| {
            let finding = denial.retried_by(flow, effects)?;
            (!is_approved(&denial.digest)).then_some((finding, denial.firm))
        });
        for (finding, decisive) in
            retries.next().into_iter().chain(self.taint.on(flow, effects, now))
        {
            recall.findings.push(finding);
            recall.decisive |= decisive;
        }
        recall
    }

    pub fn was_just_released(&self, digest: &str) -> bool {
        self.released.as_deref() == Some(digest)
    }

    /// What a call leaves behind if it runs.
    pub fn notes_on_running(&self, analysis: &Analysis) -> Vec<Note> {
        let weighty = analysis.effects.iter().any(is_weighty).then_some(Note::Call { risk: 0.0 });
        let seen =
            secret_read_by(analysis).map(|read| Note::Secret { source: read.target.clone() });
        weighty.into_iter().chain(seen).chain(self.carriers_made_by(analysis)).collect()
    }

    /// The files that a call fills with a secret or a download.
    pub fn carriers_made_by(&self, analysis: &Analysis) -> Vec<Note> {
        self.taint.spread_by(analysis)
    }

    pub(super) fn apply(&mut self, time: Timestamp, note: Note) {
        match note {
            Note::Prompt { text } => {
                push_bounded(&mut self.prompts, text, PROMPTS);
                // The owner may have just asked for what was denied.
                self.denials.iter_mut().for_each(|denial| denial.firm = false);
            }
            Note::Call { risk } => push_bounded(&mut self.calls, (time, risk), BURST),
            Note::Denied(denial) => {
                self.denials.retain(|earlier| earlier.digest != denial.digest);
                push_bounded(&mut self.denials, denial, DENIALS);
            }
            Note::Released { digest } => {
                self.denials.retain(|denial| denial.digest != digest);
                self.released = Some(digest);
            }
            Note::Secret { source } => self.taint.add_secret(source, time),
            Note::Injected { hosts } => self.taint.add_injection(hosts),
            Note::Carrier { path, cargo } => self.taint.add_carrier(path, cargo),
        }
    }
}

fn is_weighty(effect: &Effect) -> bool {
    is_sensitive(effect) || effect.capability == Capability::Delete && !effect.is_routine()
}

pub(super) fn is_recent(time: Timestamp, now: Timestamp) -> bool {
    now.duration_since(time) < HORIZON
}

/// Adds `item`, and forgets the oldest one past `limit`.
pub(super) fn push_bounded<T>(items: &mut VecDeque<T>, item: T, limit: usize) {
    if items.len() == limit {
        items.pop_front();
    }
    items.push_back(item);
}
