//! One server lends its model to another machine.

use std::fs;

use reqwest::Method;
use serde_json::json;

use super::{Server, reply, shell};
use crate::support::{Scratch, eventually};

fn team_token(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.home().join("team-token")).unwrap()
}

#[test]
fn the_teams_token_opens_the_model_and_nothing_else() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch);
    let status = |method, path: &str, token: &str| {
        let request = server.anonymous(method, path).bearer_auth(token);
        reply(request.json(&json!({ "records": [] }))).0
    };
    let token = team_token(&scratch);
    assert_eq!(status(Method::POST, "/v1/assess", &token), 424, "this server has no model");
    assert_eq!(status(Method::POST, "/v1/assess", "another"), 401);
    for path in ["/v1/audit", "/v1/approve", "/v1/stop", "/v1/tickets", "/v1/hooks/codex"] {
        assert_eq!(status(Method::POST, path, &token), 401, "{path}");
    }
    assert_eq!(status(Method::GET, "/v1/trail", &token), 401);
}

#[test]
fn a_machine_with_no_model_gets_the_scores_of_the_shared_one() {
    let (lender, borrower) = (Scratch::new(), Scratch::new());
    let mut serve = lender.command(&["serve", "--model", "smollm2-135m", "--port", "0"]);
    serve.env("HF_HOME", hf_hub::Cache::from_env().path().parent().unwrap());
    let server = Server::of(&lender, &mut serve);
    eventually("the model is ready", || reply(server.get("/healthz")).0 == 200);
    borrower.write("sluice/key", team_token(&lender));
    let settings =
        format!("[shared_model]\napi = 'sluice'\nurl = '{}'\nkey_file = 'key'", server.url);
    borrower.write("sluice/config.toml", settings);
    let mut request = shell("make tidy");
    request["force_model"] = true.into();
    let theirs = borrower.run_with(&["check", "--json", "-"], request.to_string()).json();
    assert!(theirs["tier"] == "auditor" && theirs["degraded"].is_null(), "{theirs}");
    assert_eq!(lender.run(&["log", "--json"]).ok().stdout, "", "the lender keeps no record");
    assert_eq!(reply(server.post("/v1/audit", &request)).1["risk"], theirs["risk"]);
}
