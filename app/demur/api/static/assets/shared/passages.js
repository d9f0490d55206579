// The passages that an answer rests on, in which the evidence for one part can be marked.

import { element, fill, plainText } from "./dom.js";
import { inUnits, marking } from "./spans.js";

export class Passages {
  #passages;
  #bodies;
  #list;

  constructor(passages) {
    this.#passages = passages;
    this.#bodies = passages.map((passage) => plainText(passage.text));
    const entries = this.#bodies.map((body, place) => element("div", {}, element("h3", {}, this.#name(place)), body));
    this.#list = element("div", { className: "passage-list card", tabIndex: 0 }, entries);
    this.element = element("section", { className: "passages" }, element("h2", {}, "Passages"), this.#list);
  }

  /** The first of `evidence` is the strongest, and is brought into view. */
  mark(evidence) {
    const ranked = evidence.map((span, rank) => ({ ...span, rank }));
    const wrap = (text, span) => element("mark", { className: span.rank === 0 ? "strongest" : "" }, text);
    this.#passages.forEach(({ text }, place) => {
      const own = ranked.filter((span) => span.passage === place);
      const spans = own.length ? inUnits(text, own) : [];
      fill(this.#bodies[place], marking(text, spans, wrap)(0, text.length));
    });
    const first = this.#list.querySelector(".strongest") ?? this.#list.querySelector("mark");
    if (first) this.#list.scrollTop = first.offsetTop - this.#list.clientHeight / 3;
  }

  quote(span) {
    const text = this.#passages[span.passage]?.text;
    if (text === undefined) return null;
    const [{ start, end }] = inUnits(text, [span]);
    return element("blockquote", {}, element("cite", {}, this.#name(span.passage)), plainText(text.slice(start, end)));
  }

  #name(place) {
    const { id } = this.#passages[place];
    return id ? `Passage ${place + 1} · ${id}` : `Passage ${place + 1}`;
  }
}
