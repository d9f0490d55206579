import { byId, call, describe, element, key, needsKey } from "./common.js";

const form = byId("form");

function request() {
  const filled = Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  return {
    ...filled,
    choices: filled.choices?.split("\n").filter((line) => line.trim()),
    stated_confidence: filled.stated_confidence && Number(filled.stated_confidence),
  };
}

function show(decision) {
  byId("outcome").textContent = decision.abstain ? "Abstain:" : "Accept:";
  byId("outcome").className = decision.abstain ? "wrong" : "right";
  byId("answer").textContent = decision.answer_text;
  byId("signals").replaceChildren(...describe(decision));
  byId("result").hidden = false;
  byId("result").scrollIntoView({ block: "nearest" });
}

function report(error) {
  if (needsKey(error)) byId("key-field").hidden = false;
  byId("notice").textContent = error.status === 401 ? "Enter a scoring key." : error.message;
}

async function listModels() {
  const { models } = await call("models");
  byId("models").replaceChildren(...models.map(({ name }) => element("option", { value: name })));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("notice").textContent = "";
  byId("result").hidden = true;
  Object.assign(byId("submit"), { disabled: true, textContent: "Scoring…" });
  await call("score", request()).then(show, report);
  Object.assign(byId("submit"), { disabled: false, textContent: "Score" });
});

byId("key").addEventListener("change", ({ target }) => {
  key.set(target.value.trim());
  listModels().catch(report);
});

listModels().catch(report);
