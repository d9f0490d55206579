// Who is using the page: their name, their key, and the form that asks for these.

import { key } from "./api.js";
import { button, byId, element, fill } from "./dom.js";
import { clearNotice, showNotice } from "./notice.js";

const NOT_VALID = "That key is not valid.";
// A browser refuses to send anything else in a header.
const SENDABLE = /^[\x20-\x7e]+$/;

export class Session {
  #page;
  #name = element("input", { id: "name", maxLength: 100, autocomplete: "name" });
  #key = element("input", { id: "key", type: "password", autocomplete: "current-password" });
  #keyField = element("label", { hidden: true });
  #form = byId("sign-in");

  /** `page` has the `role` that it needs, `start()`, and perhaps `stop()` and `nameIsFor`, to ask for a name. */
  constructor(page) {
    this.#page = page;
    fill(this.#keyField, `A key with the role “${page.role}”`, this.#key);
    const nameField = page.nameIsFor && element("label", {}, `Your name, to record with ${page.nameIsFor}`, this.#name);
    const submit = element("button", { className: "primary" }, "Sign in");
    fill(this.#form, element("h2", {}, "Sign in"), nameField, this.#keyField, submit);
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#signIn();
    };
    this.#render();
  }

  get name() {
    return (this.#page.nameIsFor && localStorage.getItem("demur-reviewer")) || undefined;
  }

  get asking() {
    return !this.#form.hidden;
  }

  /** Shows what went wrong, and asks for a key if that is the cure. */
  report(error, retry) {
    if (error.status === 401 || error.status === 403) {
      if (error.status === 403) showNotice(error.message);
      else if (key.get()) showNotice(NOT_VALID);
      this.#ask({ withKey: true });
    } else {
      showNotice(error.message, retry && error.mayPass ? { "Try again": retry } : {});
    }
  }

  #ask({ withKey }) {
    if (withKey) this.#keyField.hidden = false;
    if (this.asking) return;
    this.#name.value = this.name ?? "";
    this.#form.hidden = false;
    this.#render();
    this.#form.querySelector("label:not([hidden]) input").focus();
  }

  #signIn() {
    const given = this.#key.value.trim();
    if (!this.#keyField.hidden && !SENDABLE.test(given)) {
      showNotice(given ? `${NOT_VALID} It has a character that no key has, such as a curly quote.` : "Give a key.");
      return;
    }
    if (given) key.set(given);
    if (this.#page.nameIsFor) localStorage.setItem("demur-reviewer", this.#name.value.trim());
    this.#key.value = "";
    this.#form.hidden = true;
    clearNotice();
    this.#render();
    this.#page.start();
  }

  async #signOut() {
    const withKey = Boolean(key.get());
    this.#ask({ withKey });
    clearNotice();
    const stopped = this.#page.stop?.(); // its calls set off now, while there is still a key
    key.forget();
    if (this.#page.nameIsFor) localStorage.removeItem("demur-reviewer");
    this.#name.value = "";
    await stopped;
  }

  #render() {
    const known = this.name || key.get();
    const offer = known ? "Sign out" : this.#page.nameIsFor && "Give your name";
    const control = offer && button(offer, () => this.#signOut(), { className: "link" });
    fill(byId("account"), !this.asking && [this.name && element("bdi", {}, this.name), control]);
    byId("content").hidden = this.asking;
    document.body.classList.toggle("signing-in", this.asking);
  }
}
