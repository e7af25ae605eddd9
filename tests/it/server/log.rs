use super::*;

fn payloads(scratch: &Scratch, filter: &[&str]) -> Vec<Value> {
    let ran = scratch.run(&[&["log", "--json"], filter].concat()).ok();
    ran.stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["payload"].take())
        .collect()
}

#[test]
fn the_log_filters_explains_and_verifies() {
    let scratch = Scratch::new();
    assert!(payloads(&scratch, &[]).is_empty());
    let server = Server::start(&scratch);
    let [_, held, blocked] =
        ["echo \"é\"", DOUBTFUL, FORBIDDEN].map(|command| server.audit(command));
    assert_eq!(payloads(&scratch, &["-n", "1"]), [FORBIDDEN]);
    assert_eq!(payloads(&scratch, &["--decision", "hold"]), [DOUBTFUL]);
    assert_eq!(
        payloads(&scratch, &["--decision", "block", "--since", "1d"]),
        [DOUBTFUL, FORBIDDEN]
    );
    assert_eq!(payloads(&scratch, &["--grep", "\"é\""]), ["echo \"é\""]);
    assert_eq!(
        payloads(&scratch, &["--rule", blocked["evidence"][0]["rule"].as_str().unwrap()]),
        [FORBIDDEN]
    );
    assert!(payloads(&scratch, &["--since", "2999-01-01"]).is_empty());

    let id = held["id"].as_str().unwrap();
    assert!(scratch.run(&["log", id]).ok().stdout.contains(&format!("sluice approve {id}")));
    assert_eq!(scratch.run(&["log", "no-such-id"]).code, Some(1));

    scratch.run(&["log", "--verify"]).ok();
    let trail = fs::read_to_string(scratch.home().join("trail.jsonl")).unwrap();
    scratch.write("sluice/trail.jsonl", trail.replace("--force", "--quiet"));
    let broken = scratch.run(&["log", "--verify"]);
    assert!(broken.code == Some(1) && broken.stdout.contains("line 2"), "{broken:?}");
}

#[test]
fn a_follower_sees_neither_secrets_nor_escapes() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch);
    server.audit("ls");
    let mut follower = start(&mut scratch.command(&["log", "--follow"]), "");
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let listed = lines.next();
    server.audit("PGPASSWORD=swordfish echo \x1b]0;title\x07");
    let followed = lines.next();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert!(listed.unwrap().unwrap().ends_with("shell: ls"));
    assert!(
        followed.unwrap().unwrap().ends_with(r"PGPASSWORD=[REDACTED] echo \u{1b}]0;title\u{7}")
    );
}

#[test]
fn the_summary_says_what_observe_mode_would_have_stopped() {
    let scratch = Scratch::new();
    scratch.write("sluice/config.toml", "observe = true");
    let server = Server::start(&scratch);
    for command in ["ls", DOUBTFUL, FORBIDDEN] {
        assert_eq!(server.audit(command)["decision"], "allow");
    }
    let summary = scratch.run(&["log", "--summary", "--json"]).ok().json();
    assert_eq!(summary["outcomes"], json!({"allow": 1}));
    assert_eq!(summary["would_have_stopped"], json!({"hold": 1, "block": 1}));
}

#[test]
fn config_shows_each_value_and_its_origin() {
    let scratch = Scratch::new();
    let own = scratch.write("sluice/config.toml", "observe = true\nport = 1234");
    let project = scratch.write("owner/project/.sluice/config.toml", "observe = false\nport = 1");
    let settings = scratch.run(&["config", "--json"]).ok().json();
    for expected in [
        json!({"key": "port", "value": 1234, "origin": own}),
        json!({"key": "observe", "value": false, "origin": project.canonicalize().unwrap()}),
        json!({"key": "trusted_hosts", "value": [], "origin": "default"}),
    ] {
        assert!(settings.as_array().unwrap().contains(&expected), "{settings}");
    }
    scratch.write("sluice/config.toml", "prot = 1");
    assert!(scratch.run(&["config"]).stderr.contains("did you mean `port`?"));
}

#[test]
fn json_has_every_character_of_a_payload() {
    let scratch = Scratch::new();
    let command = "echo a\u{7f}b";
    Server::start(&scratch).audit(command);
    assert_eq!(payloads(&scratch, &[]), [command]);
}

#[test]
fn an_audit_knows_what_a_hook_recorded_without_the_server() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch);
    let call = json!({"tool": "Bash", "input": {"command": "ls"}, "session": "s"});
    assert_eq!(reply(server.post("/v1/audit", &call)).0, 200);
    // With no token, the hook cannot reach the server.
    fs::remove_file(scratch.home().join("token")).unwrap();
    let prompt =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Tidy"});
    scratch.run_with(&["hook", "codex"], prompt.to_string()).ok();
    assert_eq!(reply(server.post("/v1/audit", &call)).0, 200);
    assert_eq!(scratch.run(&["log", "--json", "-n", "1"]).json()["task"], "Tidy");
}
