// Searching decisions, and looking into one.

import { get } from "../shared/api.js";
import { badge, button, byId, element, facts, fill, plainText, quiet, table } from "../shared/dom.js";
import { Exchange } from "../shared/exchange.js";
import { inWords, moment, probability, shortened } from "../shared/format.js";
import { clearNotice } from "../shared/notice.js";
import { outcomeBadge, signalsView } from "../shared/signals.js";
import { openDialog } from "./dialog.js";

const PAGE = 25;
const HEADINGS = ["Question", "Outcome", "Confidence", "Verdict", "Model", "When"];

export class Search {
  #session;
  #latest = null;

  constructor(session) {
    this.#session = session;
  }

  run() {
    const { decision, since, until, ...filters } = Object.fromEntries(new FormData(byId("search")));
    const instant = (local) => local && new Date(local).toISOString();
    if (decision.trim()) return this.#show([], async () => ({ items: [await get(`decisions/${encodeURIComponent(decision.trim())}`)] }));
    const query = Object.entries({ ...filters, since: instant(since), until: instant(until) }).map(([name, value]) => [name, value.trim()]);
    return this.#show([], (cursor) => get("decisions", [...query, ["limit", PAGE], ["cursor", cursor]]));
  }

  clear() {
    this.#latest = null;
    fill(byId("decisions"));
  }

  /** Adds the page at `cursor` to those found already. */
  async #show(found, fetchPage, cursor = null) {
    const attempt = (this.#latest = Symbol());
    if (!cursor) fill(byId("decisions"), quiet("Searching…"));
    try {
      const { items, next_cursor: next } = await fetchPage(cursor);
      if (attempt !== this.#latest) return;
      const all = [...found, ...items];
      const more = next && button("Show more", () => this.#show(all, fetchPage, next));
      fill(byId("decisions"), all.length ? table(HEADINGS, all.map(row)) : quiet("No decision matches."), more);
      if (cursor) byId("decisions").querySelectorAll("tbody button")[found.length]?.focus();
      clearNotice();
    } catch (error) {
      if (attempt !== this.#latest) return;
      if (!cursor) fill(byId("decisions"));
      this.#session.report(error, () => this.#show(found, fetchPage, cursor));
    }
  }
}

function row(decision) {
  const asked = decision.messages.findLast(({ role }) => role === "user")?.text || decision.question || decision.id;
  const { label, review } = decision;
  const verdict = label ? (label.correct ? "right" : "wrong") : (review?.state ?? "–");
  return [
    button(shortened(asked, 90), () => describe(decision), { className: "link", dir: "auto" }),
    outcomeBadge(decision),
    probability(decision.confidence),
    review?.audit ? `${verdict} (audit)` : verdict,
    decision.model ?? "–",
    moment(decision.created_at),
  ];
}

function describe(decision) {
  const { label, metadata, review, rescored } = decision;
  const record = facts([
    ["Id", decision.id],
    ["When", moment(decision.created_at)],
    ["Policy", decision.policy],
    ["Metadata", metadata && JSON.stringify(metadata)],
    ["Review", review && `${inWords(review.closed_as ?? review.state)}${review.audit ? ", as an audit" : ""}`],
    ["Scored again", rescored && [outcomeBadge(rescored), ` ${rescored.explanation}`]],
  ]);
  const below = [
    label && [element("h2", {}, "Verdict"), labelView(label)],
    [element("h2", {}, "The numbers"), signalsView(decision)],
    [element("h2", {}, "Record"), record],
  ];
  const exchange = new Exchange(decision, { showDoubts: true, wrongParts: label?.wrong_parts, below });
  const outcome = element("p", { className: "outcome" }, outcomeBadge(decision), element("span", {}, decision.explanation));
  openDialog("Decision", [outcome, exchange.element], { wide: true });
  exchange.chooseWeakest();
}

function labelView(label) {
  return facts([
    ["It was", [label.correct ? badge("Right", "good") : badge("Wrong", "bad"), ` by ${label.given_by}, ${moment(label.created_at)}`]],
    ["Right answer", label.gold],
    ["Correction", label.correction && plainText(label.correction)],
    ["Comment", label.comment && plainText(label.comment)],
  ]);
}
