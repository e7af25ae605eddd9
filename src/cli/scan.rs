//! `sluice scan`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::eprintln;
use serde_json::json;

use super::judging::{ask_server, load_model};
use super::{ModelArgs, printable};
use crate::budget::Budget;
use crate::config::{Home, owners_home};
use crate::pipeline::Pipeline;
use crate::redact::for_terminal;
use crate::skills::{self, Installed, Package, Remark, Review};
use crate::trail::Outcome;
use crate::verdict::{Decision, wire_name};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's folder, or one file of instructions
    #[arg(value_name = "DIR", required_unless_present = "installed", conflicts_with = "installed")]
    path: Option<PathBuf>,
    /// Review the skills, instructions and MCP servers that your agents would load here
    #[arg(long)]
    installed: bool,
    /// Let this exact content pass from now on, whatever a review finds
    #[arg(long, conflicts_with = "installed")]
    trust: bool,
    /// Judge on rules alone
    #[arg(long, conflicts_with = "model")]
    no_model: bool,
    /// Print the review as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let pipeline = Pipeline::open(home, &args.model.config(home)?)?;
    let mut scanner = Scanner { args, pipeline, may_load: !args.no_model };
    let Some(path) = &args.path else { return scanner.installed() };
    let package = Package::read(path)?;
    if args.trust {
        skills::trust(home, &package)?;
    }
    let review = scanner.review(&package)?;
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&review)?)?;
    } else {
        show(&review, &mut anstream::stdout())?;
    }
    Ok(super::exit_code(review.decision))
}

struct Scanner<'a> {
    args: &'a Args,
    pipeline: Pipeline,
    /// The model is wanted, and loading it has not been tried.
    may_load: bool,
}

impl Scanner<'_> {
    /// One package that cannot be read does not hide the others.
    fn installed(&mut self) -> anyhow::Result<ExitCode> {
        let (owner, cwd) = (owners_home()?, std::env::current_dir()?);
        let (mut reviews, mut errors) = (Vec::new(), Vec::new());
        for package in (Installed { cwd: &cwd, home: &owner }).packages() {
            match package {
                Ok(package) => reviews.push(self.review(&package)?),
                Err(error) => errors.push(format!("{error:#}")),
            }
        }
        let decision = reviews.iter().map(|it| it.decision).max().unwrap_or(Decision::Allow);
        if self.args.json {
            let report = json!({ "decision": decision, "packages": reviews, "errors": errors });
            writeln!(io::stdout(), "{report}")?;
        } else {
            let mut out = anstream::stdout();
            reviews.iter().try_for_each(|review| show(review, &mut out))?;
            let refused = reviews.iter().filter(|it| it.decision == Decision::Block).count();
            writeln!(out, "{} reviewed, {refused} refused.", reviews.len())?;
        }
        errors.iter().for_each(|error| eprintln!("sluice: {}", printable(error)));
        let is_incomplete = decision == Decision::Allow && !errors.is_empty();
        Ok(if is_incomplete { ExitCode::FAILURE } else { super::exit_code(decision) })
    }

    fn review(&mut self, package: &Package) -> anyhow::Result<Review> {
        if let Some(review) = skills::known(&self.pipeline, package) {
            return Ok(review);
        }
        let is_asked_for = self.args.model.is_chosen();
        if self.may_load && !is_asked_for && !package.is_settings {
            let request = json!({ "path": package.path });
            if let Some(review) = ask_server(&self.pipeline.home, "/v1/skills/review", &request)? {
                return Ok(review);
            }
        }
        if self.may_load && (is_asked_for || !skills::records(&self.pipeline, package).is_empty()) {
            self.may_load = false;
            load_model(&self.pipeline, is_asked_for)?;
        }
        Ok(skills::review(&self.pipeline, package, &Budget::default()))
    }
}

fn show(review: &Review, out: &mut impl Write) -> io::Result<()> {
    let outcome = match review.decision {
        Decision::Allow => Outcome::Allow,
        _ if review.escalate => Outcome::Hold,
        _ => Outcome::Block,
    };
    let (word, style) = (wire_name(outcome).to_uppercase(), super::colour(outcome).bold());
    let plain = |text: &str| for_terminal(text).replace('\n', " ");
    let path = plain(review.path.as_deref().unwrap_or_default());
    writeln!(out, "{style}{word}{style:#}  {}  {path}", plain(&review.name))?;
    writeln!(out, "  {}", plain(&review.reason))?;
    for Remark { file, line, rule, grade, reason, .. } in &review.findings {
        let remark = format!("{file}:{line}  {reason} ({rule})");
        writeln!(out, "  {:<10}{}", wire_name(grade), plain(&remark))?;
    }
    if let Some(cause) = &review.degraded {
        writeln!(out, "  It was not read in full: {}.", plain(cause))?;
    }
    if review.decision == Decision::Block {
        let path = shlex::try_quote(&path).unwrap_or_default();
        writeln!(out, "  If you have read it and want it as it is: sluice scan --trust {path}")?;
    }
    writeln!(out)
}
