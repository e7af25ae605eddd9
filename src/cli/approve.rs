//! `sluice approve`.

use std::io::Write;
use std::process::ExitCode;

use crate::config::{Config, Home};
use crate::pipeline::Pipeline;
use crate::redact::for_terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The flow's id, from the denial or from `sluice log`
    id: String,
    /// Allow its effect in that project from now on
    #[arg(long)]
    always: bool,
}

/// Approvals are files that a running server reads too, so this needs no server.
pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let pipeline = Pipeline::open(home, &Config::load(home)?)?;
    let released = pipeline.approve(args.id.trim(), args.always)?;
    let how_long = if args.always { "from now on" } else { "once" };
    let released = for_terminal(&released);
    writeln!(std::io::stdout(), "Approved {how_long}: {released}\nTell the agent to try again.")?;
    Ok(ExitCode::SUCCESS)
}
