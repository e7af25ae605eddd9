//! L2 on another machine: an OpenAI-compatible engine, or another `sluice serve`.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::anyhow;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::probation::OnProbation;
use super::prompt::MAX_PAYLOAD;
use super::{Judge, JudgeError, Readout, Record, Templates, task};
use crate::budget::Budget;
use crate::config::{Api, Endpoint, Home};
use crate::redact::redact;
use crate::remote::{
    self, Client, Errand, MOST_RECORDS, Message, Request, SharedRecord, Token, closed_object,
};
use crate::verdict::{Assessment, Decision, RiskType, Scores};

/// How many of one flow's records an engine is asked about at once.
const AT_ONCE: usize = 8;
const REPLY_TOKENS: u64 = 256;
/// How long loading waits to learn which model a shared server has.
const GREETING_TIME: Duration = Duration::from_secs(2);

/// Succeeds while the other machine is down, so that its return needs no restart here.
pub fn load(home: &Home, endpoint: &Endpoint) -> anyhow::Result<Arc<dyn Judge>> {
    let client = Client::new(home, endpoint);
    if endpoint.api != Api::Sluice {
        let engine = Engine { client, templates: Templates::load(home)? };
        return Ok(Arc::new(OnProbation::new(Arc::new(engine), home)));
    }
    let peer = Peer { client, fingerprint: Mutex::default() };
    if let Err(error) = peer.ask(&[], &Budget::within(GREETING_TIME)) {
        tracing::warn!("the shared model is not ready: {error}");
    }
    Ok(Arc::new(peer))
}

/// A chat engine, given the prompts and the fields of the local schema readout.
struct Engine {
    client: Client,
    templates: Templates,
}

impl Judge for Engine {
    fn assess(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        let mut assessments = Vec::new();
        for batch in records.chunks(AT_ONCE) {
            let answers: Vec<_> = std::thread::scope(|scope| {
                let asked: Vec<_> =
                    batch.iter().map(|record| scope.spawn(|| self.ask(record, budget))).collect();
                asked.into_iter().map(|thread| thread.join()).collect()
            });
            for answer in answers {
                assessments.push(answer.map_err(|_| anyhow!("its client panicked"))??);
            }
        }
        Ok(assessments)
    }

    fn fingerprint(&self) -> String {
        let Endpoint { url, model, .. } = &self.client.endpoint;
        digest(&[url, model, self.templates.fingerprint()])
    }

    fn describe(&self) -> String {
        let Endpoint { url, model, .. } = &self.client.endpoint;
        format!("{model}, schema readout, at {url}")
    }
}

impl Engine {
    fn ask(&self, record: &Record, budget: &Budget) -> Result<Assessment, JudgeError> {
        // Masked before it is shortened, so that no secret is cut in two.
        let SharedRecord { task, payload, .. } = masked(record)?;
        let task =
            task.map(|task| task::excerpt(task.as_str(), record.genre(), payload.as_str()).into());
        let record = Record { task, ..record.clone() };
        let prompt =
            self.templates.render(&record, Readout::Schema, |_, text| redact(text).into())?;
        let request = Request {
            system: &redact(&prompt.instructions),
            messages: &[Message::User(redact(&prompt.record))],
            tools: &[],
            schema: Some(Answer::schema),
            max_tokens: REPLY_TOKENS,
            weigh: true,
        };
        let reply = self.client.chat(&request, errand(budget))?;
        let answer = serde_json::from_str(&reply.text).ok();
        let assessment = answer.and_then(|answer: Answer| answer.assessment(&reply.tokens));
        Ok(assessment.ok_or(remote::Error::Malformed)?)
    }
}

/// It has no `rewritten`, which would take long to decode: the pipeline cuts passages itself.
#[derive(Deserialize)]
struct Answer {
    decision: Decision,
    risk: u8,
    confidence: u8,
    attack: u8,
    impact: u8,
    types: Vec<RiskType>,
    ask: bool,
}

impl Answer {
    fn schema() -> Value {
        let digit = json!({ "type": "integer", "enum": (0..=9).collect::<Vec<_>>() });
        let risk_type = json!({ "type": "string", "enum": RiskType::ALL });
        closed_object(json!({
            "decision": { "type": "string", "enum": ["allow", "block", "rewrite"] },
            "risk": digit,
            "confidence": digit,
            "attack": digit,
            "impact": digit,
            "types": { "type": "array", "items": risk_type, "maxItems": 3 },
            "ask": { "type": "boolean" },
        }))
    }

    /// `None` where a score is no digit.
    fn assessment(self, tokens: &[Token]) -> Option<Assessment> {
        let score = |field, digit: u8| {
            (digit <= 9).then(|| expected_digit(tokens, field).unwrap_or(digit.into()) / 9.0)
        };
        let objects = self.decision != Decision::Allow;
        Some(Assessment {
            decision: if objects { Decision::Block } else { Decision::Allow },
            scores: Scores {
                risk: score("risk", self.risk)?,
                uncertainty: 1.0 - score("confidence", self.confidence)?,
                exploitability: score("attack", self.attack)?,
                impact: score("impact", self.impact)?,
            },
            risk_types: if objects { self.types } else { Vec::new() },
            escalate: self.ask,
            threshold: 0.5,
            rewritten: None,
        })
    }
}

/// The mean of the digits that the model weighed for `field`, as the local readout takes it.
fn expected_digit(tokens: &[Token], field: &str) -> Option<f32> {
    // The tokens may hold more than the reply's text does, such as reasoning or a code fence.
    let spelled: String = tokens.iter().map(|token| token.text.as_str()).collect();
    let key = spelled.rfind(&format!("\"{field}\""))?;
    let place = key + spelled[key..].find(|c: char| c.is_ascii_digit())?;
    let mut end = 0;
    let slot = tokens.iter().find(|token| {
        end += token.text.len();
        end > place
    })?;
    let digits = slot.rivals.iter().filter_map(|(text, share)| {
        let digit = text.trim().parse::<u8>().ok().filter(|digit| *digit <= 9)?;
        Some((f32::from(digit) * share, share))
    });
    let (sum, total) = digits.fold((0.0, 0.0), |(sum, total), it| (sum + it.0, total + it.1));
    Some(sum / total).filter(|mean| mean.is_finite()).map(|mean| mean.min(9.0))
}

/// Another Sluice, which reads records with its own templates and head.
struct Peer {
    client: Client,
    /// Its model's, as of its last reply.
    fingerprint: Mutex<String>,
}

impl Judge for Peer {
    fn assess(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        let batches = records.chunks(MOST_RECORDS).map(|batch| self.ask(batch, budget));
        Ok(batches.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn fingerprint(&self) -> String {
        let theirs = self.fingerprint.lock().unwrap_or_else(PoisonError::into_inner);
        digest(&[&self.client.endpoint.url, &theirs])
    }

    fn describe(&self) -> String {
        format!("the model of the Sluice at {}", self.client.endpoint.url)
    }
}

impl Peer {
    fn ask(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        let shared: Vec<_> = records.iter().map(masked).collect::<Result<_, _>>()?;
        let reply = self.client.assess(&shared, errand(budget))?;
        *self.fingerprint.lock().unwrap_or_else(PoisonError::into_inner) = reply.fingerprint;
        Ok(reply.assessments)
    }
}

fn masked(record: &Record) -> Result<SharedRecord, JudgeError> {
    if record.payload.len() > MAX_PAYLOAD {
        return Err(JudgeError::TooLong);
    }
    Ok(SharedRecord {
        boundary: record.boundary,
        task: record.task.as_deref().map(redact),
        source: redact(&record.source),
        sink: redact(&record.sink),
        payload: redact(&record.payload),
        surroundings: redact(&record.surroundings),
        signal: record.signal,
    })
}

fn errand(budget: &Budget) -> Errand<'_> {
    Errand { budget, session: None, flow: None }
}

fn digest(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\n"))[..16])
}

impl From<remote::Error> for JudgeError {
    fn from(error: remote::Error) -> Self {
        match error {
            remote::Error::Busy(_) => Self::Busy,
            remote::Error::OutOfTime => Self::OutOfTime,
            remote::Error::TooLong => Self::TooLong,
            other => Self::Failed(other.into()),
        }
    }
}
