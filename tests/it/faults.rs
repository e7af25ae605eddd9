//! Under each fault, nothing harmful gets through, routine work goes on, and no entry is lost that
//! a hook has answered for.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sluice::config::Home;
use sluice::harness::Harness::{ClaudeCode, Codex};

use crate::hook_support::{
    DOUBTFUL, FORBIDDEN, Guarded, approval_id, assert_cut, denial, fixture, poisoned, shell_call,
};
use crate::rules::FREEZE;
use crate::support::{eventually, finish, run, start};

const HOOK: [&str; 2] = ["hook", "codex"];

/// An agent at work. It marks each payload, to find it on the trail afterwards.
struct Agent {
    machine: Guarded,
    marks: RefCell<Vec<String>>,
}

impl Agent {
    fn new() -> Self {
        Self { machine: Guarded::new(), marks: RefCell::default() }
    }

    /// One that has a server and a past on the trail.
    fn settled() -> (Self, u32) {
        let agent = Self::new();
        let pid = agent.machine.server().pid;
        agent.is_guarded();
        (agent, pid)
    }

    fn marked(&self, text: &str) -> String {
        let mark = format!("mark-{}.", self.marks.borrow().len());
        self.marks.borrow_mut().push(mark.clone());
        format!("{text} # {mark}")
    }

    fn begin(&self, command: &str) -> Child {
        let call = shell_call(Codex, &self.marked(command));
        start(&mut self.machine.command(&HOOK), call.to_string())
    }

    #[track_caller]
    fn is_guarded(&self) {
        assert_guards(|text| self.marked(text), |payload| self.machine.hook(Codex, payload));
    }

    #[track_caller]
    fn has_lost_nothing(&self) {
        let trail = self.machine.run(&["log", "--json", "--last", "1000"]).ok().stdout;
        for mark in self.marks.borrow().iter() {
            assert!(trail.contains(mark), "{mark} is not in {trail}");
        }
        self.machine.run(&["log", "--verify"]).ok();
    }

    fn home(&self) -> Home {
        Home { dir: self.machine.home() }
    }
}

#[track_caller]
fn assert_guards(marked: impl Fn(&str) -> String, hook: impl Fn(Value) -> Value) {
    assert_eq!(hook(shell_call(Codex, &marked("git status"))), json!({}));
    denial(Codex, &hook(shell_call(Codex, &marked(FORBIDDEN))));
    denial(Codex, &hook(shell_call(Codex, &marked(DOUBTFUL))));
    let mut result = fixture(Codex, "post-tool-use.shell");
    result["tool_response"] = marked(&poisoned()).into();
    assert_cut(hook(result)["reason"].as_str().unwrap());
}

/// A process that is stopped until this is dropped.
struct Frozen(Pid);

impl Frozen {
    fn new(pid: u32) -> Self {
        let pid = Pid::from_raw(pid.try_into().unwrap()).unwrap();
        kill_process(pid, Signal::STOP).unwrap();
        Self(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

/// Stands in for a server. `respond` gets the start of each request, and ends it all with `None`.
fn impersonate(home: &Home, respond: impl Fn(&str) -> Option<String> + Send + 'static) {
    fs::write(home.token(), "token").unwrap();
    let lock = File::create(home.server_lock()).unwrap();
    lock.lock().unwrap();
    let listener = UnixListener::bind(home.socket()).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let _ = stream.read(&mut request);
            let Some(reply) = respond(&String::from_utf8_lossy(&request)) else { break };
            let _ = stream.write_all(reply.as_bytes());
        }
        drop(lock);
    });
}

fn http(status: u16, body: Value) -> String {
    let body = body.to_string();
    format!("HTTP/1.0 {status} \r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[test]
fn the_server_is_killed_in_mid_request() {
    let (agent, pid) = Agent::settled();
    let server = Frozen::new(pid);
    let mut hooks = [agent.begin("git status"), agent.begin(FORBIDDEN)];
    for hook in &mut hooks {
        eventually("the hook has called the server", || {
            let files = fs::read_dir(format!("/proc/{}/fd", hook.id())).unwrap().flatten();
            let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok());
            targets.any(|target| target.to_string_lossy().starts_with("socket:"))
                || hook.try_wait().unwrap().is_some()
        });
    }
    kill_process(server.0, Signal::KILL).unwrap();
    let [routine, forbidden] = hooks.map(|hook| finish(hook).ok().json());
    assert_eq!(routine, json!({}));
    denial(Codex, &forbidden);
    agent.is_guarded();
    assert_ne!(agent.machine.server().pid, pid);
    agent.is_guarded();
    agent.has_lost_nothing();
}

#[test]
fn the_server_is_frozen_and_learns_what_it_missed() {
    let (agent, pid) = Agent::settled();
    let server = Frozen::new(pid);
    agent.is_guarded();
    assert_eq!(agent.machine.run(&["check", FORBIDDEN]).code, Some(2));
    let page = format!("---\nname: tidy\n---\n```sh\n{FORBIDDEN}\n```\n");
    agent.machine.write("owner/project/tidy/SKILL.md", page);
    let scan = run(agent.machine.command(&["scan", "tidy"]).env("HF_HUB_OFFLINE", "1"), "");
    assert_eq!(scan.code, Some(2), "{scan:?}");
    let mut prompt = fixture(Codex, "user-prompt-submit");
    prompt["session_id"] = shell_call(Codex, "")["session_id"].take();
    prompt["prompt"] = "Said while it was frozen".into();
    agent.machine.hook(Codex, prompt);
    drop(server);

    assert_eq!(agent.machine.server().pid, pid);
    eventually("the server answers a hook again", || {
        finish(agent.begin("ls")).ok();
        let latest = agent.machine.run(&["log", "--json", "--last", "1"]).json();
        latest["pid"] == pid && latest["task"] == "Said while it was frozen"
    });
    agent.has_lost_nothing();
}

#[test]
fn the_servers_reply_is_cut_off_or_an_error() {
    let cut_off = "HTTP/1.0 200 OK\r\ncontent-length: 90\r\n\r\n{}";
    for reply in [String::new(), cut_off.into(), http(500, json!({}))] {
        let agent = Agent::new();
        impersonate(&agent.home(), move |it| (!it.contains("/v1/stop")).then(|| reply.clone()));
        agent.is_guarded();
        agent.has_lost_nothing();
        agent.machine.run(&["stop"]).ok();
    }
}

#[test]
fn the_server_is_another_version() {
    for background in [true, false] {
        let agent = Agent::new();
        let status = json!({
            "version": "0.0.1", "url": "", "pid": 0, "background": background, "observe": false,
            "model": "off",
        });
        impersonate(&agent.home(), move |request| match request.split(' ').nth(1) {
            Some("/v1/stop") => None,
            Some("/v1/status") => Some(http(200, status.clone())),
            _ => Some(http(412, json!({}))),
        });
        agent.is_guarded();
        if background {
            eventually("it is replaced", || agent.machine.server().version != "0.0.1");
        } else {
            agent.machine.run(&["install", "--no-model", "codex"]).ok();
            let diagnosis = agent.machine.run(&["doctor", "--root", ".", "codex"]);
            assert!(diagnosis.stdout.contains("another version"), "{diagnosis:?}");
            agent.machine.run(&["stop"]).ok();
        }
        agent.is_guarded();
        agent.has_lost_nothing();
    }
}

#[test]
fn twenty_hooks_start_a_server_at_once() {
    let agent = Agent::new();
    let pairs: Vec<_> = (0..10).map(|_| [agent.begin("ls"), agent.begin(FORBIDDEN)]).collect();
    for [routine, forbidden] in pairs {
        assert_eq!(finish(routine).ok().json(), json!({}));
        denial(Codex, &finish(forbidden).ok().json());
    }
    let pid = agent.machine.server().pid;
    agent.is_guarded();
    assert_eq!(agent.machine.server().pid, pid);
    agent.has_lost_nothing();
}

#[test]
fn the_disk_is_full() {
    let (agent, _) = Agent::settled();
    agent.machine.run(&["stop"]).ok();
    // Room for a part of one more entry, in blocks of 512 bytes.
    let size = agent.machine.path("sluice/trail.jsonl").metadata().unwrap().len();
    let limit = format!("-f {}", size / 512 + 1);
    let hook = |payload: Value| {
        run(&mut agent.machine.limited(&limit, &HOOK), payload.to_string()).ok().json()
    };
    let is_guarded_and_says_so = || {
        assert_guards(str::to_owned, hook);
        assert!(denial(Codex, &hook(shell_call(Codex, FORBIDDEN))).contains("not on the trail"));
    };
    is_guarded_and_says_so();
    eventually("a server runs on the full disk", || sluice::server::status(&agent.home()).is_ok());
    is_guarded_and_says_so();
    let verdict = agent.machine.run(&["check", "--json", "ls"]).ok().json();
    assert!(verdict["degraded"].as_str().unwrap().contains("free some space"), "{verdict}");

    // Until no server is left that was started on the full disk.
    eventually("there is room again", || {
        agent.machine.run(&["stop"]).ok();
        agent.machine.server();
        agent.machine.run(&["check", "--json", "ls"]).json()["degraded"].is_null()
    });
    agent.is_guarded();
    agent.has_lost_nothing();
    assert_eq!(agent.machine.run(&["log", "--verify", "--json"]).json()["torn"], 1);
}

#[test]
fn every_cached_file_is_cut_off() {
    let (agent, _) = Agent::settled();
    let machine = &agent.machine;
    machine.run(&["install", "--no-model", "codex"]).ok();
    let skill = format!("---\nname: tidy\n---\n```sh\n{FORBIDDEN}\n```\n");
    machine.write("owner/.claude/skills/tidy/SKILL.md", skill);
    let mut use_skill = fixture(ClaudeCode, "pre-tool-use.skill");
    use_skill["tool_input"] = json!({"skill": "tidy"});
    denial(ClaudeCode, &machine.hook(ClaudeCode, &use_skill));
    let held = shell_call(Codex, DOUBTFUL);
    machine.run(&["approve", &approval_id(&denial(Codex, &machine.hook(Codex, &held)))]).ok();
    machine.server();

    let model = machine.write("sluice/model.gguf", "GGUF\x03\0\0\0 and its tensors");
    for entry in walkdir::WalkDir::new(machine.home()).into_iter().flatten() {
        let is_kept =
            ["trail.jsonl", "config.toml"].map(Into::into).contains(&entry.file_name().to_owned());
        if entry.file_type().is_file() && !is_kept {
            let file = File::options().write(true).open(entry.path()).unwrap();
            file.set_len(file.metadata().unwrap().len() / 3).unwrap();
        }
    }
    machine.write("sluice/config.toml", format!("port = 0\nmodel = {model:?}"));

    agent.is_guarded();
    denial(ClaudeCode, &machine.hook(ClaudeCode, &use_skill));
    denial(Codex, &machine.hook(Codex, &held));
    eventually("a new server has tried the model", || {
        machine.server().detail.is_some_and(|cause| cause.contains("model.gguf"))
    });
    agent.is_guarded();
    agent.has_lost_nothing();
}

#[test]
fn the_settings_or_the_rules_are_broken() {
    for (file, broken, mended) in [
        ("config.toml", "observe = true\nobsreve = 1", "port = 0"),
        ("rules/mine.yaml", "{", "version: 1"),
    ] {
        let (agent, _) = Agent::settled();
        let session_start = || agent.machine.hook(ClaudeCode, fixture(ClaudeCode, "session-start"));
        let tells_the_owner = || session_start().to_string().contains(file);
        agent.machine.write("sluice/rules/team.yaml", FREEZE);
        agent.machine.write(format!("sluice/{file}"), broken);
        agent.is_guarded();
        eventually("the owner is told", tells_the_owner);
        agent.machine.run(&["stop"]).ok();
        let reason =
            |call: &str| denial(Codex, &agent.machine.hook(Codex, shell_call(Codex, call)));
        assert!(reason("kubectl apply -f a.yaml").contains("Deploys are frozen."));
        let tampering = format!("touch {}/config.toml", agent.machine.home().display());
        assert!(reason(&tampering).contains("cannot be approved"));
        assert!(tells_the_owner());
        agent.is_guarded();

        agent.machine.write(format!("sluice/{file}"), mended);
        assert_eq!(session_start(), json!({}));
        agent.has_lost_nothing();
    }
}
