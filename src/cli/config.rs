//! `sluice config`.

use std::process::ExitCode;

use anstream::println;
use comfy_table::{Table, presets};

use crate::config::{self, Home, Origin, Setting};
use crate::redact::{for_terminal, redact_json};

#[derive(clap::Args)]
pub struct Args {
    /// Print the settings as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let mut settings = config::settings(home, &std::env::current_dir()?)?;
    for setting in &mut settings {
        setting.value = redact_json(&setting.value);
    }
    if args.json {
        println!("{}", serde_json::to_string_pretty(&settings)?);
        return Ok(ExitCode::SUCCESS);
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["Setting", "Value", "From"]);
    for Setting { key, value, origin } in settings {
        let value = if value.is_null() { "not set".into() } else { value.to_string() };
        let origin = match origin {
            Origin::Default => "default".into(),
            Origin::File(path) => path.display().to_string(),
        };
        table.add_row([key, value, origin].map(|cell| for_terminal(&cell).into_owned()));
    }
    println!("{}\n\nYour settings go in {}.", table.trim_fmt(), home.config().display());
    Ok(ExitCode::SUCCESS)
}
