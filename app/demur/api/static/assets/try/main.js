// The front page: score an example, or an answer of one's own.

import { get, key, post } from "../shared/api.js";
import { button, byId, element, fill, folded, plainText, quiet } from "../shared/dom.js";
import { Exchange } from "../shared/exchange.js";
import { clearNotice } from "../shared/notice.js";
import { Session } from "../shared/session.js";
import { outcomeBadge, signalsView } from "../shared/signals.js";
import { EXAMPLES } from "./examples.js";
import { optionsOf, requestFrom, taskOf } from "./request.js";

// An embedded model may have to load first, and is slow on a CPU.
const TIMEOUT_MS = 11 * 60_000;

const SCORED = "demur-example-scored";
// The form's words for the fields of a request.
const LABELS = {
  question: "Question",
  messages: "An earlier conversation",
  context: "Passages",
  choices: "Options",
  answer: "Answer",
  model: "The model that answers",
  stated_confidence: "How sure it said it was",
};

const form = byId("form");
const session = new Session({ role: "score", start, stop });
let latest = null;

const invitation = () => quiet("Choose an example, or press Score, and Demur's decision appears here.");

function showResult(...content) {
  latest = null;
  fill(byId("result"), content);
}

function showDecision(request, decision) {
  const meaning = decision.abstain ? "Don't use this answer until a person has seen it." : "This answer can be used.";
  const outcome = element("p", { className: "outcome" }, outcomeBadge(decision), element("span", {}, decision.explanation));
  const json = (title, value) => folded(title, element("pre", {}, JSON.stringify(value, null, 2)));
  const below = [
    request.choices?.length > 0 && [element("h2", {}, "Options"), optionsOf(request).map((line) => plainText(line))],
    element("h2", {}, "The numbers"),
    signalsView(decision),
    json("The request to POST /score", request),
    json("The reply", decision),
  ];
  const exchange = new Exchange({ ...decision, ...taskOf(request) }, { showDoubts: true, below });
  showResult(outcome, quiet(meaning), exchange.element);
  exchange.chooseWeakest();
}

function inTheFormsWords(message) {
  const fields = Object.keys(LABELS).join("|");
  return message
    .replace(new RegExp(`(^|; )(${fields})[\\w.[\\]]*: `, "g"), (_, before, field) => `${before}${LABELS[field]}: `)
    .replace(new RegExp(`\`(${fields})\``, "g"), (_, field) => `“${LABELS[field]}”`);
}

async function score() {
  const request = requestFrom(Object.fromEntries(new FormData(form)));
  clearNotice();
  showResult(element("p", { className: "quiet working" }, "Scoring… The first one is slow if a model has to load."));
  latest = request;
  try {
    const decision = await post("score", request, { timeoutMs: TIMEOUT_MS });
    if (latest === request) showDecision(request, decision);
  } catch (error) {
    if (latest !== request) return;
    showResult(invitation());
    error.message = inTheFormsWords(error.message);
    session.report(error, score);
  }
}

function showFieldsThatApply() {
  byId("choices-field").hidden = form.elements.kind.value !== "options";
}

function load(name) {
  const { model } = form.elements;
  const values = { model: model.value, ...EXAMPLES[name] };
  form.reset();
  for (const [field, value] of Object.entries(values)) form.elements[field].value = value;
  byId("earlier-field").open = Boolean(values.earlier);
  showFieldsThatApply();
  pressExample(name);
}

function pressExample(name) {
  for (const each of byId("examples").children) each.ariaPressed = String(each.textContent === name);
}

async function start() {
  try {
    const { models, default_model: defaultModel } = await get("models");
    fill(byId("models"), models.map(({ name }) => element("option", { value: name })));
    // Every score is a decision in the ledger. So only a service that has no keys, and would call no main model,
    // scores unasked, and only on a first visit: going back may have brought a draft into the form.
    const isFirstVisit = !sessionStorage.getItem(SCORED);
    sessionStorage.setItem(SCORED, "yes");
    if (isFirstVisit && !key.get() && !defaultModel && byId("examples").querySelector("[aria-pressed=true]") && !latest) score();
  } catch (error) {
    session.report(error, start);
  }
}

function stop() {
  form.elements.model.value = "";
  fill(byId("models"));
  load(Object.keys(EXAMPLES)[0]);
  showResult(invitation());
}

function exampleButton(name) {
  return button(name, () => {
    load(name);
    score();
  });
}

fill(byId("examples"), Object.keys(EXAMPLES).map(exampleButton));
form.oninput = () => {
  showFieldsThatApply();
  pressExample(null);
  showResult(invitation()); // a decision is about what was sent, and not about what the form holds now
};
form.addEventListener("invalid", () => showResult(invitation()), true);
form.onsubmit = (event) => {
  event.preventDefault();
  score();
  byId("result").scrollIntoView({ block: "nearest" });
};
load(Object.keys(EXAMPLES)[0]);
showResult(invitation());
start();
