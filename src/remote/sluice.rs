//! `POST /v1/assess` of another machine's `sluice serve`.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::key::Key;
use super::{Client, Errand, Error};
use crate::flow::Boundary;
use crate::redact::Redacted;
use crate::verdict::Assessment;

/// How many records one request may hold.
pub const MOST_RECORDS: usize = 32;

/// What a model is shown of a flow, in the form in which it may leave the machine.
#[derive(Serialize)]
pub struct SharedRecord {
    pub boundary: Boundary,
    pub task: Option<Redacted>,
    pub source: Redacted,
    pub sink: Redacted,
    pub payload: Redacted,
    pub surroundings: Redacted,
    pub signal: f32,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Assessed {
    /// One a record, in order.
    pub assessments: Vec<Assessment>,
    /// Changes whenever the server's checkpoint, templates or head do.
    pub fingerprint: String,
}

impl Client {
    pub fn assess(&self, records: &[SharedRecord], errand: Errand) -> Result<Assessed, Error> {
        let key = Key::read(&self.endpoint, &self.home)?;
        let body = key.mask(&json!({ "records": records }).to_string());
        let news = if records.is_empty() { String::new() } else { body.clone() };
        let reply = serde_json::from_value(self.send(&key, body, &news, errand)?).ok();
        let is_whole = |reply: &Assessed| {
            reply.assessments.len() == records.len() && reply.assessments.iter().all(is_in_range)
        };
        reply.filter(is_whole).ok_or(Error::Malformed)
    }
}

fn is_in_range(Assessment { scores, threshold, .. }: &Assessment) -> bool {
    [scores.risk, scores.uncertainty, scores.exploitability, scores.impact, *threshold]
        .iter()
        .all(|score| (0.0..=1.0).contains(score))
}
