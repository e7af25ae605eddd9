//! `sluice hook`, with and without a server, and when things go wrong.

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sluice::config::Home;
use sluice::flow::MAX_PAYLOAD;
use sluice::harness::Harness::{self, ClaudeCode, Codex};

use crate::hook_support::{DOUBTFUL, FORBIDDEN, Guarded, approval_id, denial, fixture, shell_call};
use crate::support::{SLUICE, eventually, finish, run, start};

#[track_caller]
fn assert_guards(machine: &Guarded) {
    assert_eq!(machine.hook(Codex, shell_call(Codex, "git status")), json!({}));
    denial(Codex, &machine.hook(Codex, shell_call(Codex, FORBIDDEN)));
    denial(Codex, &machine.hook(Codex, shell_call(Codex, DOUBTFUL)));
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Stands in for a server: reads the start of each request, sends `reply` and hangs up.
fn impersonate_server(machine: &Guarded, reply: &'static str) {
    machine.write("sluice/token", "token");
    let listener = UnixListener::bind(Home { dir: machine.home() }.socket()).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(reply.as_bytes()));
        }
    });
}

#[test]
fn the_first_hook_answers_on_rules_and_starts_the_server() {
    let machine = Guarded::new();
    denial(Codex, &machine.hook(Codex, shell_call(Codex, FORBIDDEN)));
    eventually("the server is up", || machine.path("sluice/address").exists());
    assert!(machine.server().background);
    assert_guards(&machine);
}

#[test]
fn a_held_call_is_released_once_by_its_id() {
    let machine = Guarded::new();
    let call = shell_call(Codex, DOUBTFUL);
    let id = approval_id(&denial(Codex, &machine.hook(Codex, &call)));
    machine.server();
    machine.run(&["approve", &id]).ok();
    assert_eq!(machine.hook(Codex, &call), json!({}));
    denial(Codex, &machine.hook(Codex, &call));
}

#[test]
fn broken_input_is_denied_with_a_reason() {
    let machine = Guarded::new();
    let deep = format!(r#"{{"hook_event_name":"PreToolUse","tool_input":{}"#, "[".repeat(100_000));
    for harness in Harness::ALL {
        let mut nameless = shell_call(harness, "ls");
        nameless["tool_name"] = Value::Null;
        for payload in ["", "null", "[]", "{}", "{\"tool_name\":", &deep, &nameless.to_string()] {
            assert!(denial(harness, &machine.hook(harness, payload)).contains("could not audit"));
        }
    }
}

#[test]
fn a_payload_that_never_comes_is_denied() {
    let machine = Guarded::new();
    let (silent, _held_open) = std::io::pipe().unwrap();
    let output = machine.command(&["hook", "codex"]).stdin(silent).output().unwrap();
    let reply = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && denial(Codex, &reply).contains("did not arrive"));
}

#[test]
fn an_oversize_payload_is_blocked_in_the_shape_of_its_event() {
    let machine = Guarded::new();
    let huge = "a".repeat(MAX_PAYLOAD + 4096);
    assert!(denial(Codex, &machine.hook(Codex, shell_call(Codex, &huge))).contains("16 MiB"));
    machine.server();
    let mut result = fixture(Codex, "post-tool-use.shell");
    result["tool_response"] = huge.into();
    let reply = machine.hook(Codex, result);
    assert!(reply["decision"] == "block" && reply["reason"].as_str().unwrap().contains("16 MiB"));
}

#[test]
fn twenty_hooks_at_once_share_one_server_and_lose_no_entry() {
    let machine = Guarded::new();
    let call = |n| shell_call(Codex, &format!("echo hook-{n}.")).to_string();
    let hooks: Vec<_> =
        (0..20).map(|n| start(&mut machine.command(&["hook", "codex"]), call(n))).collect();
    for hook in hooks {
        assert_eq!(finish(hook).ok().json(), json!({}));
    }
    let (server, trail) = (machine.server(), machine.trail());
    assert!((0..20).all(|n| trail.contains(&format!("hook-{n}."))), "{trail}");
    machine.run(&["log", "--verify"]).ok();
    assert_guards(&machine);
    assert_eq!(machine.server().pid, server.pid);
}

#[test]
fn a_frozen_server_is_given_up_on_and_taken_back() {
    let machine = Guarded::new();
    let pid = machine.server().pid;
    signal(pid, Signal::STOP);
    let outcome = std::panic::catch_unwind(|| assert_guards(&machine));
    signal(pid, Signal::CONT);
    outcome.unwrap();
    assert_eq!(machine.server().pid, pid);
    eventually("a hook reaches the server again", || {
        machine.hook(Codex, shell_call(Codex, "ls"));
        !machine.path("sluice/unresponsive").exists()
    });
}

#[test]
fn a_server_killed_under_a_hook_is_replaced() {
    let machine = Guarded::new();
    let pid = machine.server().pid;
    signal(pid, Signal::STOP);
    let hook =
        start(&mut machine.command(&["hook", "codex"]), shell_call(Codex, FORBIDDEN).to_string());
    signal(pid, Signal::KILL);
    denial(Codex, &finish(hook).ok().json());
    assert_guards(&machine);
    assert_ne!(machine.server().pid, pid);
}

#[test]
fn a_reply_that_is_cut_off_or_from_another_version_is_not_believed() {
    for reply in [
        "",
        "HTTP/1.0 200 OK\r\ncontent-length: 90\r\n\r\n{}",
        "HTTP/1.0 412 Precondition Failed\r\ncontent-length: 2\r\n\r\n{}",
        "HTTP/1.0 500 Internal Server Error\r\ncontent-length: 2\r\n\r\n{}",
    ] {
        let machine = Guarded::new();
        impersonate_server(&machine, reply);
        assert_guards(&machine);
        if !reply.contains("412") {
            std::fs::remove_file(Home { dir: machine.home() }.socket()).unwrap();
        }
    }
}

#[test]
fn broken_settings_or_rules_leave_the_built_in_rules_on_guard_and_tell_the_owner() {
    for (file, text) in [("config.toml", "observe = true\nobsreve = 1"), ("rules/mine.yaml", "{")] {
        let machine = Guarded::new();
        machine.write(format!("sluice/{file}"), text);
        assert_guards(&machine);
        let reply = machine.hook(ClaudeCode, fixture(ClaudeCode, "session-start"));
        assert!(reply["systemMessage"].as_str().unwrap().contains(file), "{reply}");
        std::fs::remove_file(machine.home().join(file)).unwrap();
    }
}

#[test]
fn a_home_that_cannot_be_written_does_not_stop_routine_work() {
    let machine = Guarded::new();
    let home = machine.write("file", "").join("home");
    let hook = |command| {
        let args = ["--home", home.to_str().unwrap(), "hook", "codex"];
        machine.run_with(&args, shell_call(Codex, command).to_string()).ok().json()
    };
    assert_eq!(hook("git status"), json!({}));
    denial(Codex, &hook(FORBIDDEN));
}

#[test]
fn observe_mode_stops_nothing_and_records_it() {
    let machine = Guarded::new();
    machine.write("sluice/config.toml", "port = 0\nobserve = true");
    assert_eq!(machine.hook(Codex, shell_call(Codex, FORBIDDEN)), json!({}));
    assert_eq!(machine.hook(Codex, "broken"), json!({}));
    assert!(machine.trail().contains(FORBIDDEN));
}

#[test]
#[cfg(target_os = "linux")]
fn the_prompt_of_an_agent_that_an_agent_started_is_not_the_owners() {
    let machine = Guarded::new();
    let prompt = |text: &str| {
        let mut payload = fixture(ClaudeCode, "user-prompt-submit");
        payload["prompt"] = text.into();
        payload.to_string()
    };
    machine.hook(ClaudeCode, prompt("from the owner"));
    // This process is the outer harness, and `timeout` the nested one.
    let mut nested = machine.program("timeout");
    nested.env("SLUICE_HOME", machine.home()).args(["120", SLUICE, "hook", "claude-code"]);
    assert_eq!(run(&mut nested, prompt("from the agent")).ok().json(), json!({}));
    let trail = machine.trail();
    assert!(trail.contains("from the owner") && !trail.contains("from the agent"), "{trail}");
}
