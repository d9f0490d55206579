// Where each model stands: whether there is a promise, whether it holds, and what waits for people.

import { badge, button, element, facts, folded, quiet, table } from "../shared/dom.js";
import { count, duration, inWords, moment, percent, shortened } from "../shared/format.js";
import { errorChart } from "./chart.js";
import { confirmChange, openDialog } from "./dialog.js";

const STATES = {
  none: ["No promise", "plain"],
  earning: ["Earning a promise", ""],
  awaiting_promotion: ["Ready to promote", "unsure"],
  holding: ["Promise in force", "good"],
  alarm: ["Alarm: promise withdrawn", "bad"],
  withdrawn: ["Promise withdrawn", "bad"],
};

const SEGMENTS_UNFOLDED = 3;
const URGENCY = ["alarm", "withdrawn", "awaiting_promotion"];

/** `page` has the `session`, and `refresh()` for after a change. */
export function standingView(standing, page) {
  const traffic = [
    ["Accepted", accepted(standing)],
    ["Waiting for review", waiting(standing), waitingDetail(standing.waiting)],
    ["Earlier audits", standing.rescoring && rescoring(standing, page)],
  ];
  // With segments, what is true of the whole model is said once, above them.
  const body = standing.segment_by
    ? [facts(traffic), segmentsView(standing)]
    : standing.promises.map((promise) => promiseView(promise, standing, traffic));
  const title = standing.model === "none" ? "Requests that name no model" : standing.model;
  const warnings = standing.warnings.map((warning) => element("p", { className: "failure" }, warning));
  return element("article", { className: "model" }, element("h2", { className: "section" }, title), warnings, body);
}

function rescoring({ model, rescoring: { state, summary, paid_calls: calls } }, { session, refresh }) {
  const approve = () =>
    confirmChange({
      title: `Score the earlier audits of ${model} again`,
      label: `Make about ${count(calls, "paid call")}`,
      content: element("p", {}, "A gateway will ask this model's judges about each audit. Reviewers' verdicts stay as they are."),
      path: "guarantees/rescore",
      body: () => ({ model, operator: session.name }),
      refresh,
    });
  return [summary, " ", state === "awaiting_approval" && button("Score them again", approve, { id: `rescore-${model}` })];
}

/** Many segments are a table, with those that need the operator first. */
function segmentsView(standing) {
  const { promises, segments, segment_by: key } = standing;
  const title = ({ segment }) => `${key}: ${segment}`;
  const view = (promise) => promiseView(promise, standing, []);
  if (promises.length <= SEGMENTS_UNFOLDED) {
    return promises.map((promise) => element("div", { className: "segment" }, element("h3", {}, title(promise)), view(promise)));
  }
  const row = (promise) => [
    button(shortened(promise.segment, 60), () => openDialog(title(promise), view(promise), { wide: true }), { className: "link" }),
    badge(...STATES[promise.state]),
    String(promise.audits_answered + promise.audits_held_up),
    promise.recent ? `${promise.recent.wrong} of ${promise.recent.judged}` : "–",
  ];
  const list = (some) => table([key, "State", "Audits answered", "Wrong of late"], some.map(row));
  const urgent = URGENCY.flatMap((state) => promises.filter((promise) => promise.state === state));
  const others = promises.filter((promise) => !urgent.includes(promise));
  const holding = promises.filter(({ state }) => state === "holding").length;
  const unlisted = segments > promises.length && quiet(`The ${segments - promises.length} smallest, which have no policy, are not listed.`);
  return [
    element("p", {}, `${count(segments, "segment")}, with a promise in force in ${holding}.`),
    urgent.length > 0 && list(urgent),
    others.length > 0 && folded(`${count(others.length, "segment")} with nothing to do`, list(others), unlisted),
  ];
}

function promiseView(promise, standing, traffic) {
  const [state, tone] = STATES[promise.state] ?? [inWords(promise.state), ""];
  const summary = element("p", { className: "outcome" }, badge(state, tone), element("span", {}, promise.summary));
  const rows = [["Does it hold?", holds(promise)], outside(promise, standing), ["Audits", audits(promise, standing), nextStep(promise)], ...traffic];
  const maxError = promise.guarantee?.max_error ?? standing.max_error;
  const chart = errorChart(promise.curve, { threshold: promise.threshold, maxError, markedAs: "the live threshold" });
  const awaited = standing.max_error && quiet("Once Demur has tried to certify a threshold, its errors are plotted here.");
  return element("div", { className: "promise" }, element("div", {}, summary, facts(rows)), chart ?? awaited);
}

const wrongOf = ({ wrong, judged }) => `${wrong} of ${count(judged, "audited answer")} (${percent(wrong / judged)})`;

function holds({ guarantee, state, recent, defers_everything: defers, watched, watched_wrong: wrong }) {
  if (state === "alarm") {
    const now = defers ? "Demur now defers every answer." : "Demur still accepts answers, with no promise.";
    return recent ? `No: since ${moment(recent.since)}, ${wrongOf(recent)} were accepted and wrong. ${now}` : `No. ${now}`;
  }
  if (!guarantee) return null;
  if (!watched) return "Not yet checked: no accepted answer has been audited since it was made.";
  const ofLate = recent.judged < watched ? `, and of late ${wrongOf(recent)}` : "";
  const found = `${wrongOf({ wrong, judged: watched })} were accepted under it and wrong${ofLate}`;
  const isOver = Math.max(wrong / watched, recent.wrong / recent.judged) > guarantee.max_error;
  return isOver ? `In doubt: ${found}. That could still be chance, so there is no alarm.` : `So far: ${found}.`;
}

function outside({ uncovered, guarantee, state }, { max_error: asked }) {
  if (!uncovered || state === "alarm") return null;
  const isOver = uncovered.wrong / uncovered.judged > (guarantee?.max_error ?? asked ?? 1);
  const why = guarantee && "They are of a form that the promise does not cover, or set their own threshold.";
  return ["With no promise", element("span", { className: isOver ? "failure" : "" }, `${wrongOf(uncovered)} were accepted and wrong.`), why];
}

function audits(promise, { model, audit_share: share }) {
  const { audits_answered: counted, audits_held_up: heldUp, audits_waiting: waits, audits_skipped: skipped } = promise;
  if (!share && !counted && !heldUp && !waits) return "None are drawn.";
  const search = `?${new URLSearchParams({ model, audit: true, review: "skipped" })}#decisions-title`;
  return [
    `${(counted + heldUp).toLocaleString("en")} answered, ${waits} waiting. ${percent(share)} of traffic is drawn. `,
    heldUp > 0 && `${heldUp.toLocaleString("en")} of them count only once the earlier ones do. `,
    skipped > 0 && [element("a", { href: search }, `${skipped} skipped or erased`), ", which count as wrong."],
  ];
}

function nextStep({ audits_answered: counted, audits_held_up: heldUp, next_look_at: next, audits_needed: needed, guarantee }) {
  const answered = counted + heldUp;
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
