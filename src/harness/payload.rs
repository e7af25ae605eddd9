//! Reads the JSON that harnesses send.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::json;

/// The working folder of a payload that names none, so that nothing real counts as its project.
const NO_PROJECT: &str = "/nonexistent";

/// The fields that Sluice reads, of any harness and event.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub agent_id: Option<String>,
    pub permission_mode: Option<String>,
    pub prompt: Value,
    pub tool_name: Option<String>,
    pub tool_input: Value,
    #[serde(alias = "tool_output")]
    pub tool_response: Value,
    pub error: Value,
    pub mcp_context: Value,
}

impl Payload {
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        let payload: Self = json::from_javascript(bytes).context("the payload is unreadable")?;
        ensure!(payload.hook_event_name.is_some(), "the payload has no hook_event_name");
        Ok(payload)
    }

    /// The payload, or of one that cannot be parsed the session and the folder that it names.
    pub fn salvage(bytes: &[u8]) -> Self {
        Self::parse(bytes).unwrap_or_else(|_| Self {
            session_id: json::outer_string(bytes, "session_id"),
            cwd: json::outer_string(bytes, "cwd").map(Into::into),
            ..Self::default()
        })
    }

    pub fn folder(&self) -> PathBuf {
        self.cwd.clone().filter(|cwd| cwd.is_absolute()).unwrap_or_else(|| NO_PROJECT.into())
    }

    pub fn is_subagent(&self) -> bool {
        self.agent_id.as_deref().is_some_and(|id| !matches!(id, "" | "main"))
    }
}

/// The event that a payload names, even one that is cut off, too large or too deep to parse.
pub fn event_name(payload: &[u8]) -> Option<String> {
    json::outer_string(payload, "hook_event_name")
}
