//! What handlers take from a request, and how they refuse one.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::request::{parse_json, too_large};
use crate::budget::{Budget, TIMEOUT_HEADER};
use crate::flow::MAX_PAYLOAD;
use crate::redact::redact;

/// A refusal. It has no `decision`, so no client can take it for an allow.
#[derive(Debug, Serialize, ToSchema)]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The cause and the remedy.
    error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl std::fmt::Display) -> Self {
        // A message may quote the request.
        const LONGEST: usize = 1000;
        let mut error = String::from(redact(&format!("{message:#}")));
        if error.len() > LONGEST {
            error.replace_range(error.floor_char_boundary(LONGEST).., "…");
        }
        Self { status, error }
    }

    pub fn bad_request(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        let failure = Self::new(StatusCode::INTERNAL_SERVER_ERROR, error);
        tracing::error!(cause = ?failure.error, "a request failed");
        failure
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        response
            .headers_mut()
            .extend(advice.map(|(name, it)| (name, HeaderValue::from_static(it))));
        response
    }
}

/// A body within the size limit, whatever its content type.
pub struct Payload(pub Vec<u8>);

impl Payload {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        parse_json(&self.0).map_err(ApiError::bad_request)
    }
}

impl<S: Sync> FromRequest<S> for Payload {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        // Most clients send a whole body before they read, and would see only a broken pipe if it
        // were refused at once. So this much of one is read and thrown away.
        const MOST_DRAINED: usize = 8 * MAX_PAYLOAD;
        let refusal = || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, too_large());
        let headers = request.headers();
        let stated =
            headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        let most = if headers.contains_key(header::EXPECT) { MAX_PAYLOAD } else { MOST_DRAINED };
        if stated.is_some_and(|stated: usize| stated > most) {
            return Err(refusal());
        }
        let mut chunks = request.into_body().into_data_stream();
        let (mut body, mut size) = (Vec::new(), 0);
        while size <= MOST_DRAINED
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|_| ApiError::bad_request("the request was cut off"))?;
            size += chunk.len();
            if size <= MAX_PAYLOAD {
                body.extend_from_slice(&chunk);
            }
        }
        if size > MAX_PAYLOAD { Err(refusal()) } else { Ok(Self(body)) }
    }
}

/// The one who waits for an answer. A handler is dropped when its connection closes, and with it
/// this, which cancels the work.
pub struct Caller {
    budget: Budget,
}

impl Caller {
    pub fn budget(&self) -> Budget {
        self.budget.clone()
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.budget.cancel();
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Some(timeout) = request.headers.get(TIMEOUT_HEADER) else {
            return Ok(Self { budget: Budget::default() });
        };
        let millis: u32 =
            timeout.to_str().ok().and_then(|it| it.parse().ok()).ok_or_else(|| {
                ApiError::bad_request(format!(
                    "{TIMEOUT_HEADER} must be a whole number of milliseconds"
                ))
            })?;
        // The rest is for an answer on rules to get back in time.
        Ok(Self { budget: Budget::within(Duration::from_millis(millis.into()).mul_f32(0.9)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_ends_with_its_caller_or_before_its_deadline() {
        let request = axum::http::Request::builder().header(TIMEOUT_HEADER, 1_000_000).body(());
        let caller = Caller::from_request_parts(&mut request.unwrap().into_parts().0, &()).await;
        let budget = caller.as_ref().unwrap().budget();
        assert!(!budget.is_spent() && budget.remaining().unwrap() < Duration::from_secs(1000));
        drop(caller);
        assert!(budget.is_spent());
    }
}
