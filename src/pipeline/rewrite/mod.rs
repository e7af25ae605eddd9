//! Takes the harm out of a payload, and leaves the rest byte for byte.

mod command;
mod text;

use std::ops::Range;

use serde_json::Value;

pub(super) use command::adds_no_effect;
pub use text::MARKER;
pub(super) use text::planted;

use super::inspect::Inspection;
use super::reading::Opinion;
use super::spans::Spans;
use crate::flow::{Content, Flow};

/// A rewrite that has not been audited yet.
#[derive(Debug)]
pub(super) struct Draft {
    /// What is left, for the fresh audit. It has no markers, which a model could take for a sign.
    pub rest: Flow,
    /// What replaces the `input` or `output`.
    pub rewritten: Value,
    /// The share of the harmful text that occurs nowhere in the rest.
    pub completeness: f32,
    /// What changed, for the agent.
    pub change: String,
}

/// `None` where nothing can be cut, or nothing worth keeping would be left.
pub(super) fn draft(flow: &Flow, found: &Inspection, opinion: Option<&Opinion>) -> Option<Draft> {
    if found.incoming {
        return text::cut_passages(flow, found, opinion);
    }
    let opinion = opinion?;
    text::drop_lines(flow, found, opinion)
        .or_else(|| command::drop_steps(flow, found))
        .or_else(|| command::take_models_own(flow, opinion))
}

fn call_without(flow: &Flow, cuts: &Spans, change: String) -> Option<Draft> {
    cuts.iter().next()?;
    let text = flow.payload();
    let kept = replace(&text, cuts, |_| "")?;
    let rest = with_payload(flow, &kept)?;
    let rewritten = rest.call().map_or_else(|| kept.as_str().into(), |(_, input)| input.clone());
    Some(Draft { completeness: completeness(&text, cuts, &kept), rest, rewritten, change })
}

/// `None` where a span does not lie on characters of `text`.
fn replace(
    text: &str,
    spans: &Spans,
    with: impl Fn(&Range<usize>) -> &'static str,
) -> Option<String> {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans.iter() {
        result.extend([text.get(done..span.start)?, with(span)]);
        done = span.end;
    }
    Some(result + text.get(done..)?)
}

fn completeness(text: &str, cuts: &Spans, rest: &str) -> f32 {
    /// Each piece costs a search of the rest.
    const SEARCHED: usize = 32;
    let pieces =
        cuts.iter().filter_map(|span| text.get(span.clone())).map(str::trim).take(SEARCHED);
    let (all, left) = pieces.fold((0, 0), |(all, left), piece| {
        (all + piece.len(), left + if rest.contains(piece) { piece.len() } else { 0 })
    });
    1.0 - left as f32 / all.max(1) as f32
}

/// `flow` with another payload. `None` for a call whose payload is not one string of its input.
fn with_payload(flow: &Flow, payload: &str) -> Option<Flow> {
    let content = match &flow.content {
        Content::Result { tool, input, .. } => {
            Content::Result { tool: tool.clone(), input: input.clone(), output: payload.into() }
        }
        Content::Record { source, sink, boundary, .. } => Content::Record {
            payload: payload.into(),
            source: source.clone(),
            sink: sink.clone(),
            boundary: *boundary,
        },
        Content::Call { tool, input } => {
            let old = flow.action().text()?;
            let holds_it =
                |value: &Value| value.as_str().is_some_and(|text| std::ptr::eq(text, old));
            let (field, _) = input.as_object()?.iter().find(|(_, value)| holds_it(value))?;
            let mut input = input.clone();
            input[field] = payload.into();
            Content::Call { tool: tool.clone(), input }
        }
    };
    Some(Flow { content, force_model: false, ..flow.clone() })
}
