// From what the form's fields hold to a request.

import { parseStructure } from "../shared/json.js";

const SPEAKER = /^(user|assistant|system): */im;
const LETTER = /^\(?([A-Z])[.):]\s*/i;

export function requestFrom(fields) {
  const { question, answer, earlier, model, stated_confidence: stated } = fields;
  const passages = fields.passages.split(/\n\s*\n/).filter((passage) => passage.trim());
  const hasOptions = fields.kind === "options";
  const asked = earlier.trim() ? { messages: [...messagesIn(earlier), { role: "user", content: question }] } : { question };
  return {
    ...asked,
    choices: hasOptions ? optionsIn(fields.choices) : [],
    context: passages.length ? passages : undefined,
    answer: answer.trim() ? (!hasOptions && parseStructure(answer)) || answer : undefined,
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

function messagesIn(text) {
  const [opening, ...rest] = text.split(SPEAKER);
  const messages = [{ role: "user", content: opening.trim() }];
  for (let place = 0; place < rest.length; place += 2) {
    messages.push({ role: rest[place].toLowerCase(), content: rest[place + 1].trim() });
  }
  return messages.filter(({ content }) => content);
}

/** Lines that are lettered A, B, C… lose their letters, as the service gives its own. */
function optionsIn(text) {
  const lines = text.split("\n").map((line) => line.trim()).filter(Boolean);
  if (!lines.length) return undefined;
  const lettered = lines.every((line, place) => line.match(LETTER)?.[1].toUpperCase().charCodeAt(0) === 65 + place);
  return lettered ? lines.map((line) => line.replace(LETTER, "")) : lines;
}
