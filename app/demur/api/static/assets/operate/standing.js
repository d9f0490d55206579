// Where each model stands: whether there is a promise, whether it holds, and what waits for people.

import { badge, element, facts, quiet } from "../shared/dom.js";
import { count, duration, inWords, percent } from "../shared/format.js";
import { errorChart } from "./chart.js";

const STATES = {
  none: ["No promise", "plain"],
  earning: ["Earning a promise", ""],
  awaiting_promotion: ["Ready to promote", "unsure"],
  holding: ["Promise in force", "good"],
  alarm: ["Alarm: promise withdrawn", "bad"],
  withdrawn: ["Promise withdrawn", "bad"],
};

export function standingView(standing) {
  const traffic = [
    ["Accepted", accepted(standing)],
    ["Waiting for review", waiting(standing), waitingDetail(standing.waiting)],
  ];
  // With segments, what is true of the whole model is said once, above them.
  const body = standing.segment_by
    ? [facts(traffic), standing.promises.map((promise) => segmentView(promise, standing))]
    : standing.promises.map((promise) => promiseView(promise, standing, traffic));
  return element("article", { className: "model" }, element("h2", { className: "section" }, standing.model), body);
}

function segmentView(promise, standing) {
  const title = promise.segment === null ? `${standing.segment_by}: not known` : `${standing.segment_by}: ${promise.segment}`;
  return element("div", { className: "segment" }, element("h3", {}, title), promiseView(promise, standing, []));
}

function promiseView(promise, standing, traffic) {
  const [state, tone] = STATES[promise.state] ?? [inWords(promise.state), ""];
  const summary = element("p", { className: "outcome" }, badge(state, tone), element("span", {}, promise.summary));
  const rows = [["Does it hold?", holds(promise)], ["Audits", audits(promise, standing), nextStep(promise)], ...traffic];
  const maxError = promise.guarantee?.max_error ?? standing.max_error;
  const chart = errorChart(promise.curve, { threshold: promise.threshold, maxError, markedAs: "the live threshold" });
  const awaited = standing.max_error && quiet("Once Demur has tried to certify a threshold, its errors are plotted here.");
  return element("div", { className: "promise" }, element("div", {}, summary, facts(rows)), chart ?? awaited);
}

function holds({ guarantee, state, watched, watched_wrong: wrong }) {
  const found = watched > 0 && `${percent(wrong / watched)} of the accepted answers that were audited are wrong`;
  if (state === "alarm") return found ? `No: ${found}.` : "No.";
  if (!guarantee) return null;
  if (!found) return "Not yet checked: no accepted answer has been audited since it was made.";
  if (wrong / watched > guarantee.max_error) return `In doubt: ${found}. That could still be chance, so there is no alarm.`;
  return `So far: ${found}.`;
}

function audits(promise, { audit_share: share }) {
  if (!share && !promise.audits_answered && !promise.audits_waiting) return "None are drawn.";
  return `${promise.audits_answered.toLocaleString("en")} answered, ${promise.audits_waiting} waiting. ${percent(share)} of traffic is drawn.`;
}

function nextStep({ audits_answered: answered, next_look_at: next, audits_needed: needed, guarantee }) {
  const steps = [];
  if (next > answered) steps.push(`${count(next - answered, "more audit")} until Demur next tries to certify a policy.`);
  if (!guarantee && needed > answered) steps.push(`A promise may take about ${count(needed - answered, "more audit")}.`);
  return steps.join(" ");
}

function accepted({ accepted_share: share, recent_decisions: decisions }) {
  return share === null ? "No decisions yet." : `${percent(share)} of the latest ${count(decisions, "decision")}.`;
}

function waiting({ model, waiting: { depth, oldest_age_s: age } }) {
  if (!depth) return "Nothing.";
  const link = element("a", { id: `queue-${model}`, href: `review?${new URLSearchParams({ model })}` }, count(depth, "item"));
  return [link, age !== null && `, the oldest for ${duration(age)}.`];
}

function waitingDetail({ audits, outages, without_text: withoutText }) {
  const kinds = [audits && count(audits, "audit"), outages && `${outages} from an outage`].filter(Boolean);
  const unseen = withoutText && `${withoutText} more can't be reviewed, as their text is not stored.`;
  return [kinds.length && `Among them: ${kinds.join(", ")}.`, unseen].filter(Boolean).join(" ");
}
