//! `sluice log`.

mod view;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anstream::eprintln;
use jiff::{Span, Timestamp, ZonedDateTime};
use serde::Serialize;

use crate::config::Home;
use crate::trail::{Entry, Outcome, Summary, Trail};

#[derive(clap::Args)]
pub struct Args {
    /// Explain the flow with this id
    #[arg(group = "mode", conflicts_with = "Filter")]
    id: Option<String>,
    /// Go on printing entries as they come
    #[arg(long, short, group = "mode")]
    follow: bool,
    /// Sum up the entries, with what observe mode would have stopped
    #[arg(long, group = "mode")]
    summary: bool,
    /// Check the hash chain; exit 1 if it is broken
    #[arg(long, group = "mode", conflicts_with = "Filter")]
    verify: bool,
    /// How many of the latest entries to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    last: usize,
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Filters")]
    filter: Filter,
}

#[derive(clap::Args)]
struct Filter {
    /// Only flows that ended so; `block` takes in `hold`
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    decision: Vec<Outcome>,
    /// Only sessions whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only flows with evidence from a rule whose name starts so
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only entries that hold this text
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only entries since an age (90m, 2h, 7d), a date or a time
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
}

pub fn run(args: &Args, home: &Home) -> anyhow::Result<ExitCode> {
    let trail = &Trail::new(home);
    let printer = &mut Printer { out: anstream::stdout(), json: args.json };
    if args.verify {
        let found = trail.verify()?;
        printer.print(&found, view::verification)?;
        return Ok(u8::from(found.broken.is_some()).into());
    } else if let Some(id) = &args.id {
        for entry in trail.history(id)? {
            printer.print(&entry, view::explanation)?;
        }
    } else if args.summary {
        let mut summary = Summary::default();
        for entry in args.filter.newest_first(trail)? {
            summary.add(&entry?);
        }
        printer.print(&summary, view::summary)?;
    } else {
        list(args, trail, printer)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list(args: &Args, trail: &Trail, printer: &mut Printer) -> anyhow::Result<()> {
    // Started first, so that nothing falls between the list and what follows it.
    let follower = args.follow.then(|| trail.follow()).transpose()?;
    let latest =
        args.filter.newest_first(trail)?.take(args.last).collect::<io::Result<Vec<_>>>()?;
    for entry in latest.iter().rev() {
        printer.print(entry, view::line)?;
    }
    let Some(mut follower) = follower else {
        if latest.is_empty() && !args.json {
            eprintln!("The trail has no such entries.");
        } else if latest.iter().filter_map(Entry::flow).any(|flow| flow.observed) && !args.json {
            eprintln!(
                "Observe mode stopped nothing. `sluice log --summary` shows what it would have."
            );
        }
        return Ok(());
    };
    loop {
        match follower.poll()? {
            Some(entry) if latest.iter().any(|listed| listed.hash == entry.hash) => {}
            Some(entry) if args.filter.admits(&entry) => printer.print(&entry, view::line)?,
            Some(_) => {}
            None => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

impl Filter {
    fn newest_first(
        &self,
        trail: &Trail,
    ) -> anyhow::Result<impl Iterator<Item = io::Result<Entry>>> {
        // Lines without this text need no parsing.
        let needed = self.grep.as_ref().or(self.session.as_ref()).or(self.rule.as_ref());
        let entries = trail.search(&needed.map(|text| as_in_json(text)).unwrap_or_default())?;
        // Writers take the time before they take turns, so entries are only nearly in order.
        let is_near = |entry: &Entry| {
            self.since.is_none_or(|since| since.duration_since(entry.time).as_secs() < 60)
        };
        Ok(entries
            .take_while(move |entry| entry.as_ref().map_or(true, is_near))
            .filter(|entry| entry.as_ref().map_or(true, |entry| self.admits(entry))))
    }

    fn admits(&self, entry: &Entry) -> bool {
        let verdict = entry.flow().map(|flow| &flow.verdict);
        let is_wanted = |outcome| {
            self.decision.contains(&outcome)
                || outcome == Outcome::Hold && self.decision.contains(&Outcome::Block)
        };
        let mut rules =
            verdict.into_iter().flat_map(|verdict| &verdict.evidence).map(|it| &it.rule);
        let holds = |text: &String| {
            serde_json::to_string(entry).is_ok_and(|line| line.contains(&as_in_json(text)))
        };
        (self.decision.is_empty() || verdict.map(Outcome::of).is_some_and(is_wanted))
            && self.rule.as_ref().is_none_or(|name| rules.any(|rule| rule.starts_with(name)))
            && self
                .session
                .as_ref()
                .is_none_or(|id| entry.session.iter().any(|it| it.starts_with(id)))
            && self.since.is_none_or(|since| entry.time >= since)
            && self.grep.as_ref().is_none_or(holds)
    }
}

/// `text` as it stands inside a JSON string.
fn as_in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let now = ZonedDateTime::now();
    let age = || now.checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let local = || {
        text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(now.time_zone().clone()).ok()
    };
    let since = text.parse().ok().or_else(|| Some(age().or_else(local)?.timestamp()));
    since.ok_or("give an age such as 2h or 7d, or a date such as 2027-01-31")
}

struct Printer {
    out: anstream::Stdout,
    json: bool,
}

impl Printer {
    fn print<T: Serialize>(&mut self, item: &T, view: fn(&T) -> String) -> io::Result<()> {
        match self.json {
            // The stream that strips colour also drops U+007F, which JSON leaves unescaped.
            true => writeln!(io::stdout(), "{}", serde_json::to_string(item)?),
            false => writeln!(self.out, "{}", view(item)),
        }
    }
}
