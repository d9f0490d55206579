// Joins the desk to the page's buttons, keys and comings and goings.

import { byId } from "../shared/dom.js";
import { Session } from "../shared/session.js";
import { Desk } from "./desk.js";
import { inUse, releaseLeftovers } from "./leases.js";
import { isPaused, prolong } from "./pause.js";

const POLL_MS = 5000;

const session = new Session({ role: "review", nameIsFor: "your verdicts", start: () => desk.refresh(), stop: () => desk.clear() });
const desk = new Desk(session);

const BUTTONS = {
  right: () => desk.judge({ correct: true }),
  wrong: () => desk.judge({ correct: false }),
  skip: () => desk.judge(null),
  reveal: () => desk.sheet?.toggleSignals(),
  undo: () => desk.undo(),
};
// A to J are kept for options.
const KEYS = {
  Y: BUTTONS.right,
  N: BUTTONS.wrong,
  S: BUTTONS.skip,
  U: BUTTONS.undo,
  "?": BUTTONS.reveal,
  "/": () => desk.sheet?.focusRightAnswer(),
  M: () => desk.sheet?.focusComment(),
  X: () => desk.sheet?.exchange.toggleWrong(),
  ARROWRIGHT: () => desk.sheet?.exchange.step(1),
  ARROWLEFT: () => desk.sheet?.exchange.step(-1),
};

function onKeyInField(event) {
  if (event.key === "Escape") event.target.blur();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.id === "correction") BUTTONS.wrong();
}

function onKey(event) {
  if (session.asking || event.isComposing) return;
  if (event.target.matches("input, textarea")) return onKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (isPaused() && event.key.length === 1) {
    event.preventDefault();
    return prolong();
  }
  const pressed = event.key.toUpperCase();
  const option = desk.sheet?.options?.withKey(pressed);
  const action = option ? () => option.click() : KEYS[pressed];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}

/** A tab that nobody is at takes no item, which would only be kept from others. */
function poll() {
  if (!document.hidden && inUse()) desk.refresh();
}

for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => desk.sheet?.hasWork && event.preventDefault());
addEventListener("pagehide", () => desk.clear());
addEventListener("pageshow", (event) => event.persisted && desk.refresh());
await releaseLeftovers();
setInterval(poll, POLL_MS);
desk.refresh();
