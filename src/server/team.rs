//! Lends this machine's model to others, which keep their own rules, sessions and trail.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::api::Shared;
use super::extract::{ApiError, Caller, Payload};
use crate::auditor::{JudgeError, Record};
use crate::config::Api;
use crate::remote::{Assessed, MOST_RECORDS};

pub const ROUTE: &str = "/v1/assess";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AssessRequest {
    /// At most 32.
    records: Vec<Record>,
}

/// Have the model assess records for another machine; the team's token is enough
#[utoipa::path(post, path = "/v1/assess", request_body = AssessRequest, responses(
    (status = 200, description = "The model's reports", body = Assessed),
    (status = 424, description = "No model is ready, or it failed", body = ApiError),
    (status = 503, description = "The model has no room or no time", body = ApiError),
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
        let no_model =
            || ApiError::new(StatusCode::FAILED_DEPENDENCY, "it has no model of its own ready");
        // Two servers that borrow from each other would pass a request round for ever.
        let borrows =
            app.pipeline.config.shared_model.as_ref().is_some_and(|it| it.api == Api::Sluice);
        let judge = app.pipeline.judge().filter(|_| !borrows).ok_or_else(no_model)?;
        judge.vouch(&budget).map_err(refusal)?;
        let assessments = judge.assess(&records, &budget).map_err(refusal)?;
        Ok(Json(Assessed { assessments, fingerprint: judge.fingerprint() }))
    });
    work.await
}

fn refusal(error: JudgeError) -> ApiError {
    let status = match error {
        JudgeError::Busy | JudgeError::OutOfTime => StatusCode::SERVICE_UNAVAILABLE,
        JudgeError::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
        JudgeError::Failed(_) | JudgeError::Unfit(_) => StatusCode::FAILED_DEPENDENCY,
    };
    ApiError::new(status, error)
}
