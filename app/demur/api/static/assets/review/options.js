// The options of a question, to pick the right one from: by its letter if they are few, and otherwise by searching.

import { isLettered } from "../shared/answer.js";
import { button, element, fill, plainText, quiet } from "../shared/dom.js";
import { count } from "../shared/format.js";

// Later letters are the keys of other actions. So that no letter seems to be a key and isn't, longer lists have none.
const MOST_WITH_KEYS = 10;

const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, " ").trim();

export class Options {
  search = null;
  #options;
  #matches;
  #highlighted = null;
  #list = element("div", { className: "options" });
  #status = quiet();

  constructor({ choices, answer }, onPick) {
    const lettered = isLettered(choices);
    this.haveKeys = lettered && Object.keys(choices).every((label) => label.charCodeAt(0) - 65 < MOST_WITH_KEYS);
    this.#options = Object.entries(choices).map(([label, text]) => {
      const letter = lettered && element(this.haveKeys ? "kbd" : "span", { className: "letter" }, this.haveKeys ? label : `(${label})`);
      const given = label === answer && element("small", {}, "the answer given");
      const pick = () => onPick(lettered ? `(${label})` : label);
      const control = button([letter, plainText(text), given], pick, { className: given ? "verdict given" : "verdict" });
      return { letter: lettered && label, text, control };
    });
    if (!this.haveKeys) this.#addSearch();
    this.#filter("");
    const field = this.search && element("label", {}, element("kbd", {}, "/"), " Search, then Enter to pick", this.search);
    this.element = element("section", {}, element("h2", {}, "If it is wrong, pick the right option"), field, this.#list, this.#status);
  }

  /** The button that a key stands for, if any. */
  withKey(key) {
    return this.haveKeys ? this.#options.find(({ letter }) => letter === key)?.control : undefined;
  }

  #addSearch() {
    this.#list.classList.add("long");
    this.#status.role = "status";
    this.search = element("input", { type: "search", autocomplete: "off" });
    this.search.oninput = () => this.#filter(this.search.value.trim());
    this.search.onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter") this.#highlighted?.control.click();
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.#highlight(this.#matches[this.#matches.indexOf(this.#highlighted) + step] ?? this.#highlighted);
    };
  }

  /** Enter picks an exact match or the only one. Between several, it waits for the arrow keys to choose. */
  #filter(typed) {
    const words = folded(typed).split(" ");
    const tests = [
      ({ text }) => text === typed,
      ({ text }) => folded(text) === folded(typed),
      ({ letter }) => letter === typed.replace(/[()]/g, "").toUpperCase(),
    ];
    const exact = typed ? tests.map((test) => this.#options.find(test)).find(Boolean) : undefined;
    const others = this.#options.filter((each) => each !== exact && words.every((word) => folded(each.text).includes(word)));
    this.#matches = exact ? [exact, ...others] : others;
    fill(this.#list, this.#matches.map(({ control }) => control));
    this.#highlight(exact ?? (this.#matches.length === 1 ? this.#matches[0] : null));
    if (typed && !this.#highlighted) {
      const found = this.#matches.length;
      fill(this.#status, found ? `${count(found, "option")} match: type more, or choose with ↓.` : "No option matches.");
    }
  }

  #highlight(option) {
    this.#highlighted = option;
    for (const each of this.#options) each.control.classList.toggle("highlighted", each === option);
    option?.control.scrollIntoView({ block: "nearest" });
    fill(this.#status, option && `Enter picks “${option.text}”.`);
  }
}
