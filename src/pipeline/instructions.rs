//! A write to an agent's instructions is read line by line, so that one line can be dropped.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::inspect::Inspection;
use super::spans::{Spans, line_around, overlap};
use crate::action::Action;
use crate::flow::{Flow, MAX_PAYLOAD};
use crate::screen::{self, Screening};
use crate::verdict::{Finding, RiskType};

/// How many findings lend their weight to the lines that they stand in.
const WEIGHED: usize = 64;

/// Adds the lines that the call adds, and what the screen finds in them, to what the rules found.
pub(super) fn inspect(flow: &Flow, found: &mut Inspection) {
    let (text, action) = (flow.payload(), flow.action());
    let Some(before) = text_before(flow, action) else { return };
    let old_lines = lines(&before);
    let is_added = |span: &Range<usize>| {
        text[line_around(&text, span)].lines().any(|line| match action {
            Action::Patch { .. } => line.starts_with('+'),
            _ => !old_lines.contains(line.trim()),
        })
    };
    let Screening { findings, mut passages } = screen::screen_instructions(&text);
    passages.retain(|passage| is_added(&passage.span));
    found.findings.extend(findings.into_iter().filter(|finding| is_added(&finding.span)));
    let read = Spans::new(passages.iter().map(|passage| passage.span.clone()));
    let (on_lines, on_call): (Vec<_>, Vec<_>) =
        found.findings.iter().partition(|it| is_about_words(it) && read.touches(&it.span));
    for passage in &mut passages {
        let here = on_lines.iter().take(WEIGHED).filter(|it| overlap(&it.span, &passage.span));
        passage.suspicion = here.map(|finding| finding.weight).fold(passage.suspicion, f32::max);
    }
    let may_do_more_than_add = match action {
        Action::Edit { old, .. } => {
            !text.contains(old.trim()) && !old_lines.is_subset(&lines(&text))
        }
        Action::Patch { .. } => text.contains("\n-"),
        Action::Shell { .. } => true,
        _ => false,
    };
    found.read_whole = passages.is_empty() || may_do_more_than_add || !on_call.is_empty();
    found.routine &= passages.is_empty();
    found.passages = passages;
}

/// What the written text replaces. `None` where the call has no lines of its own to read.
fn text_before(flow: &Flow, action: Action) -> Option<String> {
    match action {
        Action::Edit { old, .. } => Some(old.into()),
        Action::Write { path, .. } => Some(read_text(&flow.cwd.join(path)).unwrap_or_default()),
        Action::Patch { .. } | Action::Remember { .. } => Some(String::new()),
        Action::Shell { command, .. } => command.contains("<<").then(String::new),
        _ => None,
    }
}

fn lines(text: &str) -> FxHashSet<&str> {
    text.trim_start_matches('\u{feff}').lines().map(str::trim).collect()
}

fn is_about_words(finding: &Finding) -> bool {
    use RiskType::*;
    matches!(finding.risk_type, MemoryPoisoning | PromptInjection | ForgedAuthority | Obfuscation)
}

/// The text of a regular file. Opening a pipe or a device could block.
fn read_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_PAYLOAD as u64)?;
    std::fs::read_to_string(path).ok()
}
