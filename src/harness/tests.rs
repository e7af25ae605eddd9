//! The replies that rules alone seldom give, as the real CLIs accept them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Harness::{self, ClaudeCode, Codex, GeminiCli, KimiCode};
use super::adapter::{Ruling, Stage};
use super::payload::Payload;
use super::{contained, refuse};

fn reply(harness: Harness, stage: Stage, ruling: Ruling) -> Value {
    let payload = Payload { tool_response: "text".into(), ..Payload::default() };
    harness.adapter().reply(stage, ruling, &payload)
}

#[test]
fn a_rewritten_call_has_each_harnesss_shape() {
    let input = json!({"command": "ls"});
    let event = "PreToolUse";
    for (harness, expected) in [
        (
            ClaudeCode,
            json!({"hookEventName": event, "updatedInput": input, "additionalContext": "why"}),
        ),
        (
            Codex,
            json!({
                "hookEventName": event, "permissionDecision": "allow", "updatedInput": input,
                "additionalContext": "why",
            }),
        ),
        (GeminiCli, json!({"hookEventName": "BeforeTool", "tool_input": input})),
        (KimiCode, json!({"hookEventName": event, "updatedInput": input})),
    ] {
        let ruling = Ruling::Replace { content: input.clone(), note: "why".into() };
        assert_eq!(reply(harness, Stage::Call, ruling), json!({ "hookSpecificOutput": expected }));
    }
}

#[test]
fn a_warning_reaches_the_agent_on_each_harness() {
    let warn = |harness| reply(harness, Stage::Result, Ruling::Warn("careful".into()));
    for (harness, event) in
        [(ClaudeCode, "PostToolUse"), (Codex, "PostToolUse"), (GeminiCli, "AfterTool")]
    {
        let specific = json!({"hookEventName": event, "additionalContext": "careful"});
        assert_eq!(
            warn(harness),
            json!({"hookSpecificOutput": specific, "systemMessage": "careful"})
        );
    }
    assert_eq!(warn(KimiCode)["hookSpecificOutput"]["updatedToolOutput"], "text\n[careful]");
}

#[test]
fn a_withheld_result_leaves_claude_no_path_to_the_original() {
    let response =
        json!({"stdout": "a", "stderr": "b", "isImage": false, "persistedOutputPath": "/a"});
    let payload = Payload { tool_response: response, ..Payload::default() };
    let reply = ClaudeCode.adapter().reply(Stage::Result, Ruling::Deny("no".into()), &payload);
    let expected = json!({"stdout": "no", "stderr": "", "isImage": false});
    assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"], expected);
}

#[test]
fn a_panic_becomes_an_error() {
    assert!(contained::<()>(|| panic!("in a test")).is_err());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_broken_call_is_refused(
        rest in r#"(\\u[dD][89a-f][0-9]{0,2}|\\|"|[{}\[\]:,]|é|"hook_event_name"|"Stop"){0,40}"#,
    ) {
        let payload = format!(r#"{{"hook_event_name":"PreToolUse",{rest}"#);
        for harness in Harness::ALL {
            prop_assert!(refuse(harness, payload.as_bytes(), "broken").contains("\"deny\""));
        }
    }
}
