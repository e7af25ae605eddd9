//! `sluice install` and `uninstall`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::{eprintln, println};
use anyhow::{Context, ensure};
use similar::TextDiff;

use crate::auditor::{self, Download};
use crate::config::{Config, Home};
use crate::harness::Harness;
use crate::harness::setup::{self, Change, Plan, Scope, Site};
use crate::redact::{for_terminal, redact};
use crate::server;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// The model to fetch and to use from now on [default: follows the device]
    #[arg(long, value_name = "M", conflicts_with = "managed")]
    model: Option<String>,
    /// Fetch no model; hooks answer on rules until there is one
    #[arg(long, conflicts_with = "model")]
    no_model: bool,
}

#[derive(clap::Args)]
pub struct Targets {
    #[command(flatten)]
    selection: Selection,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Edit the administrator's settings, which hold for every user
    #[arg(long)]
    managed: bool,
}

// Which harnesses, on which machine.
#[derive(clap::Args)]
pub struct Selection {
    /// The agents that are meant [default: those that are found]
    #[arg(value_name = "HARNESS", ignore_case = true)]
    harnesses: Vec<Harness>,
    /// The folder that managed settings lie below, such as an image being built
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,
}

impl Selection {
    pub fn site(&self) -> anyhow::Result<Site> {
        Site::new(&self.root)
    }

    /// Those that were named, each once, or else `default`.
    pub fn or(&self, default: Vec<Harness>) -> Vec<Harness> {
        let named = Harness::ALL.into_iter().filter(|it| self.harnesses.contains(it));
        if self.harnesses.is_empty() { default } else { named.collect() }
    }

    pub fn or_found(&self, site: &Site) -> anyhow::Result<Vec<Harness>> {
        let harnesses = self.or(site.found());
        let names = Harness::ALL.map(Harness::name).join(", ");
        ensure!(!harnesses.is_empty(), "no agent was found; install one, or name one of {names}");
        Ok(harnesses)
    }
}

pub fn install(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let Targets { selection, dry_run, managed } = &args.targets;
    let (site, scope) = (selection.site()?, args.targets.scope());
    let harnesses =
        if *managed { selection.or(site.with(scope)) } else { selection.or_found(&site)? };
    let plan = || {
        let mut plan = Plan::new(home, &site, scope)?;
        harnesses.iter().try_for_each(|&harness| plan.install(harness)).map(|()| plan)
    };
    // A broken file is reported before a long download, which an agent may save its settings during.
    let (first, config) = (plan()?, Config::load(home)?);
    ensure!(
        args.model.is_none() || config.shared_model.is_none(),
        "[shared_model] in {} takes the place of a local model; remove it, or leave out --model",
        home.config().display()
    );
    if *dry_run {
        return Ok(show(&first));
    }
    home.create()?;
    if !managed {
        if !args.no_model {
            fetch_model(home, config, args.model.as_deref())?;
        }
        setup::record_environment(home)?;
        stop_background_server(home)?;
    }
    apply(plan()?)?;
    let names: Vec<_> = harnesses.iter().map(|harness| harness.name()).collect();
    println!("Sluice guards new sessions of {}. `sluice doctor` proves it.", names.join(", "));
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(targets: &Targets, home: &Home) -> anyhow::Result<ExitCode> {
    let (site, scope) = (targets.selection.site()?, targets.scope());
    let mut plan = Plan::new(home, &site, scope)?;
    for harness in targets.selection.or(site.with(scope)) {
        plan.uninstall(harness)?;
    }
    if targets.dry_run {
        return Ok(show(&plan));
    }
    apply(plan)?;
    stop_background_server(home)?;
    println!(
        "The trail and settings stay in {}, and models in the Hugging Face cache.",
        home.dir.display()
    );
    Ok(ExitCode::SUCCESS)
}

impl Targets {
    fn scope(&self) -> Scope {
        if self.managed { Scope::Managed } else { Scope::User }
    }
}

/// A model that the owner named must load. Without the default one, rules still guard.
fn fetch_model(home: &Home, config: Config, named: Option<&str>) -> anyhow::Result<()> {
    // The server runs in another folder.
    let as_path = named.and_then(|model| Path::new(model).canonicalize().ok());
    let named = as_path.as_deref().and_then(Path::to_str).or(named);
    let config = Config { model: named.map(String::from).or(config.model), ..config };
    match (auditor::load(home, &config, Download::Allowed), named) {
        (Ok(judge), _) => {
            println!("The model is ready: {}", judge.describe());
            named.map_or(Ok(()), |model| setup::record_model(home, model))
        }
        (Err(error), Some(model)) => {
            Err(error).with_context(|| format!("cannot load {model}, so nothing was installed"))
        }
        (Err(error), None) => {
            eprintln!(
                "sluice: cannot fetch the model: {}\n\
                 Hooks answer on rules alone until `sluice install` has fetched it.",
                super::printable(error)
            );
            Ok(())
        }
    }
}

/// The next hook starts another, with the new model and paths. The owner's own server stays.
fn stop_background_server(home: &Home) -> anyhow::Result<()> {
    if server::status(home).is_ok_and(|status| status.background) {
        server::stop(home)?;
    }
    Ok(())
}

fn apply(plan: Plan) -> anyhow::Result<()> {
    let done = |Change { path, old, new, .. }: &Change| match (old, new) {
        (None, _) => format!("Created {}", path.display()),
        (_, None) => format!("Removed {}", path.display()),
        _ => format!("Changed {}", path.display()),
    };
    let report: Vec<_> = plan.changes.iter().map(done).collect();
    plan.apply()?;
    println!("{}", if report.is_empty() { NOTHING_TO_DO.into() } else { report.join("\n") });
    Ok(())
}

const NOTHING_TO_DO: &str = "No settings need to change.";

fn show(plan: &Plan) -> ExitCode {
    for Change { path, old, new, .. } in &plan.changes {
        let [old, new] = [old, new].map(|text| text.as_deref().unwrap_or_default());
        let name = path.to_string_lossy();
        let diff = TextDiff::from_lines(old, new).unified_diff().header(&name, &name).to_string();
        println!("{}", for_terminal(&redact(&diff).as_str().replace("\r\n", "\n")));
    }
    if plan.changes.is_empty() {
        println!("{NOTHING_TO_DO}");
    }
    ExitCode::SUCCESS
}
