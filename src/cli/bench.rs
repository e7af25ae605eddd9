//! `sluice bench`, and `sluice logits` for comparing engines and devices.

use std::io::Write;
use std::process::ExitCode;

use super::ModelArgs;
use crate::auditor::local::Opened;
use crate::auditor::{self, Download, Readout};
use crate::bench::{self, Plan};
use crate::config::{Config, Home};
use crate::engine::{After, Pass, Run};
use crate::pipeline::Pipeline;
use crate::trail::Trail;
use crate::verdict::wire_name;

#[derive(clap::Args)]
pub struct Args {
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    /// Time candle-transformers' stock model too
    #[arg(long)]
    baseline: bool,
    /// How many verdicts to time
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u16).range(1..))]
    verdicts: u16,
    /// Measure verdicts a second with this many callers at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    callers: Option<u8>,
    /// Run on the CPU with these kernels [default: the fastest]
    #[arg(long, value_parser = ["avx512-vnni", "avx2", "candle"], conflicts_with = "device")]
    kernels: Option<String>,
    /// Instead, audit the last N flows of your trail again; nothing is recorded or sent
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1000")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..), conflicts_with_all = ["baseline", "callers", "kernels", "verdicts"])]
    trail: Option<u32>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
pub struct LogitsArgs {
    text: String,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let config = args.model.config(home)?;
    let (json, text) = if let Some(most) = args.trail {
        let pipeline = Pipeline::detached(home, &config)?;
        pipeline.set_judge(auditor::load(
            home,
            &Config { shared_model: None, ..config },
            Download::Allowed,
        )?);
        let tiers = bench::replay(&Trail::new(home), &pipeline, most as usize)?;
        let text =
            tiers.iter().map(|(tier, times)| format!("Closed by the {}: {times}", wire_name(tier)));
        (serde_json::to_string(&tiers)?, text.collect())
    } else {
        let (verdicts, callers) = (args.verdicts.into(), args.callers.map(usize::from));
        let figures = bench::run(
            home,
            &config,
            &Plan { verdicts, callers, kernels: args.kernels.clone(), baseline: args.baseline },
        )?;
        (serde_json::to_string(&figures)?, figures.to_string())
    };
    writeln!(std::io::stdout(), "{}", if args.json { &json } else { text.trim_end() })?;
    Ok(ExitCode::SUCCESS)
}

pub fn logits(args: &LogitsArgs, home: &Home) -> anyhow::Result<ExitCode> {
    let opened = Opened::new(home, &args.model.config(home)?, Download::Allowed)?;
    let (prompter, reader) = opened.load(Readout::Schema, None)?;
    let (model, tokens) = (&reader.model, prompter.tokenizer.text(&args.text)?);
    let output = model.forward(&Pass {
        runs: &[Run { after: After::Start, tokens: &tokens }],
        ends: &[0],
        ..Pass::default()
    })?;
    let logits = model.all_logits(&output.ends)?.remove(0);
    writeln!(
        std::io::stdout(),
        "{}",
        serde_json::json!({"file": model.checkpoint.path, "tokens": tokens, "logits": logits})
    )?;
    Ok(ExitCode::SUCCESS)
}
