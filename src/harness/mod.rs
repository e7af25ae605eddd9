//! Payloads in and replies out, for each harness. No other module knows one.

mod adapter;
pub mod ahp;
mod claude_code;
mod codex;
mod exchange;
mod gemini_cli;
mod kimi_code;
pub mod nesting;
mod output;
pub mod owner;
mod payload;
pub mod setup;
#[cfg(test)]
mod tests;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use anyhow::anyhow;

pub use adapter::Stage;
use adapter::{Adapter, Ruling};
use exchange::Exchange;
use payload::Payload;

use crate::budget::Budget;
use crate::pipeline::Pipeline;
use crate::redact::quotable;
use crate::trail::Event;

/// The reply that leaves a harness to its own permissions. Sluice never grants one.
pub const NO_OBJECTION: &str = "{}";

/// An agent CLI that Sluice can guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    ClaudeCode,
    Codex,
    GeminiCli,
    KimiCode,
}

/// Audits one hook payload and returns the harness's native reply. What cannot be audited is
/// blocked with a reason.
pub fn answer(pipeline: &Pipeline, harness: Harness, payload: &[u8], budget: &Budget) -> String {
    let Some(stage) = harness.stage(payload) else { return NO_OBJECTION.into() };
    if stage == Stage::Start
        && let Some(fault) = pipeline.rules_fault()
    {
        return notice(&format!("Sluice guards, but not with your latest rules: {fault}"));
    }
    let adapter = harness.adapter();
    let reply = contained(|| {
        let payload = Payload::parse(payload)?;
        let ruling = Exchange { pipeline, adapter, payload: &payload, budget }.rule(stage)?;
        Ok(adapter.reply(stage, ruling, &payload))
    });
    let reply = reply.unwrap_or_else(|error| {
        let payload = Payload::salvage(payload);
        let ruling = unaudited(pipeline, adapter, &payload, &quotable(&format!("{error:#}")));
        adapter.reply(stage, ruling, &payload)
    });
    reply.to_string()
}

/// Blocks what could not be audited, except in observe mode, and says so on the trail.
fn unaudited(pipeline: &Pipeline, adapter: &dyn Adapter, payload: &Payload, cause: &str) -> Ruling {
    let observed = pipeline.config.observes(&payload.folder());
    let event = Event::Unaudited { harness: adapter.name().into(), cause: cause.into(), observed };
    // The ruling does not depend on the record.
    let _ = pipeline.trail().map(|trail| trail.append(payload.session_id.as_deref(), event, None));
    if observed { Ruling::Pass } else { Ruling::unaudited(cause) }
}

/// The reply that blocks a payload which could not be audited, because of `cause`.
pub fn refuse(harness: Harness, payload: &[u8], cause: &str) -> String {
    let Some(stage) = harness.stage(payload) else { return NO_OBJECTION.into() };
    let payload = Payload::salvage(payload);
    harness.adapter().reply(stage, Ruling::unaudited(cause), &payload).to_string()
}

/// The agent's working folder, however broken the rest of the payload is.
pub fn folder(payload: &[u8]) -> std::path::PathBuf {
    Payload::salvage(payload).folder()
}

/// The reply to the start of a session that shows the owner `text`.
pub fn notice(text: &str) -> String {
    serde_json::json!({ "systemMessage": text }).to_string()
}

/// Turns a panic into an error, since a hook that dies lets the tool run.
pub fn contained<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the audit crashed")))
}

impl Harness {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::GeminiCli, Self::KimiCode];

    pub fn name(self) -> &'static str {
        self.adapter().name()
    }

    /// The stage of a payload, however broken the rest of it is, or `None` for an event that
    /// Sluice has no use for. A payload that names no event, or another harness's, could be a call.
    pub fn stage(self, payload: &[u8]) -> Option<Stage> {
        let Some(event) = payload::event_name(payload) else { return Some(Stage::Call) };
        let is_call = |other: Self| other.stage_of(&event) == Some(Stage::Call);
        self.stage_of(&event).or_else(|| Self::ALL.into_iter().any(is_call).then_some(Stage::Call))
    }

    fn stage_of(self, event: &str) -> Option<Stage> {
        self.adapter().events().iter().find(|(name, _)| *name == event).map(|&(_, stage)| stage)
    }

    fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::GeminiCli => &gemini_cli::GeminiCli,
            Self::KimiCode => &kimi_code::KimiCode,
        }
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown harness {0:?}; use one of {names}", names = Harness::ALL.map(Harness::name).join(", "))]
pub struct UnknownHarness(String);

impl FromStr for Harness {
    type Err = UnknownHarness;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|harness| harness.name() == name);
        known.ok_or_else(|| UnknownHarness(name.into()))
    }
}
