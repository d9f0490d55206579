// What the model was asked: a question, or a conversation whose earlier turns are folded away.

import { element, folded, plainText, quiet } from "./dom.js";
import { count } from "./format.js";
import { markdown } from "./markdown.js";

const TURNS_IN_VIEW = 5;
const SPEAKERS = { user: "User", assistant: "Assistant" };
const ASIDES = { system: "System instructions", developer: "Developer's instructions", tool: "A tool's result" };

export function conversationView({ id, question, messages = [] }, { formatted }) {
  if (!messages.length || (messages.length === 1 && question && !messages[0].images?.length)) {
    const text = question ?? `Its text is not stored. Look up decision ${id} in the application.`;
    return [element("h2", {}, "Question"), element("div", { className: "question" }, plainText(text))];
  }
  const turns = messages.map((message) => turn(message, formatted));
  const earlier = turns.splice(0, Math.max(0, turns.length - TURNS_IN_VIEW));
  const hidden = earlier.length > 0 && folded(count(earlier.length, "earlier message"), earlier);
  return [element("h2", {}, "Conversation"), element("div", { className: "conversation" }, hidden, turns)];
}

function turn({ role, text, images = [] }, formatted) {
  if (role in ASIDES) return folded(ASIDES[role], plainText(text));
  const speaker = element("b", { className: "speaker" }, SPEAKERS[role] ?? role);
  const unseen = images.length > 0 && quiet(`With ${count(images.length, "image")}. Images are not stored.`);
  return element("div", { className: `turn ${role}` }, speaker, formatted ? markdown(text) : plainText(text), unseen);
}
