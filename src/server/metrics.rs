//! Counters in the OpenMetrics text format. Every label has a small fixed set of values.

use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::verdict::{Verdict, wire_name};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Metrics {
    registry: Registry,
    responses: Family<ResponseLabels, Counter>,
    verdicts: Family<VerdictLabels, Counter>,
    latency: Family<TierLabel, Histogram, fn() -> Histogram>,
    degraded: Counter,
    model_ready: Gauge,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct ResponseLabels {
    route: String,
    status: u16,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct VerdictLabels {
    decision: String,
    tier: String,
    held: bool,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct TierLabel {
    tier: String,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("sluice"),
            responses: Family::default(),
            verdicts: Family::default(),
            latency: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(5e-5, 2.5, 16))
            }),
            degraded: Counter::default(),
            model_ready: Gauge::default(),
        };
        let Self { registry, responses, verdicts, latency, degraded, model_ready } = &mut metrics;
        registry.register("http_responses", "HTTP responses", responses.clone());
        registry.register("verdicts", "Verdicts", verdicts.clone());
        registry.register_with_unit("audit", "Time to a verdict", Unit::Seconds, latency.clone());
        registry.register(
            "degraded",
            "Verdicts that lacked the model they needed",
            degraded.clone(),
        );
        registry.register("model_ready", "Whether a model is loaded", model_ready.clone());
        metrics
    }

    pub fn count_response(&self, route: String, status: StatusCode) {
        self.responses.get_or_create(&ResponseLabels { route, status: status.as_u16() }).inc();
    }

    pub fn count_verdict(&self, verdict: &Verdict) {
        let (decision, tier) = (wire_name(verdict.decision), wire_name(verdict.tier));
        self.latency
            .get_or_create(&TierLabel { tier: tier.clone() })
            .observe(verdict.latency_ms / 1e3);
        self.verdicts
            .get_or_create(&VerdictLabels { decision, tier, held: verdict.escalate })
            .inc();
        self.degraded.inc_by(verdict.degraded.is_some().into());
    }

    pub fn render(&self, model_ready: bool) -> anyhow::Result<String> {
        self.model_ready.set(model_ready.into());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}

/// The route's pattern, never the caller's own text.
pub fn route_of(request: &Request) -> String {
    request.extensions().get().map_or("other", MatchedPath::as_str).into()
}
