//! One POST, with the retries that the APIs ask for.

use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap};
use reqwest::redirect::Policy;
use serde_json::Value;
use url::Url;

use super::key::Key;
use super::{Error, anthropic};
use crate::budget::{Budget, TIMEOUT_HEADER};
use crate::config::Api;
use crate::redact::{clip, for_terminal, redact};

const ATTEMPTS: u32 = 3;
/// The wait before the first retry where the service names none. It doubles.
const BACKOFF: Duration = Duration::from_millis(250);
/// A service that asks for a longer wait is tried again after this one.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// How long a caller with no deadline waits.
const PATIENCE: Duration = Duration::from_secs(120);
const CONNECT_TIME: Duration = Duration::from_secs(3);
const LARGEST_REPLY: u64 = 4 << 20;
const LONGEST_MESSAGE: usize = 200;

#[derive(Default)]
pub struct Transport {
    client: OnceLock<reqwest::Result<Client>>,
    /// The service has asked for no request before then, so every caller keeps to it.
    quiet_until: Mutex<Option<Instant>>,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    /// Null where it is not JSON.
    body: Value,
}

impl Transport {
    /// Sleeps through a wait that the service asked for, or fails at once if `budget` ends first.
    pub fn wait_for_turn(&self, budget: &Budget) -> Result<(), Error> {
        let quiet_until = *self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(wait) = quiet_until.and_then(|end| end.checked_duration_since(Instant::now())) {
            if wait >= time_left(budget) {
                return Err(Error::Busy(wait));
            }
            std::thread::sleep(wait);
        }
        if budget.is_spent() { Err(Error::OutOfTime) } else { Ok(()) }
    }

    pub fn post(
        &self,
        url: &Url,
        api: Api,
        key: &Key,
        body: &str,
        budget: &Budget,
    ) -> Result<Value, Error> {
        let mut attempt = 0;
        loop {
            let request = self.request(url, api, key, time_left(budget))?.body(body.to_owned());
            let response = exchange(request, budget)?;
            if (200..300).contains(&response.status) {
                return Ok(response.body);
            }
            if !response.is_passing() {
                return Err(response.error(key));
            }
            let backoff = (BACKOFF * (1 << attempt)).mul_f32(1.0 - fastrand::f32() / 4.0);
            let wait = retry_after(&response.headers, Timestamp::now()).unwrap_or(backoff);
            let mut quiet_until = self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner);
            *quiet_until = (*quiet_until).max(Some(Instant::now() + wait));
            drop(quiet_until);
            attempt += 1;
            match response.status {
                _ if attempt < ATTEMPTS => self.wait_for_turn(budget)?,
                429 | 503 | 529 => return Err(Error::Busy(wait)),
                _ => return Err(response.error(key)),
            }
        }
    }

    fn request(
        &self,
        url: &Url,
        api: Api,
        key: &Key,
        time: Duration,
    ) -> Result<RequestBuilder, Error> {
        // Text and key go to the configured host and no other: a redirect would carry both along,
        // and a cloned repository can set a hook's proxy variables.
        let client = self.client.get_or_init(|| {
            let builder = Client::builder().redirect(Policy::none()).no_proxy();
            let name = concat!("sluice/", env!("CARGO_PKG_VERSION"));
            builder.connect_timeout(CONNECT_TIME).user_agent(name).build()
        });
        let request = client.as_ref().map_err(unreachable)?.post(url.clone()).timeout(time);
        let request = request.header(CONTENT_TYPE, "application/json");
        let (request, name, prefix) = match api {
            Api::OpenAi | Api::Responses => (request, AUTHORIZATION.as_str(), "Bearer "),
            Api::Anthropic => {
                (request.header("anthropic-version", anthropic::VERSION), "x-api-key", "")
            }
            Api::Sluice => {
                let request = request.header(TIMEOUT_HEADER, time.as_millis() as u64);
                (request, AUTHORIZATION.as_str(), "Bearer ")
            }
        };
        Ok(key.header(prefix).into_iter().fold(request, |it, value| it.header(name, value)))
    }
}

fn time_left(budget: &Budget) -> Duration {
    budget.remaining().unwrap_or(PATIENCE)
}

fn exchange(request: RequestBuilder, budget: &Budget) -> Result<Response, Error> {
    let response =
        request.send().map_err(|error| match error.is_timeout() && !error.is_connect() {
            true => Error::OutOfTime,
            false => unreachable(&error),
        })?;
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let mut body = Vec::new();
    match response.take(LARGEST_REPLY).read_to_end(&mut body) {
        Err(_) if budget.is_spent() => Err(Error::OutOfTime),
        Err(_) => Err(Error::CutOff),
        Ok(_) => Ok(Response {
            status,
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        }),
    }
}

fn unreachable(error: &reqwest::Error) -> Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    Error::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
}

impl Response {
    /// Whether the same request may succeed later. An account with no credit also gets 429.
    fn is_passing(&self) -> bool {
        let is_final = self.headers.get("x-should-retry").is_some_and(|advice| advice == "false")
            || self.is_of_kind(&["quota", "credit", "spend_limit", "usage_limit"]);
        matches!(self.status, 408 | 409 | 429 | 500..) && !is_final
    }

    fn is_of_kind(&self, words: &[&str]) -> bool {
        let error = &self.body["error"];
        let kinds =
            [&error["type"], &error["code"], &error["details"]["error_code"]].map(Value::as_str);
        kinds.iter().flatten().any(|kind| words.iter().any(|word| kind.contains(word)))
    }

    fn error(&self, key: &Key) -> Error {
        let places = [&self.body["error"]["message"], &self.body["error"], &self.body["message"]];
        let message = places.into_iter().find_map(Value::as_str).unwrap_or("no reason given");
        // Anthropic and vLLM say this in words alone.
        let overflows = self.is_of_kind(&["context_length", "context_size"])
            || ["prompt is too long", "maximum context length"]
                .iter()
                .any(|it| message.contains(it));
        let status = self.status;
        match status {
            // The message may quote part of the key.
            401 | 403 => Error::Unauthorized(status),
            _ if status == 413 || overflows => Error::TooLong,
            300..=399 => {
                Error::Status { status, message: "redirects are not followed; check `url`".into() }
            }
            _ => {
                let message = for_terminal(redact(&key.mask(message)).as_str()).into_owned();
                Error::Status { status, message: clip(message, LONGEST_MESSAGE) }
            }
        }
    }
}

/// `Retry-After` holds seconds or a date. A service may add a finer header of its own.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.parse().ok().filter(|it: &f64| !it.is_nan());
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(date.duration_since(now).as_secs_f64())
    };
    let in_millis = number("retry-after-ms").map(|millis| millis / 1000.0);
    let seconds = in_millis.or_else(|| number("retry-after")).or_else(until_date)?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        for (name, value, millis) in [
            ("retry-after", "2", Some(2000)),
            ("retry-after", "0.5", Some(500)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Wed, 21 Oct 2015 07:28:30 GMT", Some(30_000)),
            ("retry-after", "Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
            ("retry-after", "1e400", Some(3_600_000)),
            ("retry-after", "NaN", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now).map(|wait| wait.as_millis()), millis, "{value}");
        }
    }
}
