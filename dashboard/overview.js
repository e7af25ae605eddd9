// The totals, the tier funnel and the latency plot.

import { bar, duration, h, percent } from "./dom.js";
import { outcome } from "./trail.js";

export const TIERS = { precheck: "Rules", auditor: "Model", arbiter: "Arbiter" };

const OUTCOMES = { allow: "Allowed", rewrite: "Rewritten", hold: "Held", block: "Blocked" };
/** The plot runs from 10 µs to 100 s, on a logarithmic scale. */
const [LOWEST_POWER, POWERS, BINS_A_POWER] = [-2, 7, 5];

const card = (title, aside, ...body) =>
  h("div.card", null, h("h2", null, title, h("span.muted", null, aside)), body);

export const overview = (flows) => [totals(flows), funnel(flows), latency(flows)];

function totals(flows) {
  const total = ([tone, label]) =>
    h(
      `div.total.${tone}`,
      null,
      h("b", null, flows.filter((flow) => outcome(flow) === tone).length),
      label,
    );
  return card(
    "Verdicts",
    `latest ${flows.length} flows`,
    h("div.totals", null, Object.entries(OUTCOMES).map(total)),
  );
}

function funnel(flows) {
  const order = Object.keys(TIERS);
  const stage = (tier, index) => {
    const reached = flows.filter(({ verdict }) => order.indexOf(verdict.tier) >= index).length;
    const share = reached / (flows.length || 1);
    return [
      h("span", null, TIERS[tier]),
      bar(share, "accent"),
      h("b", null, reached),
      h("span.muted", null, percent(share)),
    ];
  };
  return card("Tier funnel", "flows that reached each", h("div.funnel", null, order.map(stage)));
}

function latency(flows) {
  const times = flows.map(({ verdict }) => verdict.latency_ms).sort((a, b) => a - b);
  const quantile = (share) => duration(times[Math.ceil(share * times.length) - 1]);
  const counts = new Array(POWERS * BINS_A_POWER).fill(0);
  for (const ms of times) {
    const bin = Math.floor((Math.log10(ms) - LOWEST_POWER) * BINS_A_POWER);
    counts[Math.min(Math.max(bin, 0), counts.length - 1)] += 1;
  }
  const edge = (bin) => duration(10 ** (LOWEST_POWER + bin / BINS_A_POWER));
  const column = (count, bin) =>
    h("span", {
      title: `${count} from ${edge(bin)} to ${edge(bin + 1)}`,
      // The square root keeps a few slow flows visible beside many fast ones.
      style: { height: percent(Math.sqrt(count / Math.max(1, ...counts))) },
    });
  const ticks = Array.from({ length: POWERS }, (_, power) =>
    h("span", null, edge(power * BINS_A_POWER)),
  );
  const summary = times.length > 0 ? `median ${quantile(0.5)} · p95 ${quantile(0.95)}` : "";
  const plot = h(
    "div.histogram",
    { role: "img", ariaLabel: `Latency: ${summary}` },
    counts.map(column),
  );
  return card("Latency", summary, plot, h("div.ticks", { ariaHidden: "true" }, ticks));
}
