// The passages that an answer rests on, in which the evidence for one part can be marked.

import { element, fill, plainText, quiet } from "./dom.js";
import { inUnits, marking } from "./spans.js";

/** The passages, and then the messages that some evidence points into. `holds` tells whose evidence a span is. */
export function sourcesOf({ passages, context, messages = [], parts }) {
  const given = passages?.length ? passages : [{ text: context }].filter(({ text }) => text);
  const ofPassages = given.map(({ text, id, title }, place) => ({
    text,
    name: [`Passage ${place + 1}`, id, title].filter(Boolean).join(" · "),
    holds: (span) => span.passage === place,
  }));
  const spans = parts.flatMap((part) => part.evidence);
  const ofMessages = messages.map(({ role, text }, place) => ({
    text,
    name: `Message ${place + 1} · ${role}`,
    holds: (span) => span.passage === null && span.message === place,
  }));
  return [...ofPassages, ...ofMessages.filter(({ holds }) => spans.some(holds))];
}

export class Passages {
  #sources;
  #bodies;
  #list;

  constructor(sources) {
    this.#sources = sources;
    this.#bodies = sources.map(({ text }) => plainText(text));
    const entry = ({ name, text }, place) =>
      element("div", {}, element("h3", {}, name), text.trim() ? this.#bodies[place] : quiet("It is empty."));
    this.#list = element("div", { className: "passage-list card", tabIndex: 0 }, sources.map(entry));
    this.element = element("section", { className: "passages" }, element("h2", {}, "Passages"), this.#list);
  }

  /** The first of `evidence` is the strongest, and is brought into view. */
  mark(evidence) {
    const ranked = evidence.map((span, rank) => ({ ...span, rank }));
    const wrap = (text, span) => element("mark", { className: span.rank === 0 ? "strongest" : "" }, text);
    this.#sources.forEach(({ text, holds }, place) => {
      const own = ranked.filter(holds);
      const spans = own.length ? inUnits(text, own) : [];
      fill(this.#bodies[place], marking(text, spans, wrap)(0, text.length));
    });
    const first = this.#list.querySelector(".strongest") ?? this.#list.querySelector("mark");
    if (first) this.#list.scrollTop = first.offsetTop - this.#list.clientHeight / 3;
  }

  quote(span) {
    const source = this.#sources.find(({ holds }) => holds(span));
    if (!source) return null;
    const [{ start, end }] = inUnits(source.text, [span]);
    return element("blockquote", { tabIndex: 0 }, element("cite", {}, source.name), plainText(source.text.slice(start, end)));
  }
}
