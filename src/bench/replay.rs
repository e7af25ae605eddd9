//! Audits the flows on the owner's trail again, and records nothing.

use std::collections::BTreeMap;

use super::Latencies;
use crate::budget::Budget;
use crate::pipeline::Pipeline;
use crate::trail::{Event, Trail};
use crate::verdict::Tier;

/// The latencies of the last `most` flows, by the tier that closes each now.
pub fn replay(
    trail: &Trail,
    pipeline: &Pipeline,
    most: usize,
) -> anyhow::Result<BTreeMap<Tier, Latencies>> {
    let home = dirs::home_dir().unwrap_or_default();
    let mut flows = Vec::new();
    for entry in trail.search("")? {
        let entry = entry?;
        if let Event::Flow(flow) = entry.event {
            flows.push(crate::flow::Flow { session: entry.session, ..flow.to_flow(&home) });
        }
        if flows.len() == most {
            break;
        }
    }
    anyhow::ensure!(!flows.is_empty(), "the trail has no flows to replay yet");
    let mut by_tier: BTreeMap<Tier, Vec<f64>> = BTreeMap::new();
    for verdict in flows.iter().rev().map(|flow| pipeline.audit(flow, &Budget::default())) {
        by_tier.entry(verdict.tier).or_default().push(verdict.latency_ms);
    }
    Ok(by_tier.into_iter().map(|(tier, times)| (tier, Latencies::new(times))).collect())
}
