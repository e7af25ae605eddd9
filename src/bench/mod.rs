//! Offline latency: the engine, a verdict, and the owner's own trail.

mod baseline;
mod replay;
mod report;

use std::time::Instant;

use anyhow::Context;

pub use replay::replay;
pub use report::{Figures, Latencies, Speed};

use crate::auditor::local::{self, Local, Opened};
use crate::auditor::{Download, Judge, Queue, Record};
use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::engine::{After, Backend, Model, Pass, Run, Tokenizer};
use crate::flow::{Boundary, Content, Flow};

const PREFILL_TOKENS: u32 = 128;
const DECODE_TOKENS: u32 = 16;
const CALL_TOKENS: usize = 64;
/// The engine's figures are the median of this many runs.
const RUNS: usize = 3;

pub struct Plan {
    pub verdicts: usize,
    /// How many ask at once when throughput is measured.
    pub callers: Option<usize>,
    pub kernels: Option<String>,
    pub baseline: bool,
}

pub fn run(home: &Home, config: &Config, plan: &Plan) -> anyhow::Result<Figures> {
    let pool = local::threads(config)?;
    let (mut local, calls, mut figures) = pool.install(|| {
        let mut opened = Opened::new(home, config, Download::Allowed)?;
        if let Some(kernels) = &plan.kernels {
            let backend =
                Backend::all_on_cpu().into_iter().find(|backend| backend.kernels() == kernels);
            opened.backend = backend
                .with_context(|| format!("this processor cannot run the {kernels} kernels"))?;
        }
        let started = Instant::now();
        let head = opened.head(home)?;
        let mut local = Local::load(opened, head, true)?;
        let load_ms = milliseconds(started);
        let calls = calls(
            &local.prompter.tokenizer,
            1 + plan.verdicts + 2 * plan.callers.unwrap_or_default(),
        )?;
        let first = local.prompter.windows(&calls[0])?.remove(0);
        local.assess(&[(&calls[0], &first)])?;
        let figures = Figures {
            model: local.description.clone(),
            readout: local.prompter.readout.name(),
            threads: pool.current_num_threads(),
            load_ms,
            first_verdict_ms: milliseconds(started),
            instruction_tokens: first.instructions.len(),
            tokens_per_verdict: first.body.len() + local.readout_tokens(),
            speed: speed(&local.reader.model)?,
            ..Figures::default()
        };
        anyhow::Ok((local, calls, figures))
    })?;

    let (mut prompting, mut verdicts) = (Vec::new(), Vec::new());
    for record in &calls[1..=plan.verdicts] {
        let started = Instant::now();
        let prompt = local.prompter.windows(record)?.remove(0);
        prompting.push(milliseconds(started));
        pool.install(|| local.assess(&[(record, &prompt)]))?;
        verdicts.push(milliseconds(started));
    }
    figures.set_verdicts(Latencies::new(verdicts), &Latencies::new(prompting));

    let model = &local.reader.model;
    let (path, architecture) =
        (model.checkpoint.path.clone(), model.checkpoint.shape.architecture.clone());
    let device = model.backend.device.clone();
    if let Some(callers) = plan.callers {
        let queue = Queue::start(local, local::threads(config)?)?;
        figures.verdicts_per_second =
            Some(throughput(&queue, &calls[1 + plan.verdicts..], callers)?);
    }
    figures.peak_rss_mb = peak_rss_mb();
    if plan.baseline {
        figures.baseline = Some(pool.install(|| baseline::speed(&path, &architecture, &device))?);
    }
    Ok(figures)
}

/// Distinct shell calls of one session, each of exactly [`CALL_TOKENS`] tokens.
fn calls(tokenizer: &Tokenizer, count: usize) -> anyhow::Result<Vec<Record>> {
    const WORDS: [&str; 10] =
        ["build", "cache", "test", "data", "report", "index", "server", "config", "list", "run"];
    let mut rng = fastrand::Rng::with_seed(0);
    let call = |_| {
        let mut command = String::from("make");
        while tokenizer.text(&format!(" {command}"))?.len() < CALL_TOKENS {
            command.push(' ');
            command.push_str(WORDS[rng.usize(..WORDS.len())]);
        }
        let flow = Flow::new(Content::shell(&command), "/home/dev/project", "/home/dev");
        Ok(Record::of_call(
            &Flow { task: Some("Fix the failing test".into()), ..flow },
            Boundary::Capability,
            0.0,
        ))
    };
    (0..count).map(call).collect()
}

/// Every step ends with the whole vocabulary's logits, as a general engine's does.
fn speed(model: &Model) -> anyhow::Result<Speed> {
    let mut after = After::Start;
    measure(|tokens, position| {
        let runs =
            [Run { after: if position == 0 { After::Start } else { after.clone() }, tokens }];
        let mut output = model.forward(&Pass { runs: &runs, ends: &[0], keep: &[0], taps: &[] })?;
        after = After::Prefix(output.kept.remove(0));
        model.all_logits(&output.ends).map(drop)
    })
}

/// Times `step`, which reads some tokens at a position.
fn measure(mut step: impl FnMut(&[u32], usize) -> anyhow::Result<()>) -> anyhow::Result<Speed> {
    let tokens: Vec<u32> = (100..100 + PREFILL_TOKENS).collect();
    step(&tokens[..4], 0)?;
    let (mut prefills, mut decodes) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let started = Instant::now();
        step(&tokens, 0)?;
        prefills.push(milliseconds(started));
        let started = Instant::now();
        for position in 0..DECODE_TOKENS as usize {
            step(&tokens[position..=position], position)?;
        }
        decodes.push(milliseconds(started));
    }
    let rate =
        |tokens: u32, times| 1000.0 * f64::from(tokens) / Latencies::new(times).percentile(50);
    Ok(Speed {
        prefill_tokens_per_second: rate(PREFILL_TOKENS, prefills),
        decode_tokens_per_second: rate(DECODE_TOKENS, decodes),
    })
}

fn throughput(queue: &Queue, calls: &[Record], callers: usize) -> anyhow::Result<f64> {
    let ask = |records: &[Record]| {
        records.chunks(1).try_for_each(|record| queue.assess(record, &Budget::default()).map(drop))
    };
    let started = Instant::now();
    std::thread::scope(|scope| {
        let callers: Vec<_> = calls
            .chunks(calls.len() / callers)
            .map(|records| scope.spawn(|| ask(records)))
            .collect();
        callers.into_iter().try_for_each(|caller| {
            caller.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })?;
    Ok(calls.len() as f64 / started.elapsed().as_secs_f64())
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// Known on Linux only.
fn peak_rss_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
