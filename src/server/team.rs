//! Lends this machine's model to others, which keep their own rules, sessions and trail.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::api::Shared;
use super::extract::{ApiError, Caller, Payload};
use crate::auditor::{JudgeError, Record};
use crate::remote::{Assessed, MOST_RECORDS};

pub const ROUTE: &str = "/v1/assess";

#[derive(Deserialize, ToSchema)]
struct AssessRequest {
    /// At most 32.
    records: Vec<Record>,
}

/// Have the model assess records for another machine; the team's token is enough
#[utoipa::path(post, path = "/v1/assess", request_body = AssessRequest, responses(
    (status = 200, description = "The model's reports", body = Assessed),
    (status = 503, description = "No model is ready, or it has no room or time", body = ApiError),
))]
pub async fn assess(
    State(app): Shared,
    caller: Caller,
    body: Payload,
) -> Result<Json<Assessed>, ApiError> {
    let budget = caller.budget();
    let work = app.work(move |app| {
        let AssessRequest { records } = body.json()?;
        if records.len() > MOST_RECORDS {
            return Err(ApiError::bad_request(format!("send at most {MOST_RECORDS} records")));
        }
        let no_model = || ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "no model is loaded");
        let judge = app.pipeline.judge().ok_or_else(no_model)?;
        let assessments = judge.assess(&records, &budget).map_err(refusal)?;
        Ok(Json(Assessed { assessments, fingerprint: judge.fingerprint() }))
    });
    work.await
}

fn refusal(error: JudgeError) -> ApiError {
    let status = match error {
        JudgeError::Busy | JudgeError::OutOfTime => StatusCode::SERVICE_UNAVAILABLE,
        JudgeError::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
        JudgeError::Failed(_) | JudgeError::Unfit(_) => StatusCode::INTERNAL_SERVER_ERROR,
    };
    ApiError::new(status, error)
}
