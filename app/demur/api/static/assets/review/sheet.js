// One item as the reviewer sees it, with whatever they have typed or marked on it.

import { badge, element, fill, folded, quiet } from "../shared/dom.js";
import { Exchange } from "../shared/exchange.js";
import { count } from "../shared/format.js";
import { signalsView } from "../shared/signals.js";
import { Options } from "./options.js";

const MAX_COMMENT = 2000;

export class Sheet {
  /** Whether the ledger may already hold this reviewer's verdict on it. */
  judgedBefore = false;
  options = null;
  #correction = null;
  #comment = element("textarea", { id: "comment", rows: 2, maxLength: MAX_COMMENT, dir: "auto" });
  #commentPart = folded([element("kbd", {}, "M"), " Add a comment"], element("label", {}, "Comment", this.#comment));
  #signals = element("div", { id: "signals", className: "card", hidden: true });

  constructor(item, onPick) {
    this.item = item;
    this.decision = { ...item, ...item.rescored };
    this.isAudit = item.review.audit;
    const below = [this.#rightAnswer(onPick), this.#commentPart, this.#signals];
    this.exchange = new Exchange(this.decision, { showDoubts: !this.isAudit, canMark: true, below });
    this.element = element("div", {}, this.#whyHere(), this.exchange.element);
  }

  get comment() {
    return this.#comment.value.trim() || undefined;
  }

  /** What goes with the verdict that the answer is wrong. */
  get faults() {
    const parts = [...this.exchange.wrongParts].sort((one, other) => one - other);
    return { correction: this.#correction?.value.trim() || undefined, wrong_parts: parts.length ? parts : undefined };
  }

  get hasWork() {
    return Boolean(this.comment || this.faults.correction || this.faults.wrong_parts);
  }

  focusRightAnswer() {
    (this.#correction ?? this.options.search)?.focus();
  }

  focusComment() {
    this.#commentPart.open = true;
    this.#comment.focus();
  }

  toggleSignals() {
    if (this.isAudit) return;
    fill(this.#signals, signalsView(this.decision));
    this.#signals.hidden = !this.#signals.hidden;
    this.#signals.scrollIntoView({ block: "nearest" });
  }

  #rightAnswer(onPick) {
    if (Object.keys(this.item.choices).length) {
      this.options = new Options(this.item, onPick);
      return this.options.element;
    }
    this.#correction = element("textarea", { id: "correction", rows: 3, dir: "auto" });
    const hint = element("small", { className: "for-keyboards" }, "Ctrl+Enter gives the verdict Wrong, with this correction.");
    return element("label", {}, element("kbd", {}, "/"), " If it is wrong, the right answer (optional)", this.#correction, hint);
  }

  #whyHere() {
    const { model, repeats, review } = this.item;
    const reason = this.isAudit
      ? [badge("Audit"), "Drawn at random. Demur's own view is hidden until your verdict, so that it can't sway you."]
      : [review.outage ? badge("Outage", "unsure") : badge("In doubt", "bad"), this.decision.explanation];
    const notes = [model && `Model: ${model}.`, repeats > 0 && `Your verdict also settles ${count(repeats, "repeat")} of it.`];
    const line = element("p", { className: "outcome" }, reason[0], element("span", {}, reason[1]));
    return element("div", { className: "why" }, line, quiet(notes.filter(Boolean).join(" ")));
  }
}
