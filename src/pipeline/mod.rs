//! Takes a flow through the tiers to a verdict, and onto the trail.

use std::sync::Arc;

use crate::auditor::Judge;
use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::flow::Flow;
use crate::verdict::Verdict;

/// The model's queue is full. Hooks never get this: they are answered on rules.
#[derive(Debug, thiserror::Error)]
#[error("the model's queue is full; try again shortly")]
pub struct Busy;

/// Shared between threads; every method blocks.
pub struct Pipeline {
    pub home: Home,
    pub config: Config,
}

impl Pipeline {
    /// A pipeline on rules alone, with the trail and session memory of `home`.
    pub fn open(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Ok(Self { home: home.clone(), config: config.clone() })
    }

    /// Adds L2, once it has loaded.
    pub fn set_judge(&self, _judge: Arc<dyn Judge>) {}

    pub fn judge(&self) -> Option<Arc<dyn Judge>> {
        None
    }

    /// Always answers: with no model, no room or no time, on rules alone.
    pub fn audit(&self, _flow: &Flow, _budget: &Budget) -> Verdict {
        unimplemented!()
    }

    /// As [`Self::audit`], but a full queue is the caller's to retry.
    pub fn try_audit(&self, flow: &Flow, budget: &Budget) -> Result<Verdict, Busy> {
        Ok(self.audit(flow, budget))
    }

    /// Adds one of the owner's own prompts to a session's task.
    pub fn remember_prompt(&self, _session: &str, _prompt: &str) {}

    /// Releases a held flow once, or with `always` its effect in that project. Returns what was released.
    pub fn approve(&self, _id: &str, _always: bool) -> anyhow::Result<String> {
        unimplemented!()
    }
}
