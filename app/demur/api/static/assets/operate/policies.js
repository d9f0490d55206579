// The list of policies, and what an operator can do with one.

import { badge, button, element, facts, folded, quiet, table } from "../shared/dom.js";
import { count, moment, percent, probability, promise } from "../shared/format.js";
import { errorChart } from "./chart.js";
import { confirmChange, openDialog } from "./dialog.js";

const HEADINGS = ["Policy", "Model", "State", "Promise", "Accepts", "Wrong in audits", "Made", "Actions"];
const TONES = { live: "good", shadow: "unsure", retired: "plain", withdrawn: "bad" };
const CURRENT_IN_VIEW = 10;
const PAST_IN_VIEW = 5;

const inPlaceOf = (rival) => (rival ? `the policy ${rival.id}` : "the configuration's own threshold");
const takesOver = (policy, rival) =>
  `It will decide in place of ${inPlaceOf(rival)}${policy.guarantee ? ", and decisions will claim its promise" : ""}.`;

// `rival` is the policy that now decides the same traffic, if any does.
const ACTIONS = [
  { label: "Promote", route: "promote", applies: (policy) => policy.can_promote && policy.state === "shadow", effect: takesOver },
  { label: "Roll back", route: "promote", applies: (policy) => policy.can_promote && policy.state === "retired", effect: takesOver },
  {
    label: "Reinstate",
    route: "promote",
    applies: (policy) => policy.can_promote && policy.state === "withdrawn",
    effect: (policy, rival) =>
      `This undoes its withdrawal. ${policy.decides ? "Decisions will claim its promise again." : takesOver(policy, rival)}`,
  },
  {
    label: "Withdraw",
    route: "withdraw",
    applies: (policy) => policy.state !== "withdrawn" && policy.guarantee !== null,
    effect: (policy) =>
      policy.decides
        ? "Decisions will stop claiming its promise. It will go on deciding, and only later audits will count towards a new promise."
        : "It decides nothing now, so no decision changes. It will be listed as withdrawn.",
  },
];

/** `page` has the `session`, and `refresh()` for after a change. */
export function policiesView(policies, page) {
  if (!policies.length) return quiet("There are none yet. Until there is one, the configuration's own threshold decides.");
  const isPast = ({ state, decides }) => !decides && state !== "shadow";
  const inView = [...policies.filter((policy) => !isPast(policy)).slice(0, CURRENT_IN_VIEW), ...policies.filter(isPast).slice(0, PAST_IN_VIEW)];
  const others = policies.filter((policy) => !inView.includes(policy));
  const rivalOf = (policy) => policies.find((each) => each.decides && each.model === policy.model && each.segment === policy.segment);
  const list = (some) => table(HEADINGS, some.map((policy) => row(policy, rivalOf(policy), page)));
  const rest = others.length > 0 && folded(count(others.length, "more policy", "more policies"), list(others));
  return [list(policies.filter((policy) => inView.includes(policy))), rest];
}

const servedBy = ({ model, segment }) => (segment === null ? model : `${model} (${segment})`);

function accepts(traffic, look) {
  if (traffic.audits) return `${traffic.accepted} of ${count(traffic.audits, "audit")}`;
  return look?.accepted_share == null ? "–" : percent(look.accepted_share);
}

function row(policy, rival, page) {
  const { guarantee, traffic, look } = policy;
  const name = `${policy.model}-${policy.id}`;
  const offer = (action) => button(action.label, () => confirm(action, policy, rival, page), { id: `${action.route}-${name}` });
  const offers = ACTIONS.filter((action) => action.applies(policy)).map(offer);
  return [
    button(policy.id, () => describe(policy), { id: `policy-${name}`, className: "link" }),
    servedBy(policy),
    badge(policy.state, TONES[policy.state]),
    guarantee ? `at most ${percent(guarantee.max_error)} wrong` : "none",
    accepts(traffic, look),
    traffic.judged ? `${traffic.wrong} of ${traffic.judged} accepted` : "–",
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

function confirm(action, policy, rival, { session, refresh }) {
  const note = element("input", { maxLength: 200 });
  const effect = element("p", {}, `${action.effect(policy, rival)} Every gateway follows within seconds.`);
  confirmChange({
    title: `${action.label}: ${policy.id}`,
    label: action.label,
    content: [effect, summary(policy), element("label", {}, "Why, for its history (optional)", note)],
    path: `policies/${encodeURIComponent(policy.id)}/${action.route}`,
    body: () => ({ model: policy.model, revision: policy.revision, operator: session.name, note: note.value.trim() || undefined }),
    refresh,
  });
}
