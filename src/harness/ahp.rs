//! The Agent Harness Protocol, as ClawSentry's hook client speaks it.
//!
//! That client lets a call through on silence, on a reply that it cannot read and on a rewrite,
//! so each of those becomes a block here.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use lru::LruCache;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::adapter::{Adapter, Prompt, Ruling, Stage};
use super::exchange::Exchange;
use super::payload::Payload;
use super::{Harness, contained, output, unaudited};
use crate::budget::Budget;
use crate::json::from_javascript;
use crate::pipeline::Pipeline;
use crate::redact::quotable;

const METHOD: &str = "ahp/sync_decision";
const RPC_VERSION: &str = "sync_decision.1.0";

const PARSE_ERROR: i32 = -32700;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

/// Nobody waits for the audit of a result: the client hangs up, and the session learns of it.
const RESULT_TIME: Duration = Duration::from_secs(30);

type Answered = LruCache<[u8; 32], Value>;

#[derive(Deserialize)]
struct Params {
    rpc_version: Option<String>,
    request_id: String,
    deadline_ms: Option<u64>,
    event: Event,
}

#[derive(Deserialize)]
struct Event {
    event_type: EventType,
    event_subtype: Option<String>,
    session_id: String,
    source_framework: String,
    tool_name: Option<String>,
    /// How deep in a chain of agents the sender is.
    depth: Option<u32>,
    #[serde(default)]
    payload: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventType {
    PreAction,
    PostAction,
    PrePrompt,
    PostResponse,
    Session,
    Error,
}

/// Answers one JSON-RPC request.
pub fn answer(pipeline: &Pipeline, request: &[u8]) -> Vec<u8> {
    let parsed = from_javascript::<Value>(request).context("the request is unreadable");
    let id = parsed.as_ref().map_or(Value::Null, |request| request["id"].clone());
    let sender = parsed.as_ref().map(sender).unwrap_or_default();
    let outcome = parsed.map_err(|error| (PARSE_ERROR, error)).and_then(|request| {
        if request["method"] != METHOD {
            return Err((METHOD_NOT_FOUND, anyhow::anyhow!("the only method is {METHOD}")));
        }
        contained(|| decide(pipeline, &request["params"])).map_err(|error| (INVALID_PARAMS, error))
    });
    let reply = match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err((code, error)) => {
            let message = quotable(&format!("{error:#}"));
            let ruling = unaudited(pipeline, &Ahp { native: None }, &sender, &message);
            let data = json!({
                "rpc_error_code": "INVALID_REQUEST",
                "retry_eligible": false,
                "fallback_decision": decision(ruling, Stage::Permission),
            });
            let error = json!({"code": code, "message": message, "data": data});
            json!({"jsonrpc": "2.0", "id": id, "error": error})
        }
    };
    reply.to_string().into_bytes()
}

/// The session and the folder that a request names, however wrong the rest of it is.
fn sender(request: &Value) -> Payload {
    let event = &request["params"]["event"];
    let session_id = event["session_id"].as_str().map(Into::into);
    Payload { session_id, cwd: folder(&event["payload"]), ..Payload::default() }
}

fn folder(fields: &Value) -> Option<PathBuf> {
    fields["cwd"].as_str().or(fields["working_directory"].as_str()).map(Into::into)
}

fn decide(pipeline: &Pipeline, params: &Value) -> anyhow::Result<Value> {
    let Params { rpc_version, request_id, deadline_ms, event } =
        serde_path_to_error::deserialize(params)?;
    ensure!(rpc_version.is_none_or(|it| it == RPC_VERSION), "rpc_version must be {RPC_VERSION}");
    let deadline_ms = deadline_ms.unwrap_or(4500);
    ensure!((1..=900_000).contains(&deadline_ms), "deadline_ms must be from 1 to 900000");

    // A retry must not count as a second attempt, nor may a reused id stand for another call.
    let identity = json!([pipeline.home.dir, request_id, params["event"]]);
    let key: [u8; 32] = Sha256::digest(identity.to_string()).into();
    if let Some(result) = answered().get(&key) {
        return Ok(result.clone());
    }

    let stage = event.stage();
    let budget = Budget::within(match stage {
        Stage::Result => RESULT_TIME,
        // A late answer is an allow, so leave time for it to travel.
        _ => Duration::from_millis(deadline_ms).mul_f32(0.8),
    });
    let adapter = Ahp { native: event.harness() };
    let payload = event.into_payload();
    let exchange = Exchange { pipeline, adapter: &adapter, payload: &payload, budget: &budget };
    let result = json!({
        "rpc_version": RPC_VERSION,
        "request_id": request_id,
        "rpc_status": "ok",
        "decision": adapter.reply(stage, exchange.rule(stage)?, &payload),
        "served_at": jiff::Timestamp::now(),
    });
    answered().put(key, result.clone());
    Ok(result)
}

fn answered() -> MutexGuard<'static, Answered> {
    const REMEMBERED: NonZeroUsize = NonZeroUsize::MIN.saturating_add(1023);
    static ANSWERED: LazyLock<Mutex<Answered>> =
        LazyLock::new(|| Mutex::new(LruCache::new(REMEMBERED)));
    ANSWERED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn decision(ruling: Ruling, stage: Stage) -> Value {
    let (decision, risk_level, reason) = match ruling {
        // To a permission request, `low` would approve the call without asking the owner.
        Ruling::Pass if stage == Stage::Permission => ("allow", "medium", "No objection.".into()),
        Ruling::Pass => ("allow", "low", "No objection.".into()),
        Ruling::Warn(warning) => ("allow", "medium", warning),
        Ruling::Replace { content, note } if content.is_object() => {
            let advice = format!("The call did not run. Make it again with this input: {content}");
            ("block", "high", format!("{note} {advice}"))
        }
        Ruling::Replace { note, .. } => ("block", "high", note),
        Ruling::Hold(reason) => ("defer", "high", reason),
        Ruling::Deny(reason) => ("block", "critical", reason),
    };
    json!({
        "decision": decision,
        "risk_level": risk_level,
        "reason": reason,
        "policy_id": "sluice",
        "decision_source": "policy",
        "final": decision != "defer",
    })
}

impl Event {
    fn stage(&self) -> Stage {
        match (&self.event_type, self.event_subtype.as_deref()) {
            (EventType::PreAction, Some("PermissionRequest")) => Stage::Permission,
            (EventType::PreAction, _) => Stage::Call,
            (EventType::PostAction, _) => Stage::Result,
            (EventType::PrePrompt, _) => Stage::Prompt,
            (EventType::PostResponse | EventType::Session | EventType::Error, _) => Stage::Start,
        }
    }

    fn harness(&self) -> Option<Harness> {
        self.source_framework.replace("kimi-cli", "kimi-code").parse().ok()
    }

    fn into_payload(self) -> Payload {
        let fields = &self.payload;
        let text = |key: &str| fields[key].as_str().map(String::from);
        let nested = self.depth.is_some_and(|depth| depth > 0).then(|| "nested".into());
        // Some clients give the arguments as the payload itself.
        let input = fields.get("arguments").filter(|it| !it.is_null()).unwrap_or(fields);
        // The client sends a structured result as a JSON string.
        let structured = text("output").and_then(|text| from_javascript(text.as_bytes()).ok());
        let structured = structured.filter(|it: &Value| it.is_object() || it.is_array());
        Payload {
            session_id: Some(self.session_id),
            cwd: folder(fields),
            agent_id: nested.or_else(|| text("agent_id")),
            prompt: fields["prompt"].clone(),
            tool_name: self.tool_name.or_else(|| text("tool")),
            tool_input: input.clone(),
            tool_response: structured.unwrap_or_else(|| match &fields["output"] {
                Value::Null => fields["tool_response"].clone(),
                output => output.clone(),
            }),
            error: fields["error"].clone(),
            mcp_context: fields["mcp_context"].clone(),
            ..Payload::default()
        }
    }
}

/// Reads an event as the harness behind the client would have sent it, where Sluice knows that one.
struct Ahp {
    native: Option<Harness>,
}

impl Adapter for Ahp {
    fn name(&self) -> &'static str {
        "ahp"
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[]
    }

    fn tool(&self, payload: &Payload) -> Option<String> {
        self.native.map_or(payload.tool_name.clone(), |native| native.adapter().tool(payload))
    }

    fn prompt(&self, payload: &Payload) -> Prompt {
        self.native.unwrap_or(Harness::ClaudeCode).adapter().prompt(payload)
    }

    fn output(&self, payload: &Payload) -> String {
        match self.native {
            Some(native) => native.adapter().output(payload),
            None => output::text(&payload.tool_response),
        }
    }

    fn reply(&self, stage: Stage, ruling: Ruling, _: &Payload) -> Value {
        decision(ruling, stage)
    }
}
