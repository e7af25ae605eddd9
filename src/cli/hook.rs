//! `sluice hook`: a thin client of the server, which answers on rules when the server does not.
//!
//! A harness runs the tool if its hook dies, hangs or exits with an error, so this always prints a
//! reply and exits with 0.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::flow::MAX_PAYLOAD;
use crate::harness::owner::Environment;
use crate::harness::{self, Harness, NO_OBJECTION, Stage, nesting, setup};
use crate::pipeline::Pipeline;
use crate::server::client::{self, ClientError};
use crate::skills::FirstUse;

const INPUT_TIME: Duration = Duration::from_secs(5);
const SERVER_TIME: Duration = Duration::from_secs(8);
/// For a server that may have to ask an arbiter.
const ARBITER_TIME: Duration = Duration::from_secs(40);
const RULES_TIME: Duration = Duration::from_secs(8);
/// For a server that has already failed to answer once.
const PROBE_TIME: Duration = Duration::from_millis(200);

const _: () = assert!(
    INPUT_TIME.as_secs() + ARBITER_TIME.as_secs() + RULES_TIME.as_secs() < setup::TIMEOUT_SECONDS
);

#[derive(clap::Args)]
pub struct Args {
    /// The harness that sends the payload on standard input
    harness: Harness,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let harness = args.harness;
    let no_payload = move || harness::refuse(harness, b"", "the payload did not arrive");
    let watchdog = unless_dropped(INPUT_TIME, move || {
        let _ = writeln!(io::stdout(), "{}", no_payload());
        std::process::exit(0);
    });
    let payload = read_payload();
    drop(watchdog);
    let reply = payload.map_or_else(|_| no_payload(), |it| reply(home, harness, Arc::new(it)));
    writeln!(io::stdout(), "{reply}")?;
    Ok(ExitCode::SUCCESS)
}

/// Runs `alarm` after `time`, unless the result is dropped first. Unlike [`within`], it does not
/// make every hook wait for another thread's turn on a busy machine.
fn unless_dropped(time: Duration, alarm: impl FnOnce() + Send + 'static) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        if receiver.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout) {
            alarm();
        }
    });
    sender
}

/// Keeps one byte past the limit, and drains the rest: a harness takes a broken pipe for a failure.
fn read_payload() -> io::Result<Vec<u8>> {
    let mut payload = Vec::new();
    io::stdin().take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut payload)?;
    if payload.len() > MAX_PAYLOAD {
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    Ok(payload)
}

fn reply(home: &Home, harness: Harness, payload: Arc<Vec<u8>>) -> String {
    let Some(stage) = harness.stage(&payload) else { return NO_OBJECTION.into() };
    if matches!(stage, Stage::Start | Stage::Prompt)
        && nesting::enter(home)
        && stage == Stage::Prompt
    {
        return NO_OBJECTION.into();
    }
    let fault = match ask_server(home, harness, &payload) {
        Ok(reply) => return reply,
        Err(fault) => fault,
    };
    let reply = within(RULES_TIME, {
        let (home, payload) = (home.clone(), payload.clone());
        move || on_rules(&home, harness, stage, &payload)
    });
    // Afterwards, so that a new server finds this flow on the trail and does not compete with it.
    if matches!(fault, ClientError::NotRunning | ClientError::OtherVersion)
        && let Err(error) = start_server(home)
    {
        let _ = writeln!(io::stderr(), "sluice: cannot start the server: {error}");
    }
    reply.unwrap_or_else(|| harness::refuse(harness, &payload, "the audit crashed or was too slow"))
}

/// A frozen server makes one hook wait. It leaves a mark, and later ones only knock.
fn ask_server(home: &Home, harness: Harness, payload: &[u8]) -> Result<String, ClientError> {
    let mark = home.dir.join("unresponsive");
    if mark.exists() {
        if let Err(ClientError::TimedOut) = client::get_json::<()>(home, "/healthz", PROBE_TIME) {
            return Err(ClientError::TimedOut);
        }
        let _ = fs::remove_file(&mark);
    }
    let has_arbiter = Config::load(home).is_ok_and(|config| config.arbiter.is_some());
    let time = if has_arbiter { ARBITER_TIME } else { SERVER_TIME };
    let reply = client::post(home, &format!("/v1/hooks/{harness}"), payload, time);
    if let Err(ClientError::TimedOut) = reply {
        let _ = fs::write(mark, "");
    }
    Ok(String::from_utf8_lossy(&reply?).into_owned())
}

/// Broken settings or rules give way to the built-in ones, and the owner is told.
fn on_rules(home: &Home, harness: Harness, stage: Stage, payload: &[u8]) -> String {
    let mut faults = Vec::new();
    let config = Config::load(home).map_err(|fault| faults.push(fault)).unwrap_or_default();
    let pipeline = Pipeline::open(home, &config).or_else(|fault| {
        faults.push(fault);
        without_owners_rules(home, &config)
    });
    let reply = match pipeline {
        Ok(pipeline) => {
            pipeline.set_gate(FirstUse);
            harness::answer(&pipeline, harness, payload, &Budget::within(RULES_TIME))
        }
        Err(error) => harness::refuse(harness, payload, &format!("{error:#}")),
    };
    let Some(fault) = faults.first() else { return reply };
    let notice = format!("Sluice runs without its model until this is mended: {fault:#}");
    let _ = writeln!(io::stderr(), "{notice}");
    if stage == Stage::Start { harness::notice(&notice) } else { reply }
}

/// Only an empty home is sure to load, and a pipeline opened on one keeps no trail.
fn without_owners_rules(home: &Home, config: &Config) -> anyhow::Result<Pipeline> {
    let mut pipeline = Pipeline::detached(&Home { dir: "/nonexistent".into() }, config)?;
    pipeline.home = home.clone();
    Ok(pipeline)
}

/// Of several that start at once, all but one find the server's lock taken and end.
fn start_server(home: &Home) -> anyhow::Result<()> {
    home.create()?;
    let mut server = Command::new(std::env::current_exe()?);
    server.arg("--home").arg(&home.dir).args(["serve", "--background"]);
    server.env_clear().envs(Environment::recorded(home).variables).current_dir("/");
    // The harness waits for its pipes to close, and signals its hook's whole group.
    server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    server.spawn()?;
    Ok(())
}

/// `None` if `work` panics or is late. It then ends with the process.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(time).ok()
}
