//! Whatever goes wrong with the service, the flow is held.

use std::time::Duration;

use serde_json::json;
use sluice::budget::Budget;
use sluice::config::Api;
use sluice::flow::Content;
use sluice::verdict::Decision;

use super::rig::{KEY, Rig, assert_held};
use super::service::{
    APIS, Service, Step, answer, calls, completion, decides, failure, http, response, said, says,
    stops,
};

#[test]
fn a_reply_that_is_no_whole_answer_holds_the_flow() {
    for api in APIS {
        let allow = answer("allow", "high").to_string();
        let decide = |arguments| calls(api, &[("decide", arguments)]);
        let broken_off = "HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{\"choices\"";
        for (script, cause) in [
            (vec![stops(api, &allow, ["length", "max_tokens"])], "cut off"),
            (vec![stops(api, &allow, ["length", "model_context_window_exceeded"])], "cut off"),
            (vec![stops(api, &allow, ["content_filter", "refusal"])], "declined"),
            (vec![stops(api, &allow, ["error", "schema_enforcement_failed"])], "not what its API"),
            (vec![Step::Send(broken_off.into())], "cut off"),
            (vec![Step::Send(String::new())], "cannot be reached"),
            (vec![http(200, "", "<html>")], "not what its API"),
            (vec![http(200, "", json!({ "choices": [], "content": 7 }))], "not what its API"),
            (vec![http(200, "", "[".repeat(5 << 20))], "not what its API"),
            (vec![decide(answer("perhaps", "high"))], "no decision"),
            (vec![decide(json!({ "decision": "allow" }))], "no decision"),
            (vec![decide(json!(["allow", "high", "fine"]))], "no decision"),
            (vec![says(api, "allow"), says(api, format!("It says {allow}"))], "no decision"),
        ] {
            let (requests, rig) = (script.len(), Rig::new(api, script));
            assert_held(&rig.review(), cause);
            assert_eq!(rig.service.received().len(), requests, "{cause}");
        }
    }
    let message = json!({ "role": "assistant", "content": null, "refusal": "I cannot help." });
    let refusal = completion(json!({ "message": message, "finish_reason": "stop" }));
    assert_held(&Rig::new(Api::OpenAi, [refusal]).review(), "declined");
    let refusal = response(json!([said(json!({ "type": "refusal", "refusal": "No." }))]), "stop");
    assert_held(&Rig::new(Api::Responses, [refusal]).review(), "declined");
}

#[test]
fn a_lasting_error_is_not_retried_and_never_shows_the_key() {
    let (elsewhere, quoting) = (Service::start([]), format!("bad key {KEY}\u{1b}[2J"));
    let limited = |error| http(429, "", json!({ "error": error }));
    for api in APIS {
        for (step, cause) in [
            (failure(401, "authentication_error", &quoting), "refused the key"),
            (failure(400, "invalid_request_error", &quoting), "400: bad key [REDACTED]\\u{1b}"),
            (failure(404, "not_found_error", "no such model"), "no such model"),
            (failure(413, "request_too_large", ""), "too long"),
            (failure(400, "invalid_request_error", "prompt is too long: 9 > 8"), "too long"),
            (failure(429, "insufficient_quota", "check your plan"), "check your plan"),
            (limited(json!({ "code": "organization_usage_limit_exceeded" })), "429"),
            (
                limited(json!({ "details": { "error_code": "enforced_spend_limit_reached" } })),
                "429",
            ),
            (http(500, "x-should-retry: false\r\n", ""), "500"),
            (http(307, &format!("location: {}\r\n", elsewhere.url), ""), "not followed"),
        ] {
            let rig = Rig::new(api, [step, decides(api, "allow")]);
            let verdict = rig.review();
            assert_held(&verdict, cause);
            assert!(!verdict.reason.contains(KEY));
        }
    }
    assert!(elsewhere.received().is_empty());
}

#[test]
fn a_passing_error_is_retried_twice() {
    for api in APIS {
        let soon = |status| http(status, "retry-after-ms: 1\r\n", "");
        let overloaded = failure(529, "overloaded_error", "Overloaded");
        let rig = Rig::new(api, [overloaded, soon(429), decides(api, "allow")]);
        assert_eq!(rig.review().decision, Decision::Allow);
        rig.service.then([soon(500), soon(503), soon(429), decides(api, "allow")]);
        assert_held(&rig.review(), "rate-limited");
    }
}

#[test]
fn a_long_retry_after_is_kept_by_later_reviews_too() {
    for api in APIS {
        let rig = Rig::new(api, [http(429, "retry-after: 900\r\n", ""), decides(api, "allow")]);
        assert_held(&rig.review(), "rate-limited");
        assert_held(&rig.review(), "rate-limited");
        assert_eq!(rig.service.received().len(), 1);
    }
}

#[test]
fn an_outage_does_not_use_up_the_days_calls() {
    let api = Api::OpenAi;
    let down = failure(404, "not_found_error", "no such model");
    let script = [down.clone(), down, stops(api, "", ["length"; 2]), decides(api, "allow")];
    let rig = Rig::with_settings(api, "[arbiter_daily]\ncalls = 1", script);
    for cause in ["no such model", "no such model", "cut off", "arbiter_daily.calls"] {
        assert_held(&rig.review(), cause);
    }
}

#[test]
fn a_review_with_no_time_to_start_costs_the_day_nothing() {
    let api = Api::OpenAi;
    let rig = Rig::with_settings(api, "[arbiter_daily]\ncalls = 1", [decides(api, "allow")]);
    let manifest = rig.scratch.write(
        "sluice/prompts/reviews/call.yaml",
        "version: 1\ntriggers: {subject: call}\nrubric: Be brief.\ntools: []\n\
         limits: {calls: 1, tool_calls: 0, tokens: 9000, seconds: 0}",
    );
    assert_held(&rig.review(), "in time");
    std::fs::remove_file(manifest).unwrap();
    assert_eq!(rig.review().decision, Decision::Allow);
}

#[test]
fn silence_holds_the_flow_when_the_callers_time_is_up() {
    let rig = Rig::new(Api::Anthropic, [Step::Hang]);
    let flow = rig.flow(Content::shell("make tidy"));
    assert_held(&rig.pipeline.audit(&flow, &Budget::within(Duration::from_secs(1))), "in time");
}

#[test]
fn nothing_is_sent_without_the_key_or_without_the_trail() {
    let rig = Rig::new(Api::OpenAi, [decides(Api::OpenAi, "allow")]);
    std::fs::create_dir(rig.scratch.path("sluice/trail.jsonl")).unwrap();
    assert_held(&rig.review(), "nothing was sent");
    rig.scratch.write("sluice/key", "export KEY=two words");
    assert_held(&rig.review(), "the key alone");
    std::fs::remove_file(rig.scratch.path("sluice/key")).unwrap();
    assert_held(&rig.review(), "cannot read `key_file`");
    assert!(rig.service.received().is_empty());
}

#[test]
fn a_call_too_long_to_send_whole_is_held_unsent() {
    let rig = Rig::new(Api::OpenAi, [decides(Api::OpenAi, "allow")]);
    let padded = format!("echo {}", "padding ".repeat(10_000));
    assert_held(&rig.audit(Content::shell(&padded)), "too long to send whole");
    assert!(rig.service.received().is_empty());
}
