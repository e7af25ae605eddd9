//! Gemini CLI.

use serde_json::{Value, json};

use super::adapter::{Adapter, Prompt, Ruling, Stage, specific, warn};
use super::output;
use super::payload::Payload;

pub struct GeminiCli;

const ATTACHMENTS: &str = "--- Content from referenced files ---";
const OPEN: &str = "<untrusted_context>\n";
const CLOSE: &str = "\n</untrusted_context>";

impl Adapter for GeminiCli {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("BeforeAgent", Stage::Prompt),
            ("BeforeTool", Stage::Call),
            ("AfterTool", Stage::Result),
        ]
    }

    /// Gemini's own `mcp_server_tool` does not say where the server's name ends.
    fn tool(&self, payload: &Payload) -> Option<String> {
        match ["server_name", "tool_name"].map(|key| payload.mcp_context[key].as_str()) {
            [Some(server), Some(tool)] => Some(format!("mcp__{server}__{tool}")),
            _ => payload.tool_name.clone(),
        }
    }

    /// A file could forge the line that ends the attachments, so nothing after them is the owner's.
    fn prompt(&self, payload: &Payload) -> Prompt {
        let text = output::text(&payload.prompt);
        let (owners, attached) = text.split_once(ATTACHMENTS).unwrap_or((&text, ""));
        let attached = attached.trim_end().trim_end_matches("--- End of content ---");
        Prompt { owners: owners.into(), attached: attached.into() }
    }

    fn output(&self, payload: &Payload) -> String {
        // The result of a write only repeats what the agent wrote.
        if payload.tool_name.as_deref() == Some("write_file") {
            return String::new();
        }
        let unwrapped = |part: &Value| {
            let text = output::text(part);
            let inner = text.strip_prefix(OPEN).and_then(|text| text.strip_suffix(CLOSE));
            inner.unwrap_or(&text).to_owned()
        };
        match payload.tool_response.get("llmContent").unwrap_or(&payload.tool_response) {
            Value::Array(parts) => parts.iter().map(unwrapped).collect::<Vec<_>>().join("\n"),
            content => unwrapped(content),
        }
    }

    fn reply(&self, stage: Stage, ruling: Ruling, payload: &Payload) -> Value {
        let deny = |text: &str| json!({"decision": "deny", "reason": text});
        match (stage, ruling) {
            (_, Ruling::Pass) | (Stage::Start, _) => json!({}),
            // No payload says whether anybody is at the prompt, and a headless `ask` hangs.
            (_, Ruling::Hold(reason) | Ruling::Deny(reason)) => deny(&reason),
            (Stage::Prompt, ruling) => warn("BeforeAgent", ruling),
            // Gemini itself tells the agent that the input changed.
            (Stage::Call, Ruling::Replace { content, .. }) => {
                specific("BeforeTool", json!({ "tool_input": content }))
            }
            (Stage::Call, ruling) => warn("BeforeTool", ruling),
            // The reason of a denial takes the result's place, without Gemini's own wrapper.
            (_, Ruling::Replace { content, note }) => {
                let text = content.as_str().unwrap_or(&note);
                match output::text(&payload.tool_response["llmContent"]).starts_with(OPEN) {
                    true => deny(&format!("{OPEN}{text}{CLOSE}")),
                    false => deny(text),
                }
            }
            (_, ruling) => warn("AfterTool", ruling),
        }
    }
}
