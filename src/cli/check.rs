//! `sluice check`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::Context;
use serde_json::{Value, json};

use super::ModelArgs;
use super::judging::{ask_server, load_model};
use crate::budget::Budget;
use crate::config::Home;
use crate::flow::{Flow, MAX_PAYLOAD};
use crate::pipeline::Pipeline;
use crate::redact::for_terminal;
use crate::server::AuditRequest;
use crate::skills::FirstUse;
use crate::trail::Outcome;
use crate::verdict::{Verdict, wire_name};

#[derive(clap::Args)]
pub struct Args {
    /// A shell command in quotes, or `-` for a request as JSON on stdin
    command: String,
    /// What the owner asked the agent to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// Run the model even where rules could decide, and report its own scores
    #[arg(long)]
    force_model: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let mut request = args.request()?;
    // The server has a working folder of its own.
    request.locate(".")?;
    let served = match args.model.is_chosen() {
        true => None,
        false => ask_server(home, "/v1/audit", &request)?,
    };
    let flow = request.into_flow()?;
    let verdict = match served {
        Some(verdict) => verdict,
        None => audit_here(&flow, args, home)?,
    };
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&verdict)?)?;
    } else {
        show(&verdict, &flow, &mut anstream::stdout())?;
    }
    Ok(super::exit_code(verdict.decision))
}

impl Args {
    fn request(&self) -> anyhow::Result<AuditRequest> {
        let mut request = if self.command == "-" {
            let mut body = Vec::new();
            let mut stdin = io::stdin().take(MAX_PAYLOAD as u64 + 1);
            stdin.read_to_end(&mut body).context("cannot read the request from stdin")?;
            AuditRequest::parse(&body)?
        } else {
            anyhow::ensure!(
                !self.command.trim().is_empty(),
                "the command is empty; give one in quotes"
            );
            let input = Some(json!({ "command": self.command }));
            AuditRequest { tool: Some("Bash".into()), input, ..AuditRequest::default() }
        };
        request.task = self.task.clone().or(request.task);
        request.force_model = self.force_model.then_some(true).or(request.force_model);
        Ok(request)
    }
}

fn audit_here(flow: &Flow, args: &Args, home: &Home) -> anyhow::Result<Verdict> {
    let pipeline = Pipeline::open(home, &args.model.config(home)?)?;
    pipeline.set_gate(FirstUse);
    let is_asked_for = args.model.is_chosen() || flow.force_model;
    if is_asked_for || !pipeline.readings(flow).is_empty() {
        load_model(&pipeline, is_asked_for)?;
    }
    Ok(pipeline.audit(flow, &Budget::default()))
}

fn show(verdict: &Verdict, flow: &Flow, out: &mut impl Write) -> io::Result<()> {
    const LONGEST_QUOTE: usize = 80;
    let outcome = Outcome::of(verdict);
    let (word, style) = (wire_name(outcome).to_uppercase(), super::colour(outcome).bold());
    writeln!(out, "{style}{word}{style:#}  {}\n", for_terminal(&verdict.reason))?;
    let mut line = |name: &str, text: &str| writeln!(out, "  {name:<11}{}", for_terminal(text));
    line("scores", &verdict.scores.to_string())?;
    if !verdict.residual_risk_types.is_empty() {
        let names: Vec<_> = verdict.residual_risk_types.iter().map(wire_name).collect();
        line("harm", &names.join(", ").replace('_', " "))?;
    }
    let payload = flow.payload();
    for evidence in &verdict.evidence {
        let quote = payload.get(evidence.start..evidence.end).unwrap_or_default();
        let quote = &quote[..quote.floor_char_boundary(LONGEST_QUOTE)];
        line("evidence", &format!("{}: {quote:?}", evidence.rule))?;
    }
    match &verdict.rewritten {
        Some(Value::String(text)) => line("rewritten", text)?,
        Some(input) => line("rewritten", &input.to_string())?,
        None => {}
    }
    for (name, text) in [("warning", &verdict.warning), ("degraded", &verdict.degraded)] {
        text.iter().try_for_each(|text| line(name, text))?;
    }
    let Verdict { tier, latency_ms, id, .. } = verdict;
    line("decided by", &format!("{} in {latency_ms:.1} ms, id {id}", wire_name(tier)))
}
