// An answer as prose or as fields. Each piece of a part is an element whose `data-part` is that part's number.

import { element, plainText } from "./dom.js";
import { fieldsOf, parseStructure } from "./json.js";
import { markdown } from "./markdown.js";
import { inUnits, marking } from "./spans.js";

export function isLettered(choices = {}) {
  const labels = Object.keys(choices);
  return labels.length > 0 && labels.every((label) => /^[A-Z]$/.test(label));
}

export function answerView(decision, { asTyped }) {
  const { answer, answer_text: text, choices = {} } = decision;
  const parts = decision.parts.map((part, number) => ({ ...part, number }));
  if (Object.keys(choices).length) {
    return plainText(isLettered(choices) && Object.hasOwn(choices, answer) ? `(${answer}) ${text}` : text);
  }
  const sentences = parts.filter((part) => part.start !== null);
  const structure = !asTyped && !sentences.length && parseStructure(text);
  if (structure) return fields(structure, parts);
  const write = marking(text, inUnits(text, sentences), piece);
  const values = parts.filter((part) => part.start === null);
  const isPlain = asTyped || values.some((part) => part.tool);
  return [isPlain ? plainText(write(0, text.length)) : markdown(text, write), !asTyped && values.length > 0 && listed(values)];
}

/** The parts that have no offsets: calls and their arguments, and the fields of JSON that stands among prose. */
function listed(parts) {
  const row = (part) => [element("dt", {}, part.pointer ?? "Calls"), element("dd", {}, plainText(piece(part.text, part)))];
  return element("dl", { className: "facts fields" }, parts.map(row));
}

function fields(structure, parts) {
  const row = ({ path, pointer, text }) => {
    const part = parts.find((each) => `${pointer}/`.startsWith(`${each.pointer}/`));
    return [element("dt", {}, path.join(" › ") || "(all)"), element("dd", {}, plainText(part ? piece(text, part) : text))];
  };
  return element("dl", { className: "facts fields" }, fieldsOf(structure).map(row));
}

/** `offset` is where the piece starts in the part's text. */
function piece(text, part, offset = 0) {
  const marks = part.text.startsWith(text, offset) ? inUnits(part.text, part.marks ?? []) : [];
  const write = marking(part.text, marks, (words) => element("span", { className: "wrong-words" }, words));
  const made = element("span", { className: "part" }, marks.length ? write(offset, offset + text.length) : text);
  made.dataset.part = part.number;
  return made;
}
