import { post } from "../shared/api.js";
import { button, byId, element, fill } from "../shared/dom.js";

const dialog = byId("dialog");

export function closeDialog() {
  dialog.close();
  fill(dialog);
}

export function openDialog(title, content, { wide = false } = {}) {
  const heading = element("h2", { id: "dialog-title", className: "section" }, title);
  fill(dialog, element("div", { className: "titled" }, heading, button("Close", closeDialog)), content);
  dialog.className = wide ? "wide" : "";
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

/** Asks before a change. `body()` is what to send to `path`, and `refresh()` is called whatever comes of it. */
export function confirmChange({ title, label, content, path, body, refresh }) {
  const opener = document.activeElement.id;
  const failure = element("p", { className: "failure", role: "alert" });
  const submit = element("button", { className: "primary" }, label);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await post(path, body());
    } catch (error) {
      fill(failure, error.message);
      submit.disabled = error.status === 409;
      refresh();
      return;
    }
    await refresh(); // until then, the buttons behind the dialog belong to the old state
    closeDialog();
    if (opener) byId(opener)?.focus();
  }
  openDialog(title, element("form", { onsubmit }, content, failure, submit));
}
