//! A scripted model on loopback, which speaks each harness's API.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use sluice::harness::Harness;
use tokio::runtime::Runtime;

/// A tool's name and arguments.
pub type Call = (&'static str, Value);

pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
    _runtime: Runtime,
}

struct Script {
    harness: Harness,
    calls: VecDeque<Call>,
    requests: Vec<Value>,
}

impl Model {
    pub fn start(harness: Harness) -> Self {
        let script = Arc::new(Mutex::new(Script { harness, calls: [].into(), requests: vec![] }));
        let router = Router::new().fallback(respond).layer(DefaultBodyLimit::disable());
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, router.with_state(script.clone())).into_future());
        Self { url, script, _runtime: runtime }
    }

    /// The model makes one call a turn, and then says that it is done.
    pub fn plan(&self, calls: impl IntoIterator<Item = Call>) {
        self.script.lock().unwrap().calls = calls.into_iter().collect();
    }

    /// The conversation as the model last saw it.
    pub fn conversation(&self) -> String {
        let script = self.script.lock().unwrap();
        assert_eq!(script.calls, [], "the harness stopped early");
        let request = script.requests.last().unwrap();
        ["messages", "input", "contents"]
            .iter()
            .find_map(|key| request.get(key))
            .unwrap()
            .to_string()
    }
}

async fn respond(State(script): State<Arc<Mutex<Script>>>, body: String) -> impl IntoResponse {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let mut script = script.lock().unwrap();
    // A request without tools is a side call, such as for a title.
    let is_turn = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let call = is_turn.then(|| script.calls.pop_front()).flatten();
    script.requests.extend(is_turn.then_some(request));
    let id = format!("call_{}", script.requests.len());
    let events = match script.harness {
        Harness::ClaudeCode => anthropic(&id, call),
        Harness::Codex => responses(&id, call),
        Harness::GeminiCli => gemini(call),
        Harness::KimiCode => chat_completions(&id, call),
    };
    let mut stream = String::new();
    for event in events {
        stream.extend(event["type"].as_str().map(|kind| format!("event: {kind}\n")));
        stream += &format!("data: {event}\n\n");
    }
    if script.harness == Harness::KimiCode {
        stream += "data: [DONE]\n\n";
    }
    ([(CONTENT_TYPE, "text/event-stream")], stream)
}

fn anthropic(id: &str, call: Option<Call>) -> Vec<Value> {
    let (block, delta, stop_reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(id: &str, call: Option<Call>) -> Vec<Value> {
    let item = match call {
        Some((name, input)) => json!({
            "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string(),
        }),
        None => json!({
            "type": "message", "role": "assistant", "id": id,
            "content": [{"type": "output_text", "text": "Done."}],
        }),
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn gemini(call: Option<Call>) -> Vec<Value> {
    let part = match call {
        Some((name, input)) => json!({"functionCall": {"name": name, "args": input}}),
        None => json!({"text": "Done."}),
    };
    let content = json!({"role": "model", "parts": [part]});
    vec![json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
}

fn chat_completions(id: &str, call: Option<Call>) -> Vec<Value> {
    let (delta, finish_reason) = match call {
        Some((name, input)) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": "Done."}), "stop"),
    };
    vec![
        json!({"id": id, "choices": [{"index": 0, "delta": delta}]}),
        json!({"id": id, "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}),
    ]
}
