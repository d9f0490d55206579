// A page's one message about what went wrong. It sticks to the foot of the window, so it is always in view.

import { button, byId, element, fill } from "./dom.js";

const footer = document.querySelector("footer");
new ResizeObserver(() => byId("content").style.setProperty("--footer-height", `${footer.offsetHeight}px`)).observe(footer);

/** `choices` maps each button's label to what it does. */
export function showNotice(message, choices = {}) {
  const choice = ([label, action]) =>
    button(label, () => {
      clearNotice();
      action();
    });
  fill(byId("notice"), element("span", {}, message), Object.entries(choices).map(choice));
}

export function clearNotice() {
  fill(byId("notice"));
}
