//! `sluice hook`: a thin client of the server, which answers on rules when the server does not.
//!
//! A harness runs the tool if its hook dies, hangs or exits with an error, so this always prints a
//! reply and exits with 0.

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anstream::eprintln;
use rustix::io::ioctl_fionbio;

use super::printable;
use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::flow::MAX_PAYLOAD;
use crate::harness::{self, Harness, NO_OBJECTION, Stage, nesting, setup};
use crate::pipeline::Pipeline;
use crate::server;
use crate::server::client::{self, ClientError};
use crate::skills::FirstUse;

const INPUT_TIME: Duration = Duration::from_secs(5);
const SERVER_TIME: Duration = Duration::from_secs(8);
/// For a server that may have to ask an arbiter.
const ARBITER_TIME: Duration = Duration::from_secs(40);
const RULES_TIME: Duration = Duration::from_secs(8);

const _: () = assert!(
    INPUT_TIME.as_secs() + ARBITER_TIME.as_secs() + RULES_TIME.as_secs() < setup::TIMEOUT_SECONDS
);

#[derive(clap::Args)]
pub struct Args {
    /// The harness that sends the payload on standard input
    #[arg(ignore_case = true)]
    harness: Harness,
}

pub fn run(&Args { harness }: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let no_payload = move || harness::refuse(harness, b"", "the payload did not arrive");
    let payload = read_payload(no_payload);
    finish(&payload.map_or_else(|_| no_payload(), |it| reply(home, harness, Arc::new(it))))
}

/// Holds on to standard output, so that a watchdog cannot add a second reply.
fn finish(reply: &str) -> ! {
    let mut out = io::stdout().lock();
    let _ = writeln!(out, "{reply}");
    std::process::exit(0)
}

/// Finishes with `reply` after `time`, unless the result is dropped first.
fn watchdog(time: Duration, reply: impl FnOnce() -> String + Send + 'static) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        if receiver.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout) {
            finish(&reply());
        }
    });
    sender
}

/// Keeps one byte past the limit, and drains the rest: a harness takes a broken pipe for a failure.
fn read_payload(if_late: impl FnOnce() -> String + Send + 'static) -> io::Result<Vec<u8>> {
    let (mut payload, mut stdin) = (Vec::new(), io::stdin().take(MAX_PAYLOAD as u64 + 1));
    // It has usually all arrived, and a watchdog's thread costs a tenth of a routine hook.
    let has_ended =
        ioctl_fionbio(io::stdin(), true).is_ok() && stdin.read_to_end(&mut payload).is_ok();
    let _ = ioctl_fionbio(io::stdin(), false);
    if !has_ended || payload.len() > MAX_PAYLOAD {
        let _watchdog = watchdog(INPUT_TIME, if_late);
        stdin.read_to_end(&mut payload)?;
        if payload.len() > MAX_PAYLOAD {
            io::copy(&mut io::stdin(), &mut io::sink())?;
        }
    }
    Ok(payload)
}

fn reply(home: &Home, harness: Harness, payload: Arc<Vec<u8>>) -> String {
    let Some(stage) = harness.stage(&payload) else { return NO_OBJECTION.into() };
    let is_nested = matches!(stage, Stage::Start | Stage::Prompt) && nesting::enter(home);
    if is_nested && stage == Stage::Prompt {
        return NO_OBJECTION.into();
    }
    let config = Config::load(home);
    let has_arbiter = config.as_ref().is_ok_and(|config| config.arbiter.is_some());
    let time = if has_arbiter { ARBITER_TIME } else { SERVER_TIME };
    let fault = match client::post(home, &format!("/v1/hooks/{harness}"), &payload, time) {
        Ok(reply) => return String::from_utf8_lossy(&reply).into(),
        Err(fault) => fault,
    };
    let config = match config {
        Ok(config) => config,
        Err(error) => {
            let cause = printable(error);
            let notice = format!("Sluice runs without its model until this is mended: {cause}");
            eprintln!("{notice}");
            return match stage {
                Stage::Start => harness::notice(&notice),
                _ => on_rules(home, &Config::default(), harness, payload),
            };
        }
    };
    let reply = on_rules(home, &config, harness, payload);
    // Afterwards, so that a new server does not compete with this hook for the processor.
    if matches!(fault, ClientError::NotRunning | ClientError::OtherVersion)
        && let Err(error) = server::start(home)
    {
        eprintln!("sluice: {}", printable(error));
    }
    reply
}

fn on_rules(home: &Home, config: &Config, harness: Harness, payload: Arc<Vec<u8>>) -> String {
    let (settings, late) = (config.clone(), payload.clone());
    let _watchdog =
        watchdog(RULES_TIME, move || give_up(&settings, harness, &late, "it took too long"));
    match harness::contained(|| Pipeline::open_unattended(home, config)) {
        Ok(pipeline) => {
            pipeline.set_gate(FirstUse);
            harness::answer(&pipeline, harness, &payload, &Budget::within(RULES_TIME))
        }
        Err(error) => give_up(config, harness, &payload, &printable(error)),
    }
}

/// Observe mode stops nothing, not even what could not be audited.
fn give_up(config: &Config, harness: Harness, payload: &[u8], cause: &str) -> String {
    match config.observes(&harness::folder(payload)) {
        true => NO_OBJECTION.into(),
        false => harness::refuse(harness, payload, cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn giving_up_blocks_unless_sluice_only_observes() {
        for observe in [false, true] {
            let config = Config { observe, ..Config::default() };
            assert_eq!(give_up(&config, Harness::Codex, b"", "late") == NO_OBJECTION, observe);
        }
    }
}
