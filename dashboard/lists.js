// The lists on the left: flows, session timelines and skills.

import { clock, duration, empty, h } from "./dom.js";
import { isStopped, outcome } from "./trail.js";

const ROWS_SHOWN = 200;
const STEPS_SHOWN = 40;
const LABELS = { allow: "allowed", rewrite: "rewritten", hold: "held", block: "blocked" };

export function badge(flow) {
  const tone = outcome(flow);
  if (flow.verdict.warning && tone === "allow") return h("span.badge.rewrite", null, "warned");
  if (flow.observed && tone !== "allow") return h(`span.badge.${tone}`, null, `would ${tone}`);
  return h(
    `span.badge.${flow.answer === "approved" ? "allow" : tone}`,
    null,
    flow.answer ?? LABELS[tone],
  );
}

const gist = (text) => text.slice(0, 300).replace(/\s+/g, " ");

function row(flow, selected) {
  const { id, latency_ms: latency } = flow.verdict;
  return h(
    "button.row",
    { dataset: { key: id }, ariaCurrent: String(id === selected) },
    h("time", null, clock(flow.time)),
    badge(flow),
    h(
      "span.tool",
      { title: flow.is_result ? "A result" : "" },
      flow.is_result && "↳ ",
      flow.tool ?? flow.source,
    ),
    h("code", null, gist(flow.payload)),
    h("span.latency", null, duration(latency)),
  );
}

export function flowList(flows, selected, whenEmpty) {
  if (flows.length === 0) return empty(whenEmpty);
  const rest = flows.length - ROWS_SHOWN;
  return [
    flows.slice(0, ROWS_SHOWN).map((flow) => row(flow, selected)),
    rest > 0 && empty(`${rest} older flows are not shown. The filter or “sluice log” finds them.`),
  ];
}

export function sessionList(sessions, selected) {
  if (sessions.length === 0) return empty("No agent session has been seen yet.");
  return sessions.slice(0, ROWS_SHOWN).map((session) => timeline(session, selected));
}

function timeline({ id, entries }, selected) {
  const flows = entries.filter((entry) => entry.event === "flow");
  const stopped = flows.filter(isStopped).length;
  const step = (entry) =>
    entry.event === "flow"
      ? h(`li.${outcome(entry)}`, null, row(entry, selected))
      : h("li.prompt", null, h("time", null, clock(entry.time)), h("q", null, gist(entry.text)));
  const earlier = entries.length - STEPS_SHOWN;
  return h(
    "article.session",
    null,
    h("h2", null, flows[0]?.harness ?? "session", " ", h("code.muted", null, gist(id))),
    h(
      "p.muted",
      null,
      `${flows.length} flows, ${stopped} with an objection`,
      flows.length > 0 && ` · ${flows[0].cwd}`,
    ),
    h(
      "ol",
      null,
      earlier > 0 && h("li.prompt", null, `${earlier} earlier steps`),
      entries.slice(-STEPS_SHOWN).map(step),
    ),
  );
}

export function skillList(skills) {
  if (skills.length === 0)
    return empty("No skill has been reviewed yet. “sluice scan DIR” reviews one.");
  return skills.map(({ name, path, digest, decision, reason, time }) =>
    h(
      "article.skill",
      null,
      h("h2", null, h(`span.badge.${decision}`, null, LABELS[decision]), " ", name),
      h("p", null, reason),
      h("p.muted", null, `${clock(time)} · ${path} · ${digest.slice(0, 12)}`),
    ),
  );
}
