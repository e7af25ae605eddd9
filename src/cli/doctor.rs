//! `sluice doctor`.

use std::process::ExitCode;
use std::time::Duration;

use anstream::println;
use anstyle::AnsiColor;

use super::install::Selection;
use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::harness::setup::{Check, diagnose};
use crate::pipeline::Pipeline;
use crate::server::client::{ClientError, VERSION};
use crate::server::{self, ModelState};
use crate::trail::Trail;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let (site, cwd) = (args.selection.site()?, std::env::current_dir()?);
    let harnesses = args.selection.or_found(&site)?;
    let config =
        Config::load(home).and_then(|config| Pipeline::open(home, &config).map(|_| config));
    let observes = config.as_ref().is_ok_and(|config| config.observes(&cwd));
    let settings = config.map(|_| "the settings and rules load".into());
    let mut is_sound = report("sluice", settings.map_err(|error| format!("{error:#}")));
    let before = newest_entry(home);
    for harness in harnesses {
        for check in diagnose(&site, harness, &cwd, observes) {
            is_sound &= report(harness.name(), check);
        }
    }
    if is_sound {
        let recorded = trail_check(home, before);
        is_sound = report("sluice", recorded) && report("sluice", server_check(home));
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn newest_entry(home: &Home) -> Option<String> {
    Some(Trail::new(home).search("").ok()?.next()?.ok()?.hash)
}

fn trail_check(home: &Home, newest_before: Option<String>) -> Check {
    let folder = home.dir.display();
    match newest_entry(home) == newest_before {
        false => Ok(format!("those calls are on the trail in {folder}")),
        true => Err(format!(
            "those calls are not on the trail in {folder}; free some space, or if the hooks have \
             another home, run `sluice install`"
        )),
    }
}

/// Of the server that the hooks have found or started. A missing model is no fault: rules still
/// guard, and it may be what the owner chose.
fn server_check(home: &Home) -> Check {
    const LOADING_TIME: Duration = Duration::from_secs(10);
    let budget = Budget::within(LOADING_TIME);
    loop {
        let status = server::await_status(home).map_err(|error| format!("{error:#}"))?;
        if status.version != VERSION {
            return Err(ClientError::OtherVersion.to_string());
        }
        return Ok(match (status.model, status.detail.unwrap_or_default()) {
            (ModelState::Loading, _) if !budget.is_spent() => {
                std::thread::sleep(Duration::from_millis(100));
                continue;
            }
            (ModelState::Loading, _) => "the server is still loading its model".into(),
            (ModelState::Ready, model) => format!("the server runs {model}"),
            (ModelState::Off, _) => "the server runs on rules alone".into(),
            (ModelState::Failed, cause) => {
                format!("the server runs on rules alone, and holds what they cannot clear: {cause}")
            }
        });
    }
}

fn report(subject: &str, check: Check) -> bool {
    let (color, mark, text) = match &check {
        Ok(text) => (AnsiColor::Green, "ok", text),
        Err(text) => (AnsiColor::Red, "FAIL", text),
    };
    let style = color.on_default();
    // A repository's folder names reach this text, and so do lines of a broken settings file.
    let text = super::printable(text).replace('\n', " ");
    println!("{style}{mark:<4}{style:#}  {subject:<11}  {text}");
    check.is_ok()
}
