//! Who may call: the Host and Origin checks, the bearer token and the client's version.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::app::App;
use super::client::{VERSION, VERSION_HEADER};
use super::extract::ApiError;
use super::{dashboard, metrics, team};

const TICKET_LIFE: Duration = Duration::from_secs(120);

/// The token, and the tickets that stand for it once. A browser is started with a ticket, since
/// every user of a machine can read a program's arguments.
pub struct Keys {
    token: String,
    /// Opens [`team::ROUTE`] alone.
    team_token: String,
    tickets: Mutex<Vec<(String, Instant)>>,
}

impl Keys {
    pub fn new(token: String, team_token: String) -> Self {
        Self { token, team_token, tickets: Mutex::default() }
    }

    pub fn issue_ticket(&self) -> anyhow::Result<String> {
        let ticket = random_token()?;
        self.live_tickets().push((ticket.clone(), Instant::now()));
        Ok(ticket)
    }

    /// Spends a ticket, for the token.
    pub fn redeem(&self, ticket: &str) -> Option<&str> {
        let mut tickets = self.live_tickets();
        let index = tickets.iter().position(|(issued, _)| is_same(issued, ticket))?;
        tickets.swap_remove(index);
        Some(&self.token)
    }

    fn live_tickets(&self) -> std::sync::MutexGuard<'_, Vec<(String, Instant)>> {
        let mut tickets = self.tickets.lock().unwrap_or_else(PoisonError::into_inner);
        tickets.retain(|(_, issued)| issued.elapsed() < TICKET_LIFE);
        tickets
    }
}

pub fn random_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("no random bytes: {error}"))?;
    Ok(hex::encode(bytes))
}

fn is_same(secret: &str, offered: &str) -> bool {
    secret.as_bytes().ct_eq(offered.as_bytes()).into()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Stands before every route, so a new one needs the token unless it is named here.
pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let route = metrics::route_of(&request);
    let response = match check(&app, request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    tracing::debug!(route, status = response.status().as_u16(), "answered");
    app.metrics.count_response(route, response.status());
    response
}

fn check(app: &App, path: &str, headers: &HeaderMap) -> Result<(), ApiError> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text("host");
    // A page on another site can point its own name at loopback. A shared server has many names.
    if app.address.ip().is_loopback() && !host.is_none_or(is_loopback) {
        let message = "the Host header must be localhost or a loopback address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    let is_own =
        |origin: &str| origin.split_once("://").is_some_and(|(_, site)| Some(site) == host);
    if !text("origin").is_none_or(is_own) {
        let message =
            "requests from another Origin are refused; use the page that `sluice open` shows";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    let is_public = matches!(path, "/healthz" | "/v1/login") || dashboard::has_file(path);
    let opens = |token: &str| {
        is_same(&app.keys.token, token)
            || path == team::ROUTE && is_same(&app.keys.team_token, token)
    };
    if !is_public && !bearer(headers).is_some_and(opens) {
        let message = "the token is missing or wrong; send `Authorization: Bearer TOKEN`, \
                       with the content of the file `token` in Sluice's home";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    let suits_any_version = matches!(path, "/v1/status" | "/v1/stop");
    if !suits_any_version && text(VERSION_HEADER).is_some_and(|version| version != VERSION) {
        let message = format!("this server is Sluice {VERSION}; end it with `sluice stop`");
        return Err(ApiError::new(StatusCode::PRECONDITION_FAILED, message));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    !host.contains('@')
        && host.parse().is_ok_and(|authority: Authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        })
}
