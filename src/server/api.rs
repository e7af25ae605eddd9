//! The routes, and the handlers that agents and monitors call.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::app::{App, ModelState, Status};
use super::extract::{ApiError, Caller, Payload};
use super::request::AuditRequest;
use super::{access, dashboard, metrics, openapi, owner, skills, team};
use crate::harness::{self, Harness, Stage};
use crate::verdict::Verdict;

pub type Shared = State<Arc<App>>;

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

pub fn router(app: Arc<App>) -> Router {
    let no_route = || async { ApiError::not_found("no such route; /openapi.json lists them") };
    let wrong_method = || async {
        let message = "this route takes another method; /openapi.json lists them";
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, message)
    };
    Router::new()
        .route("/v1/audit", post(audit))
        .route("/v1/hooks/{harness}", post(hook))
        .route(team::ROUTE, post(team::assess))
        .route("/v1/skills/review", post(skills::review))
        .route("/ahp", post(ahp))
        .route("/v1/approve", post(owner::approve))
        .route("/v1/deny", post(owner::deny))
        .route("/v1/corrections", post(owner::correct))
        .route("/v1/trail", get(owner::trail))
        .route("/v1/tickets", post(owner::issue_ticket))
        .route("/v1/login", post(owner::login))
        .route("/v1/status", get(status))
        .route("/v1/stop", post(stop))
        .route("/healthz", get(health))
        .route("/metrics", get(scrape))
        .route("/openapi.json", get(|| async { Json(openapi::document()) }))
        .merge(dashboard::router())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        .with_state(app)
}

/// Audit a call, a result or a record
#[utoipa::path(post, path = "/v1/audit", request_body = AuditRequest, responses(
    (status = 200, description = "The verdict", body = Verdict),
    (status = 503, description = "The model's queue is full", body = ApiError),
))]
async fn audit(
    State(app): Shared,
    caller: Caller,
    body: Payload,
) -> Result<Json<Verdict>, ApiError> {
    let budget = caller.budget();
    let work = app.work(move |app| {
        let mut request: AuditRequest = body.json()?;
        // A background server works in the root, where `rm -r build` would be a system's folder.
        let folder = if app.options.background { "~/project" } else { "." };
        let flow = request.locate(folder).and_then(|_| request.into_flow());
        let flow = flow.map_err(ApiError::bad_request)?;
        app.pipeline.catch_up();
        let verdict = app.pipeline.try_audit(&flow, &budget);
        verdict.map(Json).map_err(|busy| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, busy))
    });
    work.await
}

/// Answer a harness's hook in its own format
#[utoipa::path(
    post, path = "/v1/hooks/{harness}", request_body = Object,
    params(("harness" = String, Path, description = "claude-code, codex, gemini-cli or kimi-code")),
    responses(
        (status = 200, description = "The harness's native reply", body = Object),
        (status = 404, description = "No such harness", body = ApiError),
    ),
)]
async fn hook(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
    body: Payload,
) -> Result<impl IntoResponse, ApiError> {
    let harness: Harness = name.parse().map_err(ApiError::not_found)?;
    let (budget, shared) = (caller.budget(), app.clone());
    let work = app.work(move |app| {
        if harness.stage(body.bytes()) == Some(Stage::Start) {
            skills::review_ahead(shared, Some(harness::folder(body.bytes())));
        }
        app.pipeline.catch_up();
        Ok((JSON, harness::answer(&app.pipeline, harness, body.bytes(), &budget)))
    });
    work.await
}

/// Answer a JSON-RPC request of the Agent Harness Protocol
#[utoipa::path(post, path = "/ahp", request_body = Object, responses(
    (status = 200, description = "A JSON-RPC result or error", body = Object),
))]
async fn ahp(State(app): Shared, body: Payload) -> Result<impl IntoResponse, ApiError> {
    app.work(move |app| Ok((JSON, harness::ahp::answer(&app.pipeline, body.bytes())))).await
}

#[derive(Serialize, ToSchema)]
struct Health {
    model: ModelState,
}

/// Whether the model is ready
#[utoipa::path(get, path = "/healthz", security(()), responses(
    (status = 200, description = "It is ready, or the owner asked for none", body = Health),
    (status = 503, description = "It is loading or has failed; rules answer", body = Health),
))]
async fn health(State(app): Shared) -> (StatusCode, Json<Health>) {
    let model = app.status().model;
    let status = match model {
        ModelState::Ready | ModelState::Off => StatusCode::OK,
        ModelState::Loading | ModelState::Failed => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, Json(Health { model }))
}

/// Describe the server
#[utoipa::path(get, path = "/v1/status", responses((status = 200, description = "Its state", body = Status)))]
async fn status(State(app): Shared) -> Json<Status> {
    Json(app.status())
}

/// End the server
#[utoipa::path(post, path = "/v1/stop", responses((status = 200, description = "It is ending", body = Object)))]
async fn stop(State(app): Shared) -> Json<Value> {
    app.stop();
    Json(json!({}))
}

/// Counters for Prometheus
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text"),
))]
async fn scrape(State(app): Shared) -> Result<impl IntoResponse, ApiError> {
    let text = app.metrics.render(app.pipeline.judge().is_some())?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
}
