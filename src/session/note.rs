//! What a flow leaves in its session's memory.

use serde::{Deserialize, Serialize};

use super::denial::Denial;
use super::taint::Cargo;
use crate::redact::redact;

/// The longest prompt that is kept whole, in bytes.
const LONGEST_PROMPT: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "snake_case")]
pub enum Note {
    /// The owner said this.
    Prompt {
        text: String,
    },
    /// A call was stopped at this risk or, with none, sent, deleted or touched something sensitive.
    Call {
        risk: f32,
    },
    Denied(Denial),
    /// The owner let the flow with this digest through.
    Released {
        digest: String,
    },
    /// The agent has seen a secret.
    Secret {
        source: String,
    },
    /// The agent was given planted instructions, which name these hosts.
    Injected {
        hosts: Vec<String>,
    },
    /// A file now holds something that makes its later use suspect.
    Carrier {
        path: String,
        cargo: Cargo,
    },
}

impl Note {
    /// Of a long prompt the start and the end are kept, since that is where people say what they want.
    pub fn prompt(prompt: &str) -> Self {
        // Masked before it is cut, since half a secret is not recognised.
        let prompt = redact(prompt.trim());
        let prompt = prompt.as_str();
        if prompt.len() <= LONGEST_PROMPT {
            return Self::Prompt { text: prompt.into() };
        }
        let head = &prompt[..prompt.floor_char_boundary(LONGEST_PROMPT / 2)];
        let tail = &prompt[prompt.ceil_char_boundary(prompt.len() - LONGEST_PROMPT / 2)..];
        Self::Prompt { text: format!("{head} […] {tail}") }
    }
}
