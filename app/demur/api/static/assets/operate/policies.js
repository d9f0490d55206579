// The list of policies, and what an operator can do with one.

import { post } from "../shared/api.js";
import { badge, button, element, facts, fill, folded, quiet, table } from "../shared/dom.js";
import { count, moment, percent, probability, promise } from "../shared/format.js";
import { errorChart } from "./chart.js";
import { closeDialog, openDialog } from "./dialog.js";

const HEADINGS = ["Policy", "Model", "State", "Promise", "Accepts", "Wrong in audits", "Made", "Actions"];
const TONES = { live: "good", shadow: "unsure", retired: "plain", withdrawn: "bad" };
const PAST_IN_VIEW = 5;

const ACTIONS = [
  {
    label: "Promote",
    route: "promote",
    applies: (policy) => policy.can_promote && policy.state !== "retired",
    effect: "It will decide in place of the live policy, on every gateway, within seconds.",
  },
  {
    label: "Roll back",
    route: "promote",
    applies: (policy) => policy.can_promote && policy.state === "retired",
    effect: "It will decide again in place of the live policy, on every gateway, within seconds.",
  },
  {
    label: "Withdraw",
    route: "withdraw",
    applies: (policy) => policy.state !== "withdrawn" && policy.guarantee !== null,
    effect: "Decisions will stop claiming its promise, on every gateway, within seconds.",
  },
];

/** `page` has the `session`, and `refresh()` for after a change. */
export function policiesView(policies, page) {
  if (!policies.length) return quiet("There are none yet. Until there is one, the configuration's own threshold decides.");
  const past = policies.filter(({ state }) => state === "retired" || state === "withdrawn");
  const older = past.slice(PAST_IN_VIEW);
  const list = (some) => table(HEADINGS, some.map((policy) => row(policy, page)));
  const rest = older.length > 0 && folded(count(older.length, "older policy", "older policies"), list(older));
  return [list(policies.filter((policy) => !older.includes(policy))), rest];
}

const servedBy = ({ model, segment }) => (segment === null ? model : `${model} (${segment})`);

function row(policy, page) {
  const { guarantee, traffic, look } = policy;
  const name = `${policy.model}-${policy.id}`;
  const accepts = traffic.audits ? traffic.accepted / traffic.audits : (look?.accepted_share ?? null);
  const offer = (action) => button(action.label, () => confirm(action, policy, page), { id: `${action.route}-${name}` });
  const offers = ACTIONS.filter((action) => action.applies(policy)).map(offer);
  return [
    button(policy.id, () => describe(policy), { id: `policy-${name}`, className: "link" }),
    servedBy(policy),
    badge(policy.state, TONES[policy.state]),
    guarantee ? `at most ${percent(guarantee.max_error)} wrong` : "none",
    accepts === null ? "–" : percent(accepts),
    traffic.judged ? `${traffic.wrong} of ${traffic.judged}` : "–",
    moment(policy.created_at),
    offers.length > 0 && element("div", { className: "offers" }, offers),
  ];
}

function summary(policy) {
  const { guarantee, look } = policy;
  return facts([
    ["Model", servedBy(policy)],
    ["State", policy.state],
    ["Method", `${policy.method}, with the threshold ${probability(policy.threshold)}`],
    ["Promise", guarantee ? promise(guarantee) : "None."],
    ["Labels", look ? `Fitted on ${look.fitted_on}, and certified on ${look.certified_on} others.` : guarantee && `Certified on ${guarantee.labels}.`],
    ["Source", policy.source === "file" ? "A file that the configuration names." : "Earned from audits."],
    ["Covers", policy.forms.join("; ")],
  ]);
}

function describe(policy) {
  const options = { threshold: policy.threshold, maxError: policy.guarantee?.max_error, markedAs: "its threshold" };
  const history = policy.history.map((change) => [moment(change.created_at), change.state, change.by, change.note]);
  openDialog(`Policy ${policy.id}`, [
    summary(policy),
    policy.look && errorChart(policy.look.curve, options),
    element("h2", {}, "History"),
    policy.retired_because && element("p", {}, policy.retired_because),
    table(["When", "Became", "By", "Why"], history),
  ]);
}

function confirm(action, policy, { session, refresh }) {
  const note = element("input", { maxLength: 200 });
  const failure = element("p", { className: "failure", role: "alert" });
  const submit = element("button", { className: "primary" }, action.label);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      const body = { model: policy.model, operator: session.name, note: note.value.trim() || undefined };
      await post(`policies/${encodeURIComponent(policy.id)}/${action.route}`, body);
      closeDialog();
    } catch (error) {
      fill(failure, error.message);
      submit.disabled = false;
    }
    refresh();
  }
  const why = element("label", {}, "Why, for its history (optional)", note);
  const form = element("form", { onsubmit }, element("p", {}, action.effect), summary(policy), why, failure, submit);
  openDialog(`${action.label}: ${policy.id}`, form);
}
