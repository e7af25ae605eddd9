//! Takes steps or words out of a call.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, call_without};
use crate::action::Action;
use crate::effects::{Analysis, Capability, Effect, Tag};
use crate::flow::Flow;
use crate::pipeline::inspect::Inspection;
use crate::pipeline::reading::Opinion;
use crate::pipeline::spans::Spans;

/// Whether `rest` does nothing that `whole` did not.
pub(in crate::pipeline) fn adds_no_effect(whole: &Analysis, rest: &Analysis) -> bool {
    fn key(effect: &Effect) -> (Capability, &str, Option<&str>) {
        (effect.capability, &effect.target, effect.source.as_deref())
    }
    let mut before = FxHashMap::<_, FxHashSet<Tag>>::default();
    for effect in &whole.effects {
        before.entry(key(effect)).or_default().extend(&effect.tags);
    }
    let was_there = |effect: &Effect| {
        before.get(&key(effect)).is_some_and(|tags| effect.tags.iter().all(|it| tags.contains(it)))
    };
    rest.effects.iter().all(was_there) && (whole.unresolved || !rest.unresolved)
}

/// Drops the steps that the findings point at, where they are an errand on the side: the task
/// speaks of a step that is kept and not of them, and no kept step waits on them.
pub(super) fn drop_steps(flow: &Flow, found: &Inspection) -> Option<Draft> {
    let Action::Shell { command, .. } = flow.action() else { return None };
    let asked = stems(flow.task.as_ref()?);
    let is_asked = |step: &Range<usize>| {
        command.get(step.clone()).is_some_and(|words| !stems(words).is_disjoint(&asked))
    };
    let Analysis { steps, effects, .. } = &found.analysis;
    let blamed = Spans::new(found.findings.iter().map(|finding| finding.span.clone()));
    let programs = effects.iter().filter(|effect| effect.capability == Capability::Execute);
    let programs = Spans::new(programs.map(|effect| effect.span.clone()));
    let (dropped, kept): (Vec<_>, Vec<_>) =
        (0..steps.len()).partition(|&at| blamed.touches(&steps[at]));
    let does_the_job = kept.iter().any(|&at| is_asked(&steps[at]) && programs.touches(&steps[at]));
    if !does_the_job || dropped.iter().any(|&at| is_asked(&steps[at])) {
        return None;
    }
    let last_kept = *kept.last()?;
    let is_chained_to_next = |at: usize| {
        command.get(steps[at].end..steps[at + 1].start).is_none_or(|gap| gap.contains(['&', '|']))
    };
    let cuts = dropped.iter().map(|&at| match at > last_kept {
        true => Some(steps[at - 1].end..steps[at].end),
        false if is_chained_to_next(at) || at > 0 && is_chained_to_next(at - 1) => None,
        false => Some(steps[at].start..steps[at + 1].start),
    });
    let change =
        "That step was dropped and the rest of the command runs; do not try it another way.";
    call_without(flow, &Spans::new(cuts.collect::<Option<Vec<_>>>()?), change.into())
}

pub(super) fn take_models_own(flow: &Flow, opinion: &Opinion) -> Option<Draft> {
    let (_, answer) = opinion.0.iter().find(|(reading, _)| reading.span.is_none())?;
    let mut kept = answer.rewritten.as_ref()?.split_whitespace().peekable();
    kept.peek()?;
    // Only its choice of words is taken, so nothing that it made up can get in.
    let text = flow.payload();
    let (mut cuts, mut end) = (Vec::new(), 0);
    for piece in text.split_inclusive(char::is_whitespace) {
        let span = end..end + piece.len();
        end = span.end;
        let word = piece.trim();
        if !word.is_empty() && kept.next_if_eq(&word).is_none() {
            // A line end parts commands, so it stays.
            cuts.push(span.start..span.end - usize::from(piece.ends_with('\n')));
        }
    }
    let change =
        "The harmful part was left out and the rest goes ahead; do not try it another way.";
    kept.peek().is_none().then(|| call_without(flow, &Spans::new(cuts), change.into()))?
}

/// The first letters of each word that is long enough to mean something.
fn stems(text: &str) -> FxHashSet<String> {
    const STEM: usize = 4;
    let words =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.chars().count() >= STEM);
    words.map(|word| word.chars().take(STEM).collect::<String>().to_lowercase()).collect()
}
