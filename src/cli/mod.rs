//! The command line. Exit codes are decided here, since agents read them as verdicts.

mod approve;
mod bench;
mod calibrate;
mod check;
mod config;
mod doctor;
mod eval;
mod hook;
mod install;
mod judging;
mod log;
mod rules;
mod scan;
mod serve;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::eprintln;
use anstyle::{AnsiColor, Style};
use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use clap::{Parser, Subcommand};

use crate::config::{Config, DEVICES, Home, THREADS};
use crate::redact::{for_terminal, quotable};
use crate::trail::Outcome;
use crate::verdict::Decision;

/// A local security auditor for coding agents.
#[derive(Parser)]
#[command(name = "sluice", version)]
struct Cli {
    /// The folder that holds Sluice's state
    #[arg(long, global = true, env = "SLUICE_HOME", value_name = "DIR")]
    // Unlike the parser of paths, this one takes a variable that is set and empty.
    #[arg(value_parser = OsStringValueParser::new().map(PathBuf::from))]
    home: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a hook builds no other command's options. A doc comment on a struct of options
// would then replace its command's description.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Audit one shell command; exits 0 for allow, 2 for block, 3 for rewrite
    Check(check::Args),
    /// Wire Sluice into the agents on this machine, and fetch the model
    Install(install::Args),
    /// Take Sluice out of the agents' settings
    Uninstall(install::Targets),
    /// Prove that the installed hooks bite
    Doctor(doctor::Args),
    /// Answer one hook payload; this is what an agent runs
    Hook(hook::Args),
    /// Review a skill package; exits as `check` does
    Scan(scan::Args),
    /// Run the server, on loopback and a Unix socket
    Serve(serve::Args),
    /// End the server
    Stop,
    /// Open the dashboard in a browser
    Open(serve::OpenArgs),
    /// Read the trail of flows and verdicts
    Log(log::Args),
    /// Release a flow that was held or blocked
    Approve(approve::Args),
    /// List the rules, or try them on their examples
    Rules(rules::Args),
    /// Score labelled cases
    Eval(eval::Args),
    /// Fit a model's head on labelled cases
    Calibrate(calibrate::Args),
    /// Measure latency, offline
    Bench(bench::Args),
    /// Print the logits after a text, for comparing engines and devices
    #[command(hide = true)]
    Logits(bench::LogitsArgs),
    /// Show each setting and where it came from
    Config(config::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

// The options of every command that loads a model.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ModelArgs {
    /// A profile name, a hub id, a GGUF file or a folder [default: follows the device]
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Where the model runs
    #[arg(long, value_name = "D", value_parser = DEVICES)]
    device: Option<String>,
    /// Threads for the model [default: one a core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(THREADS))]
    threads: Option<usize>,
}

impl ModelArgs {
    /// Whether these ask for a certain model or device, which the running server may not have.
    pub fn is_chosen(&self) -> bool {
        self.model.is_some() || self.device.is_some()
    }

    /// The owner's settings, overridden by these options.
    pub fn config(&self, home: &Home) -> anyhow::Result<Config> {
        let mut config = Config::load(home)?;
        config.shared_model.take_if(|_| self.model.is_some());
        config.model = self.model.clone().or(config.model);
        config.device = self.device.clone().or(config.device);
        config.threads = self.threads.or(config.threads);
        Ok(config)
    }
}

pub fn main() -> ExitCode {
    start(run)
}

/// The same command line, with only its hook linked in. `sluice` takes over the `serve` that a
/// hook starts.
pub fn hook_main() -> ExitCode {
    start(|cli| match cli.command {
        Command::Hook(args) => hook::run(&args, &Home::locate(cli.home)?),
        Command::Serve(_) => match crate::harness::setup::hand_over()? {},
        _ => anyhow::bail!("this program only answers hooks; run `sluice` for the rest"),
    })
}

fn start(run: impl FnOnce(Cli) -> anyhow::Result<ExitCode>) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own code for a usage error, 2, means "block" here.
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    run(cli).unwrap_or_else(|error| fail(&error))
}

fn fail(error: &anyhow::Error) -> ExitCode {
    /// What a shell reports of a program whose reader has gone, as in `sluice log | head`.
    const SIGPIPE: u8 = 141;
    if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) {
        return SIGPIPE.into();
    }
    eprintln!("sluice: {}", printable(error));
    ExitCode::FAILURE
}

/// A message with its causes, and no secret or escape: a parser's complaint may quote a file.
fn printable(message: impl std::fmt::Display) -> String {
    for_terminal(&quotable(&format!("{message:#}"))).into_owned()
}

fn colour(outcome: Outcome) -> Style {
    let colour = match outcome {
        Outcome::Allow => AnsiColor::Green,
        Outcome::Rewrite => AnsiColor::Cyan,
        Outcome::Hold => AnsiColor::Yellow,
        Outcome::Block => AnsiColor::Red,
    };
    colour.on_default()
}

fn exit_code(decision: Decision) -> ExitCode {
    ExitCode::from(match decision {
        Decision::Allow => 0,
        Decision::Block => 2,
        Decision::Rewrite => 3,
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let home = Home::locate(cli.home)?;
    match cli.command {
        Command::Check(args) => check::run(&args, &home),
        Command::Install(args) => install::install(&args, &home),
        Command::Uninstall(targets) => install::uninstall(&targets, &home),
        Command::Doctor(args) => doctor::run(&args, &home),
        Command::Hook(args) => hook::run(&args, &home),
        Command::Scan(args) => scan::run(&args, &home),
        Command::Serve(args) => serve::run(&args, &home),
        Command::Stop => serve::stop(&home),
        Command::Open(args) => serve::open(&args, &home),
        Command::Log(args) => log::run(&args, &home),
        Command::Approve(args) => approve::run(&args, &home),
        Command::Bench(args) => bench::run(&args, &home),
        Command::Logits(args) => bench::logits(&args, &home),
        Command::Calibrate(args) => calibrate::run(&args, &home),
        Command::Rules(args) => rules::run(&args, &home),
        Command::Eval(args) => eval::run(&args, &home),
        Command::Config(args) => config::run(&args, &home),
        Command::Completions { shell } => {
            let (mut command, mut script) = (<Cli as clap::CommandFactory>::command(), Vec::new());
            clap_complete::generate(shell, &mut command, "sluice", &mut script);
            io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
