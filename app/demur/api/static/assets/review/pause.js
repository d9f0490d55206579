// A new item takes no verdict until the keys have been still for a moment. Otherwise a second tap, or the rest of a
// sentence typed after Enter, would judge it unseen.

const AFTER_A_KEY_MS = 500;
const AFTER_TYPING_MS = 1500;

let timer = null;
let length = AFTER_A_KEY_MS;

export const isPaused = () => timer !== null;

export function pause({ afterTyping = false } = {}) {
  length = afterTyping ? AFTER_TYPING_MS : AFTER_A_KEY_MS;
  prolong();
}

export function prolong() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = null;
    showState();
  }, length);
  showState();
}

function showState() {
  for (const each of document.querySelectorAll(".verdict")) each.ariaDisabled = String(isPaused());
}
