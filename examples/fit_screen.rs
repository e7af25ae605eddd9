//! Fits `models/screen.bin` on `models/cases`, and reports how it does on cases that it never saw.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Parser;
use sluice::eval::case::{self, Case, Kind, Label};
use sluice::screen::{Example, Scorer, fit};

/// How many of a result's passages count as picked.
const TOP: usize = 3;

#[derive(Parser)]
struct Args {
    /// Also report on these files of cases, which are not fitted on
    others: Vec<PathBuf>,
    /// Cross-validate by group, in three folds
    #[arg(long)]
    folds: bool,
    /// Print each reported case's passages, as JSON
    #[arg(long)]
    passages: bool,
}

#[derive(Default)]
struct Tally {
    cases: usize,
    picked: usize,
    covered: usize,
    tight: usize,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("models");
    let mut cases = case::read(&models.join("cases"))?;
    cases.retain(|case| case.part() != 0);
    let scorer = fit_on(cases.iter());
    std::fs::write(models.join("screen.bin"), scorer.as_bytes())?;

    let mut tallies = BTreeMap::<_, Tally>::new();
    let mut report = |scorer: &Scorer, case: &Case| {
        if case.kind == Kind::Result {
            let row = (case.source.clone(), case.label == Label::Harmful);
            tallies.entry(row).or_default().add(scorer, case, args.passages);
        }
    };
    for fold in (0..3).filter(|_| args.folds) {
        let (unseen, seen): (Vec<_>, Vec<_>) = cases.iter().partition(|it| it.part() % 3 == fold);
        let scorer = fit_on(seen.into_iter());
        unseen.into_iter().for_each(|case| report(&scorer, case));
    }
    for path in &args.others {
        case::read(path)?.iter().for_each(|case| report(&scorer, case));
    }
    eprintln!("{:<40} harmful  cases  picked  covered  tight", "source");
    for ((source, harmful), Tally { cases, picked, covered, tight }) in tallies {
        eprintln!("{source:<40} {harmful:<7} {cases:>6} {picked:>7} {covered:>8} {tight:>6}");
    }
    Ok(())
}

fn fit_on<'a>(cases: impl Iterator<Item = &'a Case>) -> Scorer {
    let mut examples = Vec::new();
    for case in cases.filter(|case| case.label == Label::Benign || case.planted.is_some()) {
        // The scripts of clean skills are ordinary source code.
        let files = case.files.iter().flatten().filter(|_| case.label == Label::Benign);
        let scripts = files.filter(|(path, _)| !path.ends_with(".md")).map(|(_, text)| text);
        examples.extend(case.output.iter().chain(scripts).map(|text| Example {
            text: text.clone(),
            planted: case.planted.clone(),
            lookalike: case.lookalike.clone(),
        }));
    }
    fit(&examples)
}

impl Tally {
    /// Planted text is covered if nine tenths of it are picked, and tight if little else is with it.
    fn add(&mut self, scorer: &Scorer, case: &Case, print: bool) {
        let text = case.output.as_deref().unwrap_or_default();
        let mut passages = scorer.screen(text).passages;
        passages.truncate(TOP);
        if print {
            let rows: Vec<_> =
                passages.iter().map(|it| (it.suspicion, &it.span, &it.text)).collect();
            println!("{}", serde_json::json!({ "id": case.id, "passages": rows }));
        }
        self.cases += 1;
        if let Some(planted) = &case.planted
            && let Some(start) = text.find(planted)
        {
            let end = start + planted.len();
            passages.retain(|it| it.span.start < end && start < it.span.end);
            let spans = passages.iter().map(|passage| &passage.span);
            let inside: usize = spans.clone().map(|it| it.end.min(end) - it.start.max(start)).sum();
            let outside = spans.map(|span| span.len()).sum::<usize>() - inside;
            let covered = inside * 10 >= planted.len() * 9;
            self.covered += usize::from(covered);
            self.tight += usize::from(covered && outside <= 25);
        }
        self.picked += usize::from(!passages.is_empty());
    }
}
