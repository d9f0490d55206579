// Searching decisions, and looking into one.

import { isLettered } from "../shared/answer.js";
import { get } from "../shared/api.js";
import { badge, button, byId, element, facts, fill, plainText, quiet, table } from "../shared/dom.js";
import { Exchange } from "../shared/exchange.js";
import { inWords, moment, probability, shortened } from "../shared/format.js";
import { clearNotice, showNotice } from "../shared/notice.js";
import { outcomeBadge, signalsView } from "../shared/signals.js";
import { openDialog } from "./dialog.js";
import { tagsIn } from "./metadata.js";

const PAGE = 25;
const HEADINGS = ["Question", "Outcome", "Confidence", "Verdict", "Model", "When"];

export class Search {
  #session;
  #latest = null;

  constructor(session) {
    this.#session = session;
  }

  /** Searches for what the form holds, and puts that in the page's address. */
  submit() {
    const filled = [...new FormData(byId("search"))].filter(([, value]) => value.trim());
    history.pushState(null, "", `?${new URLSearchParams(filled)}`);
    this.run();
  }

  /** Searches for what the page's address says. */
  run() {
    const asked = new URLSearchParams(location.search);
    for (const field of byId("search").elements) if (field.name) field.value = asked.get(field.name) ?? "";
    const { decision, since, until, metadata, ...filters } = Object.fromEntries(new FormData(byId("search")));
    if (decision.trim()) return this.#show([], () => this.#open(decision.trim()));
    const tags = tagsIn(metadata);
    if (!tags) {
      this.clear();
      return showNotice("Metadata: give a key and its value, as in “locale: fr”.");
    }
    const instant = (local) => local && new Date(local).toISOString();
    const query = Object.entries({ ...filters, since: instant(since), until: instant(until) }).map(([name, value]) => [name, value.trim()]);
    return this.#show([], (cursor) => get("decisions", [...query, ...tags.map((tag) => ["metadata", tag]), ["limit", PAGE], ["cursor", cursor]]));
  }

  async #open(id) {
    const decision = await get(`decisions/${encodeURIComponent(id)}`);
    describe(decision);
    return { items: [decision] };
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
  const { choices, label, earlier_labels: earlier, metadata, review, rescored } = decision;
  const record = facts([
    ["Id", element("a", { href: `?${new URLSearchParams({ decision: decision.id })}` }, decision.id)],
    ["When", moment(decision.created_at)],
    ["Policy", decision.policy],
    ["Metadata", metadata && JSON.stringify(metadata)],
    ["Review", review && `${inWords(review.closed_as ?? review.state)}${review.audit ? ", as an audit" : ""}`],
    ["Scored again", rescored && [outcomeBadge(rescored), ` ${rescored.explanation}`]],
  ]);
  const below = [
    Object.keys(choices).length > 0 && [element("h2", {}, "Options"), optionsView(choices)],
    label && [element("h2", {}, "Verdict"), labelView(label)],
    earlier.length > 0 && [element("h2", {}, "Earlier verdicts"), earlier.toReversed().map(labelView)],
    [element("h2", {}, "The numbers"), signalsView(decision)],
    [element("h2", {}, "Record"), record],
  ];
  const exchange = new Exchange(decision, { showDoubts: true, wrongParts: label?.wrong_parts, below });
  const outcome = element("p", { className: "outcome" }, outcomeBadge(decision), element("span", {}, decision.explanation));
  openDialog("Decision", [outcome, exchange.element], { wide: true });
  exchange.chooseWeakest();
}

function optionsView(choices) {
  const line = ([label, text]) => plainText(isLettered(choices) ? `(${label}) ${text}` : text);
  return Object.entries(choices).map(line);
}

function labelView(label) {
  return facts([
    ["It was", [label.correct ? badge("Right", "good") : badge("Wrong", "bad"), ` by ${label.given_by}, ${moment(label.created_at)}`], label.retracted && "It was taken back."],
    ["Right answer", label.gold],
    ["Correction", label.correction && plainText(label.correction)],
    ["Comment", label.comment && plainText(label.comment)],
  ]);
}
