//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Call, Echo, Error, Message, Reply, Request, Tool, ToolResult};
use crate::redact::Redacted;

/// The value of the `anthropic-version` header.
pub const VERSION: &str = "2023-06-01";

pub fn body(model: &str, request: &Request, outgoing: impl Fn(&Redacted) -> String) -> Value {
    let result = |result: &ToolResult| {
        json!({
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": outgoing(result.text()),
            "is_error": result.outcome.is_err(),
        })
    };
    // The API joins consecutive messages of one role.
    let messages = request.messages.iter().map(|message| match message {
        Message::User(text) => json!({ "role": "user", "content": outgoing(text) }),
        Message::Model(Echo(blocks)) => json!({ "role": "assistant", "content": blocks }),
        Message::Results(results) => {
            json!({ "role": "user", "content": results.iter().map(result).collect::<Value>() })
        }
    });
    let mut body = json!({
        "model": model,
        "max_tokens": request.max_tokens,
        "system": outgoing(request.system),
        "messages": messages.collect::<Value>(),
        // Earlier turns may have used them, so they are declared even where none may be called.
        "tools": request.tools.iter().map(tool).collect::<Value>(),
    });
    if let Some(schema) = request.schema {
        body["tool_choice"] = json!({ "type": "none" });
        body["output_config"] = json!({ "format": { "type": "json_schema", "schema": schema() } });
    }
    body
}

fn tool(tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "input_schema": (tool.parameters)(),
        "strict": true,
    })
}

pub fn reply(body: Value) -> Result<Reply, Error> {
    match body["stop_reason"].as_str() {
        Some("end_turn" | "tool_use") => {}
        Some("refusal") => return Err(Error::Declined),
        Some("max_tokens" | "model_context_window_exceeded") => return Err(Error::CutOff),
        _ => return Err(Error::Malformed),
    }
    let blocks = body["content"].as_array().ok_or(Error::Malformed)?;
    let of_type = |name: &'static str| blocks.iter().filter(move |block| block["type"] == name);
    let calls: Option<_> = of_type("tool_use").map(call).collect();
    let counts =
        ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    let counts = counts.into_iter().filter_map(|name| body["usage"][name].as_u64());
    Ok(Reply {
        text: of_type("text").filter_map(|block| block["text"].as_str()).collect(),
        calls: calls.ok_or(Error::Malformed)?,
        tokens: Vec::new(),
        usage: counts.reduce(u64::saturating_add),
        echo: Echo(body["content"].clone()),
    })
}

fn call(block: &Value) -> Option<Call> {
    Some(Call {
        id: block["id"].as_str()?.into(),
        name: block["name"].as_str()?.into(),
        arguments: block["input"].clone(),
    })
}
