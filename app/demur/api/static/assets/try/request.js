// From what the form's fields hold to a request.

import { parseStructure } from "../shared/json.js";

const SPEAKER = /^(user|assistant|system): */im;
const LABEL = /^\(?([A-Z]|\d+)[.):](?!\d)\s*/i;
const MOST_LETTERED = 26;

export function requestFrom(fields) {
  const { question, answer, earlier, model, stated_confidence: stated } = fields;
  const passages = fields.passages.split(/\n\s*\n/).filter((passage) => passage.trim());
  const hasOptions = fields.kind === "options";
  const asked = earlier.trim() ? { messages: [...messagesIn(earlier), { role: "user", content: question }] } : { question };
  const lines = fields.choices.split("\n").map((line) => line.trim()).filter(Boolean);
  const options = withoutLabels(lines);
  const pasted = hasOptions && options[lines.indexOf(answer.trim())];
  return {
    ...asked,
    choices: hasOptions ? (options.length ? options : undefined) : [],
    context: passages.length ? passages : undefined,
    answer: answer.trim() ? pasted || (!hasOptions && parseStructure(answer)) || answer : undefined,
    model: model.trim() || undefined,
    stated_confidence: stated ? Number(stated) : undefined,
  };
}

/** What a stored decision would say of the request. */
export function taskOf({ question, messages = [{ role: "user", content: question }], context = [] }) {
  return {
    question,
    messages: messages.map(({ role, content }) => ({ role, text: content })),
    passages: context.map((text) => ({ text })),
  };
}

/** With the letters by which the decision names them. */
export function optionsOf({ choices }) {
  return choices.map((text, place) => (choices.length > MOST_LETTERED ? text : `(${String.fromCharCode(65 + place)}) ${text}`));
}

function messagesIn(text) {
  const [opening, ...rest] = text.split(SPEAKER);
  const messages = [{ role: "user", content: opening.trim() }];
  for (let place = 0; place < rest.length; place += 2) {
    messages.push({ role: rest[place].toLowerCase(), content: rest[place + 1].trim() });
  }
  return messages.filter(({ content }) => content);
}

/** Lines that count A, B, C… or 1, 2, 3… lose their labels, as the service gives its own. */
function withoutLabels(lines) {
  const counts = (line, place) => [String.fromCharCode(65 + place), String(place + 1)].includes(line.match(LABEL)?.[1].toUpperCase());
  return lines.every(counts) ? lines.map((line) => line.replace(LABEL, "")) : lines;
}
