// Tells a key that is meant as a command from the letters of a sentence that was typed outside any field.

import { byId } from "../shared/dom.js";

const ALONE_FOR_MS = 450;
const DOUBLE_LETTER_MS = 350;
const TYPING_LASTS_MS = 1000;

let waiting = null; // a verdict's key, until it is clear that no letter follows it
let typing = null; // the last letter of what seems to be a sentence

/** What is typed in a field may run on after the field has gone. */
export function noteTyping(letter) {
  clearTimeout(waiting?.timer);
  waiting = null;
  clearTimeout(typing?.timer);
  typing = { letter, at: Date.now(), timer: setTimeout(endTyping, TYPING_LASTS_MS) };
}

export function endTyping() {
  clearTimeout(typing?.timer);
  typing = null;
  byId("typing").hidden = true;
}

/** `action` is the letter's own, if it has one. One that is pressed again after a gap is insisted on. */
export function onLetter(letter, action, { isVerdict }) {
  if (waiting?.letter === letter) return;
  const isInsistedOn = typing?.letter === letter && Date.now() - typing.at > DOUBLE_LETTER_MS;
  if (!action || waiting || (typing && !isInsistedOn)) {
    noteTyping(letter);
    byId("typing").hidden = false;
  } else if (isVerdict) {
    const give = () => {
      waiting = null;
      endTyping();
      action();
    };
    waiting = { letter, timer: setTimeout(give, ALONE_FOR_MS) };
  } else {
    action();
  }
}
