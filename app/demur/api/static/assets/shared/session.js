// Who is using the page: their name, their key, and the form that asks for these.

import { key } from "./api.js";
import { button, byId, element, fill } from "./dom.js";
import { clearNotice, showNotice } from "./notice.js";

const NAME = "demur-reviewer";
const NOT_VALID = "That key is not valid.";
// A browser refuses to send anything else in a header.
const SENDABLE = /^[\x20-\x7e]+$/;

export class Session {
  #page;
  #name = element("input", { id: "name", maxLength: 100, autocomplete: "name" });
  #key = element("input", { id: "key", type: "password", autocomplete: "current-password" });
  #keyField = element("label", { hidden: true });
  #form = byId("sign-in");
  // Like the key, the name belongs to this tab. A new tab starts with the last one that was given.
  #givenName = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME) ?? "";

  /**
   * `page` has the `role` that it needs and `start()`. It may have `stop()`, `nameIsFor`, to ask for a name, and
   * `beforeLeaving(leave)`, to ask first.
   */
  constructor(page) {
    this.#page = page;
    sessionStorage.setItem(NAME, this.#givenName);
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
    return (this.#page.nameIsFor && this.#givenName) || undefined;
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
    if (withKey || !this.asking) this.#keyField.hidden = !withKey;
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
    const name = this.#name.value.trim();
    if (this.name && name !== this.name) this.#page.stop?.(); // somebody else does not inherit their work
    if (given) key.set(given);
    this.#rename(name);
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
    this.#rename("");
    this.#name.value = "";
    await stopped;
  }

  #rename(name) {
    if (!this.#page.nameIsFor) return;
    this.#givenName = name;
    for (const storage of [sessionStorage, localStorage]) storage.setItem(NAME, name);
  }

  #render() {
    const link = (label, action) => button(label, action, { className: "link" });
    const leave = () => this.#signOut();
    const signOut = link("Sign out", () => (this.#page.beforeLeaving ? this.#page.beforeLeaving(leave) : leave()));
    const who = this.name ? element("bdi", {}, this.name) : this.#page.nameIsFor && link("Give your name", () => this.#ask({ withKey: false }));
    fill(byId("account"), !this.asking && [who, (this.name || key.get()) && signOut]);
    byId("content").hidden = this.asking;
    document.body.classList.toggle("signing-in", this.asking);
  }
}
