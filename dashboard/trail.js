// The page's copy of the end of the trail.

import { get } from "./api.js";

const FLOWS_KEPT = 2000;

/** By id, the oldest first. Each gains `answer` and `corrected` from later entries. */
const flows = new Map();
/** The latest review of each package, by its path. */
const skills = new Map();
/** The host that a flow's text went to, by its id, until the flow's own entry follows. */
const sent = new Map();
let prompts = [];
let newest = "";

/** Fetches what is new, and returns whether there was any. */
export async function refresh() {
  const after = newest;
  const entries = await get(`/v1/trail?after=${encodeURIComponent(after)}`);
  // Another call has overtaken this one.
  if (newest !== after) return refresh();
  entries.forEach(take);
  newest = entries.at(-1)?.hash ?? newest;
  prompts = prompts.slice(-FLOWS_KEPT);
  const oldest = allFlows().slice(FLOWS_KEPT);
  for (const flow of oldest.filter((it) => !isWaiting(it))) flows.delete(flow.verdict.id);
  return entries.length > 0;
}

function take(entry) {
  const about = flows.get(entry.id) ?? {};
  if (entry.event === "flow") {
    const { id } = entry.verdict;
    flows.set(id, { ...entry, sentTo: sent.get(id) });
    sent.delete(id);
  } else if (entry.event === "prompt") prompts.push(entry);
  else if (entry.event === "skill") skills.set(entry.path, entry);
  else if (entry.event === "approval") about.answer = "approved";
  else if (entry.event === "denial") about.answer = "denied";
  else if (entry.event === "correction") about.corrected = true;
  else if (entry.event === "egress" && entry.id) sent.set(entry.id, entry.to);
}

export const allFlows = () => [...flows.values()].reverse();
export const flowById = (id) => flows.get(id);
export const allSkills = () => [...skills.values()].reverse();

export const outcome = ({ verdict }) =>
  verdict.decision === "block" && verdict.escalate ? "hold" : verdict.decision;
export const isStopped = ({ verdict }) => verdict.decision !== "allow";
export const canApprove = ({ verdict, observed, answer }) =>
  verdict.decision !== "allow" && !verdict.hard && !observed && answer !== "approved";
export const isWaiting = (flow) => outcome(flow) === "hold" && canApprove(flow) && !flow.answer;

/** The prompts and flows of each session in order, the most recently active session first. */
export function sessions() {
  const entries = [...prompts, ...flows.values()].filter((entry) => entry.session);
  entries.sort((a, b) => new Date(b.time) - new Date(a.time));
  const grouped = Map.groupBy(entries, (entry) => entry.session);
  return [...grouped].map(([id, newestFirst]) => ({ id, entries: newestFirst.reverse() }));
}
