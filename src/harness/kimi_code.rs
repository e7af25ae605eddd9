//! Kimi Code.

use serde_json::{Value, json};

use super::adapter::{Adapter, Prompt, Ruling, Stage, specific, stop_call};
use super::output;
use super::payload::Payload;

pub struct KimiCode;

/// How much of a result Kimi shows a hook, in UTF-16 units.
const SHOWN: usize = 2000;

/// Kimi's own instructions in web results, which would read as planted ones.
const OWN_NOTES: [&str; 2] = [
    " If you use it in your answer, cite this page as a markdown link, e.g. [title](url).",
    "When you rely on a result in your answer, cite it inline as a markdown link, e.g. [title](url).",
];

impl Adapter for KimiCode {
    fn name(&self) -> &'static str {
        "kimi-code"
    }

    /// Kimi reads no reply to its permission requests, and each has passed `PreToolUse`.
    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("UserPromptSubmit", Stage::Prompt),
            ("PreToolUse", Stage::Call),
            ("PostToolUse", Stage::Result),
            ("PostToolUseFailure", Stage::Failure),
        ]
    }

    /// The prompt comes in parts, and Kimi puts a skill or an attached file in a part of its own,
    /// inside a tag.
    fn prompt(&self, payload: &Payload) -> Prompt {
        let parts =
            payload.prompt.as_array().map_or(std::slice::from_ref(&payload.prompt), |it| it);
        let texts = parts.iter().filter_map(|part| part.get("text").unwrap_or(part).as_str());
        let is_pasted =
            |text: &&str| text.trim_start().starts_with('<') || text.contains("<skill-loaded");
        let owners = texts.filter(|text| !is_pasted(text)).collect::<Vec<_>>().join("\n");
        Prompt { owners, attached: String::new() }
    }

    fn output(&self, payload: &Payload) -> String {
        match payload.error.get("message").unwrap_or(&payload.error) {
            Value::Null => {
                let text = output::text(&payload.tool_response);
                OWN_NOTES.iter().fold(text, |text, note| text.replacen(note, "", 1))
            }
            error => output::text(error),
        }
    }

    fn is_cut_short(&self, payload: &Payload) -> bool {
        payload.tool_response.as_str().is_some_and(|text| text.encode_utf16().count() == SHOWN)
    }

    fn reply(&self, stage: Stage, ruling: Ruling, payload: &Payload) -> Value {
        let replace = |text: &str| specific("PostToolUse", json!({ "updatedToolOutput": text }));
        match (stage, ruling) {
            (Stage::Prompt, Ruling::Deny(reason)) => specific(
                "UserPromptSubmit",
                json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
            ),
            // Kimi runs a call that a hook asks about.
            (Stage::Call, Ruling::Hold(reason) | Ruling::Deny(reason)) => {
                stop_call("deny", &reason)
            }
            (Stage::Call, Ruling::Replace { content, .. }) => {
                specific("PreToolUse", json!({ "updatedInput": content }))
            }
            // Kimi drops notes, so a warning travels inside the result.
            (Stage::Result, Ruling::Warn(warning)) => {
                replace(&format!("{}\n[{warning}]", self.output(payload)))
            }
            (Stage::Result, Ruling::Replace { content, note }) => {
                replace(content.as_str().unwrap_or(&note))
            }
            (Stage::Result, Ruling::Hold(reason) | Ruling::Deny(reason)) => replace(&reason),
            _ => json!({}),
        }
    }
}
