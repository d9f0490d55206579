// A question or conversation, its answer and its passages. Choosing a part of the answer shows its evidence.

import { answerView, structureOf } from "./answer.js";
import { conversationView } from "./conversation.js";
import { badge, button, element, fill, folded, plainText, quiet } from "./dom.js";
import { inWords, percent } from "./format.js";
import { Passages, sourcesOf } from "./passages.js";

const LIKELY_WRONG = 0.5;

/** The numbers of the parts in doubt, those with a finding first. The weakest counts if it is under the threshold. */
function doubtfulParts({ parts, abstain, threshold, findings }) {
  const judged = [...parts.keys()].filter((number) => parts[number].confidence !== null);
  judged.sort((one, other) => parts[one].confidence - parts[other].confidence);
  const bar = (rank) => (abstain && rank === 0 ? threshold : Math.min(threshold, LIKELY_WRONG));
  const found = findings.map(({ part }) => part).filter((part) => part !== null);
  return [...new Set([...found, ...judged.filter((number, rank) => parts[number].confidence < bar(rank))])];
}

export class Exchange {
  wrongParts;
  #decision;
  #options;
  #doubtful;
  #passages;
  #chosen = null;
  #isJson;
  #formatted;
  #asked = element("div");
  #answer = element("div", { className: "answer card" });
  #detail = element("div", { className: "part-detail", ariaLive: "polite" });

  /**
   * Options: `showDoubts`, to show what Demur thinks of each part; `canMark`, to let parts be marked wrong;
   * `wrongParts`, those that are marked already; `below`, what goes under the answer.
   */
  constructor(decision, options) {
    this.#decision = decision;
    this.#options = options;
    this.#isJson = this.#formatted = Boolean(structureOf(decision));
    this.wrongParts = new Set(options.wrongParts);
    this.#doubtful = options.showDoubts ? doubtfulParts(decision) : [];
    const sources = sourcesOf(decision);
    this.#passages = sources.length ? new Passages(sources) : null;

    this.#answer.onclick = ({ target }) => target.dataset.part && this.choose(Number(target.dataset.part));
    this.#answer.onkeydown = (event) => {
      if (!event.target.dataset.part || !["Enter", " "].includes(event.key) || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.target.click();
    };
    const heading = element("div", { className: "titled" }, element("h2", {}, "The answer"), this.#formatSwitch());
    const said = element("div", { className: "said" }, this.#asked, heading, this.#answer, this.#detail, this.#findings(), this.#attempts());
    const below = element("div", { className: "below" }, options.below);
    const layout = element("div", { className: this.#passages ? "exchange beside" : "exchange" }, said, this.#passages?.element, below);
    this.element = element("div", { className: "exchange-frame" }, layout);
    this.#render();
  }

  /** Call this once it is in the page, where the evidence can be scrolled to. */
  chooseWeakest() {
    this.choose(this.#chosen ?? this.#doubtful[0] ?? null);
  }

  choose(number) {
    this.#chosen = number;
    this.#passages?.mark(this.#decision.parts[number]?.evidence ?? []);
    this.#paint();
  }

  /** Chooses the next part, or with -1 the one before. */
  step(direction) {
    const { length } = this.#decision.parts;
    if (!length) return;
    const from = this.#chosen ?? (direction > 0 ? -1 : 0);
    this.choose((from + direction + length) % length);
    this.#answer.querySelector(".chosen")?.focus();
  }

  toggleWrong() {
    if (this.#chosen === null) return;
    if (!this.wrongParts.delete(this.#chosen)) this.wrongParts.add(this.#chosen);
    const hadFocus = this.#detail.contains(document.activeElement);
    this.#paint();
    if (hadFocus) this.#detail.querySelector("button").focus();
  }

  #findings() {
    const { findings } = this.#decision;
    if (!this.#options.showDoubts || !findings.length) return null;
    const item = ({ kind, part, message }) => {
      const show = part !== null && button("Show", () => this.choose(part), { className: "link" });
      return element("li", {}, badge(inWords(kind), "bad"), " ", element("span", { dir: "auto" }, message), " ", show);
    };
    return [element("h2", {}, "Findings"), element("ul", { className: "findings" }, findings.map(item))];
  }

  #attempts() {
    const others = this.#decision.other_attempts ?? [];
    if (!this.#options.showDoubts || !others.length) return null;
    const item = ({ number, model, answer, findings, failure }) => [
      element("h3", {}, `Attempt ${number}, by ${model}`),
      failure ? quiet(`It failed: ${failure}.`) : plainText(answer),
      findings.map((message) => quiet(message)),
    ];
    return folded("Attempts that were not served", others.map(item));
  }

  #formatSwitch() {
    if (Object.keys(this.#decision.choices ?? {}).length) return null;
    const label = () => (this.#formatted ? "Show as typed" : "Show formatted");
    const flip = ({ target }) => {
      this.#formatted = !this.#formatted;
      target.textContent = label();
      this.#render();
    };
    return button(label(), flip, { className: "link" });
  }

  #render() {
    fill(this.#asked, conversationView(this.#decision, { formatted: this.#formatted && !this.#isJson }));
    fill(this.#answer, answerView(this.#decision, { formatted: this.#formatted }));
    this.#paint();
  }

  #paint() {
    const seen = new Set();
    for (const piece of this.#answer.querySelectorAll(".part")) {
      const number = Number(piece.dataset.part);
      piece.classList.toggle("chosen", number === this.#chosen);
      piece.classList.toggle("doubtful", this.#doubtful.includes(number));
      piece.classList.toggle("marked-wrong", this.wrongParts.has(number));
      // Formatting may cut a part into pieces. The first stands for it on the keyboard.
      if (!seen.has(number) && piece.textContent.trim()) {
        seen.add(number);
        Object.assign(piece, { role: "button", tabIndex: 0, ariaPressed: String(number === this.#chosen) });
      }
    }
    fill(this.#detail, seen.size > 0 && this.#describeChosen());
  }

  #describeChosen() {
    const { parts } = this.#decision;
    const noun = parts[this.#chosen ?? 0].start !== null ? "sentence" : "field";
    const part = parts[this.#chosen];
    if (!part) {
      const uses = [this.#passages && "see its evidence", this.#options.canMark && "mark it as wrong"].filter(Boolean);
      return quiet(`Choose a ${noun} to ${uses.join(", or to ") || "see its confidence"}.`);
    }
    const title = `${noun === "field" ? "Field" : "Sentence"} ${this.#chosen + 1} of ${parts.length}`;
    const view = part.confidence === null ? "claims nothing" : `confidence ${percent(part.confidence)}`;
    const summary = element("span", {}, element("b", {}, title), this.#options.showDoubts && ` · ${view}`);
    const marked = this.wrongParts.has(this.#chosen);
    const label = [element("kbd", {}, "X"), marked ? " Marked as wrong" : " Mark as wrong"];
    const mark = this.#options.canMark && button(label, () => this.toggleWrong(), { ariaPressed: String(marked) });
    const quotes = part.evidence.slice(0, 1).map((span) => this.#passages?.quote(span));
    return [element("div", { className: "titled" }, summary, mark), quotes];
  }
}
