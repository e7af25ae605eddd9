//! `sluice rules`.

use std::process::ExitCode;

use anstream::println;
use comfy_table::{Table, presets};

use crate::config::{Config, Home};
use crate::precheck::{Mismatch, Rules};
use crate::redact::for_terminal;
use crate::verdict::wire_name;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the rules, your allowances and your trusted hosts [default]
    List,
    /// Try every rule on its examples; exits 1 if one does not hold
    Test,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let config = Config::load(home)?;
    let rules = Rules::load_untested(home, &config)?;
    if matches!(args.action, Some(Action::Test)) {
        return Ok(test(&rules));
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["Rule", "Weight", "Risk", "From"]);
    for rule in rules.all() {
        let weight = if rule.hard { "hard".into() } else { format!("{:.2}", rule.weight) };
        let from =
            if rules.owners().iter().any(|own| own.id == rule.id) { "you" } else { "built in" };
        table.add_row([&for_terminal(&rule.id), weight.as_str(), &wire_name(rule.risk), from]);
    }
    println!("{}\n", table.trim_fmt());
    for allowance in rules.allowances() {
        let (project, capability) = (allowance.project.display(), wire_name(allowance.capability));
        println!(
            "{}",
            for_terminal(&format!("Allowed in {project}: {capability} {}", allowance.target))
        );
    }
    for host in &config.trusted_hosts {
        println!("Trusted host: {}", for_terminal(host));
    }
    println!("Your rules go in {}.", home.rules().display());
    Ok(ExitCode::SUCCESS)
}

fn test(rules: &Rules) -> ExitCode {
    let mismatches = rules.mismatches(rules.all());
    for Mismatch { rule, example, should_match } in &mismatches {
        let wanted = if *should_match { "should match" } else { "should not match" };
        println!("{}", for_terminal(&format!("{rule} {wanted}: {example}")));
    }
    let examples: usize =
        rules.all().iter().map(|rule| rule.matches.len() + rule.misses.len()).sum();
    println!(
        "{} of {examples} examples hold, in {} rules.",
        examples - mismatches.len(),
        rules.all().len()
    );
    ExitCode::from(u8::from(!mismatches.is_empty()))
}
