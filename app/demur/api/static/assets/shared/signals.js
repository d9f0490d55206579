// The numbers behind a decision, each with what it means.

import { badge, facts } from "./dom.js";
import { inWords, probability, promise } from "./format.js";

const MOST_OPTIONS = 6;
const MEANINGS = { grounding: "The checker's chance that the sources support all of the answer." };
const REASONS = {
  low_confidence: "The confidence is under the threshold.",
  answer_disputed: "Something is held against the answer that no threshold overrides.",
  reply_incomplete: "The reply was cut off.",
  signal_unavailable: "Some evidence could not be had.",
  answer_unmatched: "The answer is not one of the options.",
};
const NO_GUARANTEE = {
  uncertified: "No error rate has been certified for this model.",
  too_few_labels: "Too few audits have been answered.",
  own_threshold: "The request set its own threshold.",
  signal_failed: "A signal failed.",
  other_form: "The promise is about another form of request.",
  other_segment: "The promise is about another segment of the traffic.",
  alarm: "Audits showed more errors than were promised.",
};

export const outcomeBadge = ({ abstain }) => (abstain ? badge("Abstain", "bad") : badge("Accept", "good"));

export function signalsView(decision) {
  const { linguistic, surrogate, surrogates, opinions, samples, ...others } = decision.signals;
  const said = ({ answer, confidence }) => (confidence === null ? answer : `${answer} at ${probability(confidence)}`);
  const known = (value) => value !== null && probability(value);
  const why = NO_GUARANTEE[decision.no_guarantee] ?? "";
  return facts([
    ["Confidence", probability(decision.confidence), `How likely the answer is to be right, by the ${decision.method} method.`],
    ["Threshold", probability(decision.threshold), "The confidence from which an answer is accepted."],
    ["Reason", decision.reason && (REASONS[decision.reason] ?? inWords(decision.reason))],
    ["Model", decision.model],
    ["Checked against", decision.checked_against.join(", ") || "No sources"],
    ...Object.entries(others).map(([name, value]) => [capitalised(inWords(name)), known(value), MEANINGS[name]]),
    ["Stated confidence", known(linguistic), "How sure the model that answered says it is."],
    ...Object.entries(surrogates).map(([name, each]) => [`Surrogate ${name}`, likeliest(each), "An open model's own probabilities."]),
    ...Object.entries(opinions).map(([name, each]) => [`Opinion of ${name}`, said(each), "A second model's answer."]),
    ["Samples", samples.map(said).join(" · "), "The model's answers when it was asked again."],
    ...decision.degraded.map((failure) => [`No ${failure.signal} signal`, failure.detail]),
    ["Guarantee", decision.guarantee ? promise(decision.guarantee) : `None. ${why}`],
  ]);
}

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function likeliest(probabilities) {
  const ranked = Object.entries(probabilities).sort(([, one], [, other]) => other - one);
  return ranked.slice(0, MOST_OPTIONS).map(([label, value]) => `${label}\u00a0${probability(value)}`).join(" · ");
}
