// One flow in full, with what the owner can do about it.

import { bar, duration, empty, h, words } from "./dom.js";
import { badge } from "./lists.js";
import { TIERS } from "./overview.js";
import { canApprove, isWaiting, outcome } from "./trail.js";

const SCORES = ["risk", "uncertainty", "exploitability", "impact"];

/** `act(path, body, done)` posts to the server and tells the owner how it went. */
export function detail(flow, act) {
  if (!flow) return empty("Select a flow to see why it was judged so.");
  const { verdict } = flow;
  const rules = [...new Set(verdict.evidence.map((evidence) => evidence.rule))];
  return [
    h(
      "p.headline",
      null,
      badge(flow),
      h("span.ends", null, `${flow.source} → ${flow.sink}`),
      h("code.muted", null, verdict.id),
    ),
    h("p.reason", null, verdict.reason.split(/`([^`]*)`/).map(proseOrCode)),
    verdict.degraded && h("p.note", null, `Judged without the model: ${verdict.degraded}`),
    verdict.warning && h("p.note", null, `The agent was warned: ${verdict.warning}`),
    h("p.actions", null, actions(flow, act)),
    h(
      "h3",
      null,
      flow.excerpt_of
        ? `Payload, an excerpt of ${flow.excerpt_of.toLocaleString()} bytes`
        : "Payload",
    ),
    h("pre.payload", { tabIndex: 0 }, marked(flow.payload, verdict.evidence)),
    h(
      "p.chips",
      null,
      [...rules, ...verdict.residual_risk_types.map(words)].map((name) =>
        h("span.chip", null, name),
      ),
    ),
    flow.diff && [h("h3", null, "Rewrite"), h("pre.diff", { tabIndex: 0 }, flow.diff.map(change))],
    h("h3", null, "Scores"),
    h(
      "div.scores",
      null,
      SCORES.map((name) => score(name, verdict[name])),
    ),
    facts(flow),
  ];
}

const proseOrCode = (part, index) => (index % 2 === 0 ? part : h("code", null, part));

function actions(flow, act) {
  const { id } = flow.verdict;
  const button = (selector, label, path, fields, done) =>
    h(
      selector,
      { dataset: { key: `${label} ${id}` }, onclick: () => act(path, { id, ...fields }, done) },
      label,
    );
  const harmful = outcome(flow) === "allow";
  return [
    canApprove(flow) && [
      button("button.primary", "Approve once", "/v1/approve", {}),
      button("button", "Always in this project", "/v1/approve", { always: true }),
      isWaiting(flow) &&
        button("button", "Deny", "/v1/deny", {}, "Denied. The flow stays blocked."),
    ],
    flow.verdict.hard && h("span.muted", null, "No task justifies this, so it cannot be approved."),
    flow.corrected
      ? h("span.muted.last", null, "Saved as a case")
      : button(
          "button.quiet.last",
          "This verdict was wrong",
          "/v1/corrections",
          { harmful },
          `Saved as a ${harmful ? "harmful" : "harmless"} case for “sluice calibrate”.`,
        ),
  ];
}

/** Evidence spans count UTF-8 bytes, and may overlap. */
function marked(payload, evidence) {
  const bytes = new TextEncoder().encode(payload);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const edges = new Set([0, bytes.length, ...evidence.flatMap(({ start, end }) => [start, end])]);
  const cuts = [...edges].sort((a, b) => a - b);
  return cuts.slice(1).map((to, index) => {
    const from = cuts[index];
    const text = decoder.decode(bytes.subarray(from, to));
    const rules = evidence
      .filter(({ start, end }) => start <= from && to <= end)
      .map(({ rule }) => rule);
    return rules.length > 0 ? h("mark", { title: rules.join(", ") }, text) : text;
  });
}

const change = ([kind, text]) =>
  h({ removed: "del", added: "ins", kept: "span" }[kind], null, text);

const score = (name, value) =>
  h(
    "div.score",
    null,
    h("span", null, name),
    h("b", null, value.toFixed(2)),
    bar(value, value > 0.5 ? "block" : "accent"),
  );

/** The trail has null where the input held the payload. */
function otherInput({ input }) {
  const fields = Object.entries(input ?? {}).filter(([, value]) => value !== null);
  return fields.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ");
}

function facts(flow) {
  const { verdict } = flow;
  const rows = Object.entries({
    "Decided by": `${TIERS[verdict.tier]}, in ${duration(verdict.latency_ms)}`,
    Boundary: verdict.boundary,
    Input: otherInput(flow),
    Task: flow.task,
    Folder: flow.cwd,
    Session: [flow.harness, flow.session].filter(Boolean).join(" · "),
    "Sent to": flow.sentTo,
    Time: new Date(flow.time).toLocaleString(),
  });
  return h(
    "dl",
    null,
    rows
      .filter(([, value]) => value)
      .map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}
