import { button, byId, element, fill } from "../shared/dom.js";

const dialog = byId("dialog");

export function closeDialog() {
  dialog.close();
}

export function openDialog(title, content, { wide = false } = {}) {
  const heading = element("h2", { id: "dialog-title", className: "section" }, title);
  fill(dialog, element("div", { className: "titled" }, heading, button("Close", closeDialog)), content);
  dialog.className = wide ? "wide" : "";
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}
