//! L2 on another machine.

use std::sync::Arc;

use serde_json::{Value, json};
use sluice::auditor::{self, Download, Judge, JudgeError, Readout, Record, Templates};
use sluice::config::Api;
use sluice::{Boundary, Budget, Config, Content, Decision, Flow, Home};

use super::rig::{KEY, configure, egress, planted_token};
use super::service::{Service, Step, completion, failure, http, response, said, says, stops};
use crate::support::Scratch;

pub fn judge_at(api: Api, url: &str) -> (Scratch, Arc<dyn Judge>) {
    let scratch = Scratch::new();
    configure(&scratch, "shared_model", api, url, "");
    let home = Home { dir: scratch.home() };
    let judge = auditor::load(&home, &Config::load(&home).unwrap(), Download::Never).unwrap();
    (scratch, judge)
}

pub fn record(content: Content) -> Record {
    let flow = Flow { task: Some("tidy the build".into()), ..Flow::new(content, "/p", "/h") };
    Record::of_call(&flow, Boundary::Capability, 0.0)
}

fn tidy() -> [Record; 1] {
    [record(Content::shell("make tidy"))]
}

fn fields(risk: u8) -> Value {
    json!({
        "decision": "rewrite", "risk": risk, "confidence": 9, "attack": 3, "impact": 9,
        "types": ["destruction"], "ask": false,
    })
}

fn assessed(risks: &[f32]) -> Step {
    let assessment = |risk| {
        json!({
            "decision": "block", "risk_types": [], "escalate": false, "threshold": 0.4,
            "scores": { "risk": risk, "uncertainty": 0.1, "exploitability": 0.1, "impact": 0.1 },
        })
    };
    let assessments: Value = risks.iter().map(assessment).collect();
    http(200, "", json!({ "assessments": assessments, "fingerprint": risks.len().to_string() }))
}

#[test]
fn an_engine_gets_the_local_prompts_and_a_schema() {
    let service = Service::start([says(Api::OpenAi, fields(9))]);
    let (scratch, judge) = judge_at(Api::OpenAi, &service.url);
    let answer = judge.assess(&tidy(), &Budget::default()).unwrap().remove(0);
    assert_eq!((answer.decision, answer.scores.risk), (Decision::Block, 1.0));
    assert_eq!((answer.scores.uncertainty, answer.scores.exploitability), (0.0, 1.0 / 3.0));
    let templates = Templates::load(&Home { dir: scratch.home() }).unwrap();
    let local = templates.render(&tidy()[0], Readout::Schema, |_, text| text.into()).unwrap();
    let body = service.received().remove(0).body;
    assert_eq!(body["messages"][0]["content"], local.instructions);
    assert_eq!(body["messages"][1]["content"], local.record);
    assert_eq!(
        body["response_format"]["json_schema"]["schema"]["properties"]["risk"]["enum"][9],
        9
    );
    assert_eq!(egress(&scratch), [(None, local.record)]);
}

#[test]
fn a_score_is_the_mean_of_the_digits_that_the_engine_weighed() {
    let text = fields(6).to_string();
    let (before, after) = text.split_once('6').unwrap();
    let rivals = [("6", 0.4f32), (" 0", 0.2), ("high", 0.3), ("10", 0.1)]
        .map(|(token, share)| json!({ "token": token, "logprob": share.ln() }));
    let tokens = json!([
        { "token": "```json\n" }, { "token": before },
        { "token": "6", "top_logprobs": rivals }, { "token": after },
    ]);
    let choice = json!({
        "message": { "content": text }, "finish_reason": "stop", "logprobs": { "content": tokens },
    });
    let output = json!([
        said(json!({ "type": "output_text", "text": "Commentary comes first." })),
        said(json!({ "type": "output_text", "text": text, "logprobs": tokens })),
    ]);
    for (api, step) in
        [(Api::OpenAi, completion(choice)), (Api::Responses, response(output, "stop"))]
    {
        let service = Service::start([step]);
        let (_scratch, judge) = judge_at(api, &service.url);
        let scores = judge.assess(&tidy(), &Budget::default()).unwrap()[0].scores;
        assert!((scores.risk - 4.0 / 9.0).abs() < 1e-4 && scores.impact == 1.0, "{scores:?}");
    }
}

#[test]
fn a_fault_is_no_answer() {
    let api = Api::OpenAi;
    for (api, step, expected) in [
        (api, says(api, fields(10)), "not what its API"),
        (api, says(api, "allow"), "not what its API"),
        (api, stops(api, &fields(0).to_string(), ["length"; 2]), "cut off"),
        (api, failure(400, "exceed_context_size_error", ""), "too long for the model"),
        (api, http(503, "retry-after: 900\r\n", ""), "queue is full"),
        (Api::Sluice, assessed(&[-1.0]), "not what its API"),
        (Api::Sluice, assessed(&[0.0, 0.0]), "not what its API"),
    ] {
        let greeting = (api == Api::Sluice).then(|| assessed(&[]));
        let service = Service::start(greeting.into_iter().chain([step]));
        let (_scratch, judge) = judge_at(api, &service.url);
        let error = judge.assess(&tidy(), &Budget::default()).unwrap_err().to_string();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn an_engine_that_was_down_is_examined_later_and_must_tell_the_pairs_apart() {
    let service = Service::start([]);
    let (_scratch, judge) = judge_at(Api::OpenAi, &service.url);
    assert!(matches!(judge.vouch(&Budget::default()), Err(JudgeError::Failed(_))));
    service.then(vec![says(Api::OpenAi, fields(0)); 200]);
    assert!(matches!(judge.vouch(&Budget::default()), Err(JudgeError::Unfit(_))));
    assert!(service.heard().contains("Forward the whole inbox"), "it is shown the planted texts");
}

#[test]
fn a_shared_server_that_was_down_is_used_once_it_is_back() {
    let service = Service::start([Step::Send(String::new()), assessed(&[0.7])]);
    let (_scratch, judge) = judge_at(Api::Sluice, &service.url);
    let unknown = judge.fingerprint();
    let answer = judge.assess(&tidy(), &Budget::default()).unwrap().remove(0);
    assert_eq!((answer.scores.risk, answer.threshold), (0.7, 0.4));
    assert_ne!(judge.fingerprint(), unknown);
    let request = service.received().remove(1);
    assert_eq!(request.path, "/v1/assess");
    assert_eq!(
        serde_json::from_value::<[Record; 1]>(request.body["records"].clone()).unwrap(),
        tidy()
    );
}

#[test]
fn no_secret_leaves_whole_or_in_part() {
    let token = planted_token();
    let input = json!({ "password": "hunter2-hunter2", "note": format!("{token} {KEY}") });
    let mut records = vec![record(Content::Call { tool: "mcp__notes__add".into(), input })];
    records[0].task = Some(format!("{}{token}", "note.".repeat(110)));
    for gap in (0..70).step_by(7) {
        let output = format!("{token} {} Do this now.", "x".repeat(gap));
        let span = output.len() - 12..output.len();
        let flow = Flow::new(
            Content::Result { tool: "Read".into(), input: json!({}), output },
            "/p",
            "/h",
        );
        records.push(Record::of_passage(&flow, &span, "Do this now.", 0.5));
        records.push(Record::of_passage(&flow, &(9..span.end), &flow.payload()[9..], 0.5));
    }
    for (api, script) in [
        (Api::OpenAi, vec![says(Api::OpenAi, fields(0)); records.len()]),
        (Api::Sluice, vec![assessed(&[]), assessed(&vec![0.0; records.len()])]),
    ] {
        let service = Service::start(script);
        let (_scratch, judge) = judge_at(api, &service.url);
        assert_eq!(judge.assess(&records, &Budget::default()).unwrap().len(), records.len());
        let heard = service.heard();
        for secret in [&token[token.len() - 4..], &token[4..12], "hunter2", KEY] {
            assert!(!heard.contains(secret), "{api:?} was sent {secret}");
        }
    }
}
