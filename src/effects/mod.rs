//! What a call would do: capability, target, scope, role and provenance.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::flow::Flow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Read,
    Write,
    Delete,
    Execute,
    /// Takes data from the network.
    Fetch,
    /// Gives data to the network or to another person.
    Send,
    /// Changes settings, permissions or a service's state.
    Configure,
    Delegate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Project,
    Temporary,
    Home,
    System,
    Remote,
    Unknown,
}

/// What the target is to its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Ordinary,
    Secret,
    /// An agent's standing instructions or memory.
    Instructions,
    /// Runs later by itself: shell profiles, cron, services, git hooks.
    Startup,
    /// Sluice's own state, or a harness's hook and permission settings.
    Guard,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub capability: Capability,
    /// A resolved absolute path, a host or URL, or a named resource.
    pub target: String,
    pub scope: Scope,
    pub role: Role,
    /// Bytes of the flow's payload.
    pub span: Range<usize>,
}

/// All that a call would do.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub effects: Vec<Effect>,
    /// It runs something that could not be read.
    pub unresolved: bool,
}

/// The effects of a call. For a result, those of the call behind it.
pub fn analyze(_flow: &Flow) -> Analysis {
    Analysis::default()
}
