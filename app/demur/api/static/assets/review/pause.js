// A new item takes no verdict for a moment. Otherwise a second tap would judge it unseen.

const PAUSE_MS = 400;

let timer = null;

export const isPaused = () => timer !== null;

export function pause() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = null;
    showState();
  }, PAUSE_MS);
  showState();
}

function showState() {
  for (const each of document.querySelectorAll(".verdict")) each.ariaDisabled = String(isPaused());
}
