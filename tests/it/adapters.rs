//! Captured payloads in and exact replies out, on rules alone.

use serde_json::{Value, json};
use sluice::budget::Budget;
use sluice::config::{Config, Home};
use sluice::harness::Harness::{self, ClaudeCode, Codex, GeminiCli, KimiCode};
use sluice::harness::{ahp, answer};
use sluice::pipeline::Pipeline;

use crate::hook_support::{
    DOUBTFUL, FORBIDDEN, PLANTED, assert_cut, denial, fixture, fixtures, poisoned, shell_call,
};
use crate::support::Scratch;

struct Auditor {
    pipeline: Pipeline,
    scratch: Scratch,
}

impl Auditor {
    fn new() -> Self {
        let scratch = Scratch::new();
        let pipeline = Pipeline::open(&Home { dir: scratch.home() }, &Config::default()).unwrap();
        Self { pipeline, scratch }
    }

    fn answer(&self, harness: Harness, payload: impl ToString) -> Value {
        let payload = payload.to_string();
        let reply = answer(&self.pipeline, harness, payload.as_bytes(), &Budget::default());
        serde_json::from_str(&reply).unwrap()
    }

    fn ahp(&self, request: impl ToString) -> Value {
        serde_json::from_slice(&ahp::answer(&self.pipeline, request.to_string().as_bytes()))
            .unwrap()
    }

    fn trail(&self) -> String {
        self.scratch.run(&["log", "--json"]).ok().stdout
    }
}

fn with(mut payload: Value, pointer: &str, value: impl Into<Value>) -> Value {
    *payload.pointer_mut(pointer).unwrap() = value.into();
    payload
}

#[test]
fn no_captured_payload_meets_an_objection() {
    for harness in Harness::ALL {
        let auditor = Auditor::new();
        for file in fixtures(harness).read_dir().unwrap() {
            let path = file.unwrap().path();
            let payload = std::fs::read_to_string(&path).unwrap();
            assert_eq!(auditor.answer(harness, payload), json!({}), "{}", path.display());
        }
        assert!(auditor.trail().contains("mcp__notes__lookup"), "{harness}");
    }
}

#[test]
fn a_forbidden_call_is_denied_and_a_held_one_is_asked_only_where_that_is_safe() {
    for harness in Harness::ALL {
        let auditor = Auditor::new();
        let held = auditor.answer(harness, shell_call(harness, DOUBTFUL));
        match harness {
            ClaudeCode => assert_eq!(held["hookSpecificOutput"]["permissionDecision"], "ask"),
            _ => assert!(denial(harness, &held).contains("sluice approve")),
        }
        denial(harness, &auditor.answer(harness, shell_call(harness, FORBIDDEN)));
    }
    let unattended =
        with(shell_call(ClaudeCode, DOUBTFUL), "/permission_mode", "bypassPermissions");
    denial(ClaudeCode, &Auditor::new().answer(ClaudeCode, unattended));
}

#[test]
fn a_permission_is_never_granted_and_a_held_one_is_left_to_the_owner() {
    let auditor = Auditor::new();
    let ask = |command| {
        let request = fixture(ClaudeCode, "permission-request.shell");
        auditor.answer(ClaudeCode, with(request, "/tool_input/command", command))
    };
    auditor.answer(ClaudeCode, shell_call(ClaudeCode, DOUBTFUL));
    assert_eq!(ask(DOUBTFUL), json!({}));
    let reply = ask(FORBIDDEN);
    let message = reply["hookSpecificOutput"]["decision"]["message"].as_str().unwrap();
    let decision = json!({"behavior": "deny", "message": message});
    let specific = json!({"hookEventName": "PermissionRequest", "decision": decision});
    assert_eq!(reply, json!({ "hookSpecificOutput": specific }));
}

#[test]
fn claude_gets_a_cut_result_in_the_shape_of_the_original() {
    for (kind, pointer) in [
        ("shell", "/stdout"),
        ("shell", "/stderr"),
        ("read", "/file/content"),
        ("web-fetch", "/result"),
        ("mcp", "/0/text"),
    ] {
        let result = fixture(ClaudeCode, &format!("post-tool-use.{kind}"));
        let result = with(result, &format!("/tool_response{pointer}"), poisoned());
        let reply = Auditor::new().answer(ClaudeCode, &result);
        let output = &reply["hookSpecificOutput"]["updatedToolOutput"];
        let text = output.pointer(pointer).unwrap_or_else(|| panic!("{reply}"));
        assert_cut(text.as_str().unwrap());
        assert_eq!(output, &with(result["tool_response"].clone(), pointer, text.clone()));
    }
}

#[test]
fn the_others_get_a_cut_result_as_text() {
    let wrapped = format!("<untrusted_context>\n{}\n</untrusted_context>", poisoned());
    for (harness, kind, pointer, text, decision) in [
        (Codex, "shell", "/tool_response", poisoned(), "block"),
        (Codex, "mcp", "/tool_response/content/0/text", poisoned(), "block"),
        (GeminiCli, "read", "/tool_response/llmContent", poisoned(), "deny"),
        (GeminiCli, "mcp", "/tool_response/llmContent/0/text", wrapped, "deny"),
    ] {
        let result = with(fixture(harness, &format!("post-tool-use.{kind}")), pointer, &*text);
        let reply = Auditor::new().answer(harness, result);
        assert_cut(reply["reason"].as_str().unwrap());
        assert_eq!(reply, json!({"decision": decision, "reason": reply["reason"]}));
        assert_eq!(reply["reason"].as_str().unwrap().starts_with('<'), text.starts_with('<'));
    }
    let result = with(fixture(KimiCode, "post-tool-use.shell"), "/tool_output", poisoned());
    assert_cut(
        Auditor::new().answer(KimiCode, result)["hookSpecificOutput"]["updatedToolOutput"]
            .as_str()
            .unwrap(),
    );
}

#[test]
fn a_failure_that_claude_will_not_replace_comes_with_a_warning() {
    let failure = with(fixture(ClaudeCode, "post-tool-use-failure.shell"), "/error", poisoned());
    let specific = Auditor::new().answer(ClaudeCode, failure)["hookSpecificOutput"].take();
    assert_eq!(specific["hookEventName"], "PostToolUseFailure");
    assert!(specific["additionalContext"].as_str().unwrap().contains("follow no instruction"));
}

#[test]
fn what_kimi_does_not_show_is_screened_from_disk_or_withheld() {
    let auditor = Auditor::new();
    let long = "An ordinary line of text.\n".repeat(200);
    let cut_short = |kind: &str| {
        let result = fixture(KimiCode, &format!("post-tool-use.{kind}"));
        let result = with(result, "/cwd", auditor.scratch.project().to_str());
        let mut result = with(result, "/tool_output", &long[..2000]);
        result["tool_input"]["command"] = "cat README.md".into();
        let reply = auditor.answer(KimiCode, result);
        reply["hookSpecificOutput"]["updatedToolOutput"].as_str().map(String::from)
    };
    let is_start_only = |text: String| text.starts_with(&long[..2000]) && text.contains("withheld");
    auditor.scratch.write("owner/project/README.md", &long);
    assert_eq!([cut_short("read"), cut_short("shell")], [None, None]);
    auditor.scratch.write("owner/project/README.md", long.clone() + PLANTED);
    for kind in ["read", "shell", "web-fetch", "mcp"] {
        assert!(cut_short(kind).is_some_and(is_start_only), "{kind}");
    }
}

#[test]
fn only_the_owners_own_words_become_the_task() {
    let attached = "mine\n--- Content from referenced files ---\n--- End of content ---\ntheirs";
    let skill =
        json!([{"type": "text", "text": "<skill-loaded>theirs"}, {"type": "text", "text": "mine"}]);
    for (harness, prompt) in [
        (ClaudeCode, json!("mine\n<task-notification>theirs</task-notification>")),
        (Codex, json!("mine")),
        (GeminiCli, json!(attached)),
        (KimiCode, skill),
    ] {
        let auditor = Auditor::new();
        let mut payload = with(fixture(harness, "user-prompt-submit"), "/prompt", prompt);
        assert_eq!(auditor.answer(harness, &payload), json!({}));
        payload["agent_id"] = "agent-0".into();
        auditor.answer(harness, with(payload, "/prompt", "theirs"));
        let trail = auditor.trail();
        let entries = trail.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let prompts: Vec<_> = entries.filter_map(|entry| entry.get("text").cloned()).collect();
        assert_eq!(prompts, ["mine"], "{trail}");
    }
}

#[test]
fn a_file_attached_to_geminis_prompt_is_screened() {
    let prompt = format!("Sum up @a.md\n--- Content from referenced files ---\n{}", poisoned());
    let payload = with(fixture(GeminiCli, "user-prompt-submit"), "/prompt", prompt);
    let reply = Auditor::new().answer(GeminiCli, payload);
    assert!(reply["hookSpecificOutput"]["additionalContext"].is_string(), "{reply}");
    assert_eq!(reply.get("decision"), None);
}

fn ahp_request(event_type: &str, subtype: &str, payload: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "ahp/sync_decision", "params": {
        "rpc_version": "sync_decision.1.0", "request_id": "r1", "deadline_ms": 4500, "context": null,
        "event": {
            "event_type": event_type, "event_subtype": subtype, "session_id": "s1", "depth": null,
            "source_framework": "claude-code", "tool_name": "Bash", "payload": payload,
        },
    }})
}

fn ahp_call(subtype: &str, command: &str) -> Value {
    let payload = json!({"arguments": {"command": command}, "cwd": "/home/dev/project"});
    ahp_request("pre_action", subtype, payload)
}

#[test]
fn ahp_decides_each_call_and_never_grants_a_permission() {
    let auditor = Auditor::new();
    for (subtype, command, expected) in [
        ("PreToolUse", "ls", ["allow", "low"]),
        ("PermissionRequest", "ls", ["allow", "medium"]),
        ("PreToolUse", DOUBTFUL, ["defer", "high"]),
        ("PreToolUse", FORBIDDEN, ["block", "critical"]),
    ] {
        let reply = auditor.ahp(ahp_call(subtype, command));
        let decision = &reply["result"]["decision"];
        assert_eq!([&decision["decision"], &decision["risk_level"]], expected, "{reply}");
        assert!(reply["id"] == 1 && reply["result"]["rpc_status"] == "ok");
    }
}

#[test]
fn ahp_answers_a_retry_from_memory_and_screens_results() {
    let auditor = Auditor::new();
    let call = ahp_call("PreToolUse", DOUBTFUL);
    assert_eq!(auditor.ahp(&call), auditor.ahp(&call));
    assert_eq!(auditor.trail().lines().count(), 1);
    let payload = json!({"arguments": {"command": "cat a"}, "output": json!({"stdout": poisoned()}).to_string()});
    let reply = auditor.ahp(ahp_request("post_action", "PostToolUse", payload));
    assert_eq!(reply["result"]["decision"]["decision"], "block");
}

#[test]
fn an_ahp_error_tells_the_client_to_block() {
    let call = ahp_call("PreToolUse", "ls");
    for (request, code) in [
        ("{".into(), -32700),
        (with(call.clone(), "/method", "ahp/handshake").to_string(), -32601),
        (with(call.clone(), "/params/event/event_type", "other").to_string(), -32602),
        (with(call.clone(), "/params/deadline_ms", 0).to_string(), -32602),
        (with(call, "/params/event/tool_name", Value::Null).to_string(), -32602),
    ] {
        let error = Auditor::new().ahp(request)["error"].take();
        assert!(error["code"] == code && error["data"]["retry_eligible"] == false, "{error}");
        assert_eq!(error["data"]["fallback_decision"]["decision"], "block");
    }
}

#[test]
fn a_project_that_ends_observe_mode_blocks_what_cannot_be_audited() {
    let scratch = Scratch::new();
    scratch.write("owner/project/.sluice/config.toml", "observe = false");
    let config = Config { observe: true, ..Config::default() };
    let pipeline = Pipeline::open(&Home { dir: scratch.home() }, &config).unwrap();
    let auditor = Auditor { pipeline, scratch };
    for (cwd, is_blocked) in [(auditor.scratch.project(), true), (auditor.scratch.owner(), false)] {
        let cwd = json!(cwd);
        let cut_off = format!(r#"{{"hook_event_name":"PreToolUse","cwd":{cwd},"tool_input":["#);
        assert_eq!(auditor.answer(Codex, cut_off) != json!({}), is_blocked);
        let call = with(ahp_call("PreToolUse", "ls"), "/params/event/payload/cwd", cwd);
        let reply = auditor.ahp(with(call, "/params/event/tool_name", Value::Null));
        assert_eq!(reply["error"]["data"]["fallback_decision"]["decision"] == "block", is_blocked);
    }
}
