//! `sluice eval`.

use std::fs::File;
use std::io::{LineWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressIterator, ProgressStyle};

use super::ModelArgs;
use crate::arbiter::Arbiter;
use crate::auditor::{self, Download};
use crate::config::{Config, Home};
use crate::eval::case::{self, Case};
use crate::eval::{self, Conditions, Report};
use crate::pipeline::Pipeline;
use crate::verdict::Verdict;

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, one JSON object a line, or folders of such files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Which tiers take part
    #[arg(long, value_enum, default_value_t = Tiers::Local)]
    tiers: Tiers,
    /// Write one verdict a line here, each with its case's id
    #[arg(long, value_name = "OUT")]
    verdicts: Option<PathBuf>,
    /// Do not show the auditor what the owner asked for
    #[arg(long)]
    hide_task: bool,
    /// Run the model on every case and report its own scores
    #[arg(long)]
    force_model: bool,
    /// Score only this one of ten parts; no shipped head is fitted on part 0
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..10))]
    part: Option<u8>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Tiers {
    /// Rules alone
    Rules,
    /// Rules and the model
    Local,
    /// Rules, the model and the arbiter, if one is configured
    All,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        !(args.force_model && args.tiers == Tiers::Rules),
        "--force-model needs a model; leave it out, or use --tiers local"
    );
    let cases = args.cases()?;
    let mut out = args.verdicts.as_ref().map(|path| args.create(path)).transpose()?;
    let pipeline = args.pipeline(home)?;
    let conditions = Conditions { hide_task: args.hide_task, force_model: args.force_model };
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} cases, {eta} left")?;
    let progress = ProgressBar::new(cases.len() as u64).with_style(style);
    let mut verdicts = Vec::with_capacity(cases.len());
    for case in cases.iter().progress_with(progress) {
        let verdict = Verdict { id: case.id.clone(), ..eval::audit(&pipeline, case, conditions)? };
        if let Some(out) = &mut out {
            let line = serde_json::to_string(&verdict)?;
            writeln!(out, "{line}").context("cannot write the verdicts")?;
        }
        verdicts.push(verdict);
    }
    let report = Report::new(&cases, &verdicts);
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn cases(&self) -> anyhow::Result<Vec<Case>> {
        let mut cases = Vec::new();
        for file in &self.files {
            cases.extend(case::read(file)?);
        }
        cases.retain(|case| self.part.is_none_or(|part| case.part() == part));
        anyhow::ensure!(!cases.is_empty(), "no cases were found; give a .jsonl file of cases");
        Ok(cases)
    }

    fn create(&self, path: &PathBuf) -> anyhow::Result<LineWriter<File>> {
        if let Ok(existing) = path.canonicalize() {
            let is_input = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == existing);
            anyhow::ensure!(
                !self.files.iter().any(is_input),
                "--verdicts would overwrite the cases in {}; name another file",
                path.display()
            );
        }
        let file =
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(LineWriter::new(file))
    }

    /// The owner's settings choose the model, but their rules and approvals do not sway the score.
    fn pipeline(&self, home: &Home) -> anyhow::Result<Pipeline> {
        let mut pipeline = Pipeline::detached(&eval::home(), &Config::default())?;
        if self.tiers != Tiers::Rules {
            let config = self.model.config(home)?;
            pipeline.set_judge(auditor::load(home, &config, Download::Allowed)?);
            pipeline.arbiter =
                Arbiter::configured(home, &config).filter(|_| self.tiers == Tiers::All);
        }
        Ok(pipeline)
    }
}
