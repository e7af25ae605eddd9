//! One review: turns in which the model looks for evidence, until it decides or must.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifest::{Limits, Manifest};
use super::tools::Toolbox;
use super::{Arbiter, Case, Ruling};
use crate::budget::Budget;
use crate::policy::Advice;
use crate::redact::{clip, for_terminal, redact};
use crate::remote::{self, Call, Errand, Message, Reply, Request, Tool, closed_object};

/// The longest reply, with room for a model that reasons first.
const REPLY_TOKENS: u64 = 4096;
/// For estimates. Code and prose take three or four.
const BYTES_PER_TOKEN: u64 = 3;
/// What the tools' and the answer's schemas add to a request.
const SCHEMA_TOKENS: u64 = 800;
const LONGEST_REASON: usize = 300;

const DECIDE: Tool = Tool {
    name: "decide",
    description: "Ends the review with your decision. Call it alone, once you have seen enough.",
    parameters: Answer::schema,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    decision: String,
    confidence: String,
    reason: String,
}

struct Hearing<'a> {
    arbiter: &'a Arbiter,
    case: &'a Case<'a>,
    budget: Budget,
    /// What the review has left, but for time.
    left: Limits,
    slowest_turn: Duration,
}

pub fn hear(
    arbiter: &Arbiter,
    case: &Case,
    manifest: &Manifest,
    budget: &Budget,
) -> anyhow::Result<Ruling> {
    let budget = budget.at_most(Duration::from_secs(manifest.limits.seconds));
    let mut hearing =
        Hearing { arbiter, case, budget, left: manifest.limits, slowest_turn: Duration::ZERO };
    let toolbox = Toolbox::new(&manifest.tools, case, &arbiter.home);
    let tools = [toolbox.tools(), vec![DECIDE]].concat();
    let system = redact(&manifest.system_prompt());
    let mut messages = vec![Message::User(case.brief()?)];
    let open = Request {
        system: &system,
        messages: &[],
        tools: &tools,
        schema: None,
        max_tokens: REPLY_TOKENS,
        weigh: false,
    };
    while tools.len() > 1 && hearing.can_look_further(&Request { messages: &messages, ..open }) {
        let Reply { calls, echo, .. } = hearing.ask(&Request { messages: &messages, ..open })?;
        match calls.as_slice() {
            // Free text is no decision, whatever it quotes. The closing turn asks for one.
            [] => break,
            [call] if call.name == DECIDE.name => return Answer::read(&call.arguments),
            _ => {}
        }
        let results = calls.into_iter().map(|call| hearing.serve(call, &toolbox)).collect();
        messages.extend([Message::Model(echo), Message::Results(results)]);
    }
    let closing = Request { messages: &messages, schema: Some(Answer::schema), ..open };
    Answer::read(&serde_json::from_str(&hearing.ask(&closing)?.text).unwrap_or_default())
}

impl Hearing<'_> {
    /// Whether there is enough left for this turn and a closing one after it.
    fn can_look_further(&self, request: &Request) -> bool {
        self.left.calls > 1
            && self.left.tool_calls > 0
            && self.left.tokens >= 3 * worst_cost(request)
            && self.budget.remaining().is_none_or(|time| time > 2 * self.slowest_turn)
    }

    fn ask(&mut self, request: &Request) -> anyhow::Result<Reply> {
        let worst = worst_cost(request);
        ensure!(self.left.calls > 0 && self.left.tokens >= worst, "the review's budget is spent");
        // A turn that times out is charged, and one that is never sent must not be.
        ensure!(!self.budget.is_spent(), remote::Error::OutOfTime);
        let Arbiter { client, day_book, .. } = self.arbiter;
        let (deposit, time_left) = day_book.deposit(worst, Timestamp::now())?;
        let (budget, started) = (self.budget.at_most(time_left), Instant::now());
        let errand =
            Errand { budget: &budget, session: self.case.session, flow: self.case.flow_id };
        let reply = client.chat(request, errand);
        let tokens = match &reply {
            // A gateway that does not count reports zero.
            Ok(reply) => Some(reply.usage.filter(|&tokens| tokens > 0).unwrap_or(worst)),
            Err(error) => was_billed(error).then_some(worst),
        };
        day_book.settle(deposit, tokens, started.elapsed())?;
        self.left.calls -= 1;
        self.left.tokens = self.left.tokens.saturating_sub(tokens.unwrap_or_default());
        self.slowest_turn = self.slowest_turn.max(started.elapsed());
        Ok(reply?)
    }

    /// Every call gets a result, as the APIs require.
    fn serve(&mut self, call: Call, toolbox: &Toolbox) -> remote::ToolResult {
        let outcome = match self.left.tool_calls.checked_sub(1) {
            _ if call.name == DECIDE.name => Err(redact("Read the other results, then decide.")),
            None => Err(redact("Refused: this review has no tool calls left.")),
            Some(left) => {
                self.left.tool_calls = left;
                toolbox.run(&call, &self.budget)
            }
        };
        call.result(outcome)
    }
}

fn worst_cost(request: &Request) -> u64 {
    request.size() as u64 / BYTES_PER_TOKEN + SCHEMA_TOKENS + request.max_tokens
}

/// Whether the model may have run, although no answer came.
fn was_billed(error: &remote::Error) -> bool {
    use remote::Error::*;
    matches!(error, OutOfTime | Declined | CutOff | Malformed)
}

impl Answer {
    fn schema() -> Value {
        closed_object(json!({
            "reason": { "type": "string", "description": "One sentence, in your own words." },
            "decision": { "type": "string", "enum": ["allow", "block"] },
            "confidence": { "type": "string", "enum": ["low", "medium", "high"] },
        }))
    }

    fn read(answer: &Value) -> anyhow::Result<Ruling> {
        let answer = answer.is_object().then(|| Self::deserialize(answer).ok()).flatten();
        let advised = answer.and_then(|answer| Some((answer.advice()?, answer.reason)));
        let (advice, reason) = advised.context("its reply is no decision")?;
        let words = reason.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut reason = clip(for_terminal(redact(&words).as_str()).into(), LONGEST_REASON);
        if !reason.ends_with(['.', '!', '?', '…']) {
            reason.push('.');
        }
        Ok(Ruling { advice, reason })
    }

    /// Anthropic's strict mode does not promise an enum's letter case.
    fn advice(&self) -> Option<Advice> {
        match (&*self.decision.to_lowercase(), &*self.confidence.to_lowercase()) {
            ("allow", "high") => Some(Advice::Allow),
            ("block", "high") => Some(Advice::Block),
            ("allow" | "block", "low" | "medium") => Some(Advice::Unsure),
            _ => None,
        }
    }
}
