// An answer as prose or as fields. Each piece of a part is an element whose `data-part` is that part's number.

import { element, plainText } from "./dom.js";
import { fieldsOf, parseStructure } from "./json.js";
import { markdown } from "./markdown.js";
import { inUnits, marking } from "./spans.js";

export function isLettered(choices = {}) {
  const labels = Object.keys(choices);
  return labels.length > 0 && labels.every((label) => /^[A-Z]$/.test(label));
}

const hasOptions = ({ choices = {} }) => Object.keys(choices).length > 0;

/** The object or array that the whole answer spells, or null. */
export const structureOf = ({ answer_text: text, parts }) => (parts.some((part) => part.start !== null) ? null : parseStructure(text));

/** Formatting is JSON as fields, and prose as Markdown. That can hide signs that matter, as in `x**2` or `> 5`. */
export function answerView(decision, { formatted }) {
  const { answer, answer_text: text, choices } = decision;
  const parts = decision.parts.map((part, number) => ({ ...part, number }));
  if (hasOptions(decision)) return plainText(isLettered(choices) && Object.hasOwn(choices, answer) ? `(${answer}) ${text}` : text);
  const structure = structureOf(decision);
  if (structure) return formatted ? fields(structure, parts) : plainText(text);
  const sentences = parts.filter((part) => part.start !== null);
  const values = parts.filter((part) => part.start === null);
  const write = marking(text, inUnits(text, sentences), piece);
  return [formatted ? markdown(text, write) : plainText(write(0, text.length)), values.length > 0 && listed(values)];
}

/** The parts that have no offsets: calls and their arguments, and the fields of JSON that stands among prose. */
function listed(parts) {
  const row = (part) => [element("dt", {}, part.pointer ?? "Calls"), element("dd", {}, plainText(piece(part.text, part)))];
  return element("dl", { className: "facts fields" }, parts.map(row));
}

function fields(structure, parts) {
  const row = ({ path, pointer, text }) => {
    const own = parts.filter((each) => `${pointer}/`.startsWith(`${each.pointer}/`));
    return [element("dt", {}, path.join(" › ") || "(all)"), element("dd", {}, plainText(pieces(text, own)))];
  };
  return element("dl", { className: "facts fields" }, fieldsOf(structure).map(row));
}

/** A field of several sentences has a part for each, in order. */
function pieces(text, parts) {
  if (parts.length === 1) return piece(text, parts[0]);
  let done = 0;
  const spans = parts.flatMap((part) => {
    const start = text.indexOf(part.text, done);
    if (start < 0) return [];
    done = start + part.text.length;
    return [{ ...part, start, end: done }];
  });
  return marking(text, spans, piece)(0, text.length);
}

/** `offset` is where the piece starts in the part's text. */
function piece(text, part, offset = 0) {
  const marks = part.text.startsWith(text, offset) ? inUnits(part.text, part.marks ?? []) : [];
  const write = marking(part.text, marks, (words) => element("span", { className: "wrong-words" }, words));
  const made = element("span", { className: "part" }, marks.length ? write(offset, offset + text.length) : text);
  made.dataset.part = part.number;
  return made;
}
