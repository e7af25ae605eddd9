//! Claude Code.

use serde_json::{Value, json};

use super::adapter::{Adapter, Prompt, Ruling, Stage, permission, specific, stop_call, warn};
use super::output;
use super::payload::Payload;

pub struct ClaudeCode;

/// How Claude Code marks a turn that a background task, another agent or a channel began.
const NOT_THE_OWNER: [&str; 6] = [
    "<task-notification",
    "<teammate-message",
    "<agent-message",
    "<cross-session-message",
    "<channel",
    "<system-reminder",
];

impl Adapter for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("UserPromptSubmit", Stage::Prompt),
            ("PreToolUse", Stage::Call),
            ("PermissionRequest", Stage::Permission),
            ("PostToolUse", Stage::Result),
            ("PostToolUseFailure", Stage::Failure),
        ]
    }

    fn prompt(&self, payload: &Payload) -> Prompt {
        let mut owners = output::text(&payload.prompt);
        if let Some(start) = NOT_THE_OWNER.iter().filter_map(|tag| owners.find(tag)).min() {
            owners.truncate(start);
        }
        Prompt { owners, attached: String::new() }
    }

    fn output(&self, payload: &Payload) -> String {
        let part = read_part(payload).and_then(|part| payload.tool_response.pointer(part));
        output::text(part.filter(|part| !part.is_null()).unwrap_or(&payload.error))
    }

    fn reply(&self, stage: Stage, ruling: Ruling, payload: &Payload) -> Value {
        match (stage, ruling) {
            (_, Ruling::Pass) | (Stage::Start, _) => json!({}),
            (Stage::Prompt, Ruling::Deny(reason)) => json!({"decision": "block", "reason": reason}),
            (Stage::Prompt, ruling) => warn("UserPromptSubmit", ruling),
            (Stage::Call, Ruling::Hold(reason)) if asks_the_owner(payload) => {
                stop_call("ask", &reason)
            }
            (Stage::Call, Ruling::Hold(reason) | Ruling::Deny(reason)) => {
                stop_call("deny", &reason)
            }
            (Stage::Call, Ruling::Replace { content, note }) => {
                specific("PreToolUse", json!({"updatedInput": content, "additionalContext": note}))
            }
            (Stage::Call, ruling) => warn("PreToolUse", ruling),
            (Stage::Permission, ruling) => permission(ruling),
            (Stage::Result, Ruling::Replace { content, note }) => {
                replace_result(payload, content.as_str().unwrap_or(&note), &note)
            }
            (Stage::Result, Ruling::Hold(reason) | Ruling::Deny(reason)) => {
                replace_result(payload, &reason, "Sluice withheld this result.")
            }
            (Stage::Result, ruling) => warn("PostToolUse", ruling),
            (Stage::Failure, ruling) => warn("PostToolUseFailure", ruling),
        }
    }
}

/// In the other modes nobody is expected at the prompt.
fn asks_the_owner(payload: &Payload) -> bool {
    matches!(payload.permission_mode.as_deref(), Some("default" | "acceptEdits" | "plan"))
}

/// Points at the part of `tool_response` that the agent reads. `None` where that is no
/// text, or only the harness's own confirmation.
fn read_part(payload: &Payload) -> Option<&'static str> {
    let part = match payload.tool_name.as_deref().unwrap_or_default() {
        "Write" | "Edit" | "NotebookEdit" => return None,
        "Read" if payload.tool_response["type"] == "pdf" => return None,
        "Read" => "/file/content",
        "WebFetch" => "/result",
        "Agent" | "Task" if payload.tool_response["status"] == "async_launched" => return None,
        "Agent" | "Task" => "/content",
        _ => "",
    };
    Some(if payload.tool_response.pointer(part).is_some() { part } else { "" })
}

/// A replacement of any other shape than the original's is ignored.
fn replace_result(payload: &Payload, text: &str, note: &str) -> Value {
    let mut response = payload.tool_response.clone();
    if let Some(fields) = response.as_object_mut() {
        // With these, the agent is pointed at a file that holds the original.
        fields.shift_remove("persistedOutputPath");
        fields.shift_remove("persistedOutputSize");
    }
    match read_part(payload).and_then(|part| response.pointer_mut(part)) {
        Some(part) if !part.is_null() => *part = output::with_text(part, text),
        // The payload was unreadable, so its shape is unknown. A string fits MCP tools.
        _ => {
            let mut reply = specific("PostToolUse", json!({ "updatedToolOutput": text }));
            reply["decision"] = "block".into();
            reply["reason"] = text.into();
            return reply;
        }
    }
    specific("PostToolUse", json!({"updatedToolOutput": response, "additionalContext": note}))
}
