import { byId, call, describe, element, key, needsKey } from "./common.js";

const POLL_MS = 5000;
// Options A to J have their letter as a key. Later letters are taken by other actions, so longer lists are searched.
const OPTION_KEYS = [..."ABCDEFGHIJ"];

const model = new URLSearchParams(location.search).get("model") ?? undefined;
const reviewer = () => localStorage.getItem("demur-reviewer") || undefined;

let held = []; // Claimed items: the one on show, then the next.
let shown = null;
let last = null; // The item last judged, in case the key was a slip.
let saving = false;
let claiming = false;

function report(error) {
  if (needsKey(error)) signIn({ withKey: true });
  const refusal = error.status === 401 ? key.get() && "That key was not accepted." : error.message;
  byId("notice").textContent = error.status ? refusal : "Demur can't be reached. Nothing is lost: try again.";
}

function signIn({ withKey }) {
  byId("key-field").hidden &&= !withKey;
  byId("sign-in").hidden = false;
  render();
}

function age(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, each]) => seconds >= each) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

async function refresh() {
  if (claiming || !byId("sign-in").hidden) return;
  claiming = true;
  try {
    while (held.length < 2) {
      const item = await call("reviews/claim", { reviewer: reviewer(), model });
      if (!item) break;
      // An item whose lease lapsed here can come round again, with a new lease.
      const same = held.find(({ id }) => id === item.id);
      if (same) same.lease = item.lease;
      else held.push(item);
      render();
    }
    render();
    const queue = await call(`reviews?${new URLSearchParams({ limit: 0, ...(model && { model }) })}`);
    byId("queue").textContent = queue.depth ? `${queue.depth} waiting, oldest ${age(queue.oldest_age_s)}` : "0 waiting";
  } catch (error) {
    report(error);
  } finally {
    claiming = false;
  }
}

function render() {
  const [item] = held;
  const signingIn = !byId("sign-in").hidden;
  byId("who").textContent = reviewer() ?? "Give your name";
  byId("item").hidden = signingIn || !item;
  byId("empty").hidden = signingIn || Boolean(item);
  byId("last").hidden = signingIn || !last;
  if (!item || item === shown) return;
  shown = item;

  const labels = Object.keys(item.choices);
  const lettered = labels.length > 0 && labels.length <= 26 && labels.every((label) => /^[A-Z]$/.test(label));
  byId("outage").hidden = !item.review.outage;
  byId("context-part").hidden = !item.context;
  byId("context").textContent = item.context;
  byId("question").textContent = item.question ?? `Its text is not stored. Look up decision ${item.id} in the application.`;
  byId("answer").textContent = (lettered ? `(${item.answer}) ` : "") + item.answer_text;
  byId("options-part").hidden = !labels.length;
  byId("correction-part").hidden = labels.length > 0;
  byId("search").hidden = labels.every((label) => lettered && OPTION_KEYS.includes(label));
  byId("search").value = byId("correction").value = "";
  byId("options").className = byId("search").hidden ? "" : "long";
  byId("options").replaceChildren(...labels.map((label) => optionButton(item, label, lettered)));
  byId("signals").hidden = true;
  byId("signals").replaceChildren();
  document.activeElement.blur();
  scrollTo(0, 0);
}

function optionButton(item, label, lettered) {
  const gold = lettered ? `(${label})` : label;
  const properties = { className: label === item.answer ? "proposed" : "", value: label, onclick: () => judge({ gold }) };
  const letter = lettered ? [element("kbd", {}, label)] : [];
  return element("button", properties, ...letter, element("span", { className: "text" }, item.choices[label]));
}

/** Show the next item only once the ledger has the verdict. With no verdict, the item is skipped. */
async function judge(verdict) {
  const [item] = held;
  if (saving || !item) return;
  saving = true;
  byId("notice").textContent = "";
  try {
    const saved = await (verdict ? label(item, verdict) : call(`reviews/${item.id}/skip`, { lease: item.lease }));
    last = item;
    byId("last-text").textContent = `Your last verdict: ${saved ? (saved.label.correct ? "right" : "wrong") : "skipped"}.`;
    held.shift();
  } catch (error) {
    if (error.status === 404 || error.status === 409) held.shift();
    report(error);
  }
  saving = false;
  render();
  refresh();
}

async function label(item, verdict) {
  const send = (overrule) => call(`decisions/${item.id}/label`, { ...verdict, lease: item.lease, overrule });
  try {
    return await send(Boolean(item.revisited));
  } catch (error) {
    const [disagreement, advice] = error.message.split(" A reviewer can ");
    if (advice && confirm(`${disagreement} Replace that with your verdict?`)) return send(true);
    throw error;
  }
}

const matches = () => [...byId("options").children].filter((option) => !option.hidden);

const actions = {
  right: () => judge({ correct: true }),
  wrong: () => judge({ correct: false, correction: byId("correction").value.trim() || undefined }),
  skip: () => judge(null),
  reveal() {
    if (!held.length) return;
    byId("signals").replaceChildren(...describe(held[0].rescored ?? held[0]));
    byId("signals").hidden = !byId("signals").hidden;
    byId("signals").scrollIntoView({ block: "nearest" });
  },
  undo() {
    if (saving || !last) return;
    held.unshift({ ...last, revisited: true });
    last = null;
    render();
  },
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing || !byId("sign-in").hidden) return;
  const pressed = event.key.toUpperCase();
  if (event.target instanceof HTMLInputElement) {
    if (pressed === "ESCAPE") event.target.blur();
    if (pressed === "ENTER" && event.target.value.trim()) (event.target.id === "search" ? matches()[0] : byId("wrong"))?.click();
    return;
  }
  const action = {
    Y: actions.right,
    N: actions.wrong,
    S: actions.skip,
    U: actions.undo,
    "?": actions.reveal,
    "/": () => byId(byId("options-part").hidden ? "correction" : "search").focus(),
  }[pressed];
  const option = OPTION_KEYS.includes(pressed) && matches().find(({ value }) => value === pressed);
  if (action || option) event.preventDefault();
  if (action) action();
  else if (option) option.click();
});

byId("search").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const options = [...byId("options").children];
  const text = (option) => option.lastChild.textContent.toLowerCase();
  for (const option of options) option.hidden = !wanted.split(/\s+/).every((word) => text(option).includes(word));
  const exact = options.find((option) => text(option) === wanted);
  if (exact) byId("options").prepend(exact);
  const [first] = matches();
  for (const option of options) option.classList.toggle("first", Boolean(wanted) && option === first);
});

function releaseAll() {
  const releases = held.map(({ id, lease }) => call(`reviews/${id}/release`, { lease }, { keepalive: true }));
  held = [];
  return Promise.allSettled(releases); // a lease that can't be given back lapses
}

byId("who").addEventListener("click", (event) => {
  event.preventDefault();
  signIn({ withKey: false });
});

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  await releaseAll(); // they were claimed under the old name
  localStorage.setItem("demur-reviewer", byId("name").value.trim());
  if (byId("key").value) key.set(byId("key").value.trim());
  byId("sign-in").hidden = true;
  byId("notice").textContent = "";
  refresh();
});

byId("name").value = reviewer() ?? "";
addEventListener("pagehide", releaseAll);
setInterval(refresh, POLL_MS);
refresh();
