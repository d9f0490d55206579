// Joins the desk to the page's buttons, keys and comings and goings.

import { byId } from "../shared/dom.js";
import { Session } from "../shared/session.js";
import { Desk } from "./desk.js";
import { endTyping, noteTyping, onLetter } from "./keys.js";
import { inUse, releaseLeftovers } from "./leases.js";

const POLL_MS = 5000;

const session = new Session({
  role: "review",
  nameIsFor: "your verdicts",
  start: () => desk.refresh(),
  stop: () => desk.clear(),
  beforeLeaving: (leave) => desk.unlessWorkIsLost("Sign out", leave),
});
const desk = new Desk(session);

const BUTTONS = {
  right: () => desk.judge({ correct: true }),
  wrong: () => desk.judge({ correct: false }),
  skip: () => desk.unlessWorkIsLost("Skip", () => desk.judge(null)),
  reveal: () => desk.sheet?.toggleSignals(),
  undo: () => desk.undo(),
};
// A to J are kept for options.
const VERDICTS = { Y: BUTTONS.right, N: BUTTONS.wrong, S: BUTTONS.skip, U: BUTTONS.undo };
const LETTERS = { M: () => desk.sheet?.focusComment(), X: () => desk.sheet?.exchange.toggleWrong() };
const OTHER_KEYS = {
  "?": BUTTONS.reveal,
  "/": () => {
    noteTyping("/"); // as in "n/a"
    desk.sheet?.focusRightAnswer();
  },
  ARROWRIGHT: () => desk.sheet?.exchange.step(1),
  ARROWLEFT: () => desk.sheet?.exchange.step(-1),
};

function onKeyInField(event) {
  noteTyping(event.key);
  if (event.key === "Escape") {
    event.target.blur();
    endTyping();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.id === "correction") BUTTONS.wrong();
}

function onKey(event) {
  if (session.asking || event.isComposing) return;
  if (event.target.matches("input, textarea")) return onKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const pressed = event.key.toUpperCase();
  const isButtonsOwn = pressed === " " && event.target.matches("button, summary, [role=button]");
  if (isButtonsOwn || !(pressed in OTHER_KEYS || pressed.length === 1)) return;
  if (pressed !== " ") event.preventDefault();
  if (event.repeat) return;
  if (pressed in OTHER_KEYS) return OTHER_KEYS[pressed]();
  const { sheet } = desk;
  const option = sheet?.options?.withKey(pressed);
  const verdict = option ? () => option.click() : VERDICTS[pressed];
  const onThisItem = verdict && (() => desk.sheet === sheet && verdict());
  onLetter(pressed, onThisItem ?? LETTERS[pressed], { isVerdict: Boolean(verdict) });
}

/** A tab that nobody is at takes no item, which would only be kept from others. */
function poll() {
  if (!document.hidden && inUse()) desk.refresh();
}

for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
addEventListener("keydown", onKey);
addEventListener("pointerdown", endTyping);
addEventListener("beforeunload", (event) => desk.sheet?.hasWork && event.preventDefault());
addEventListener("pagehide", () => desk.clear());
addEventListener("pageshow", (event) => event.persisted && desk.refresh());
await releaseLeftovers();
setInterval(poll, POLL_MS);
desk.refresh();
