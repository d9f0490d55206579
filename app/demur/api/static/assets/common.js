// Users' text only ever goes into the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The key is kept for this tab only.
export const key = {
  get: () => sessionStorage.getItem("demur-key"),
  set: (value) => sessionStorage.setItem("demur-key", value),
};

/** The reply's document, or null if it has none. A refusal is thrown, with its `status`. */
export async function call(path, body, options = {}) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key.get() && { Authorization: `Bearer ${key.get()}` }) },
    body: body && JSON.stringify(body),
    ...options,
  });
  if (response.status === 204) return null;
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

export const needsKey = (error) => error.status === 401 || error.status === 403;

export function describe(decision) {
  const number = (value) => value.toFixed(3);
  const said = ({ answer, confidence }) => `${answer} at ${number(confidence)}`;
  const { linguistic, surrogates, opinions, samples } = decision.signals;
  const { guarantee } = decision;
  const rows = [
    ["Confidence", `${number(decision.confidence)} by ${decision.method}; the threshold is ${number(decision.threshold)}`],
    decision.reason && ["Reason", decision.reason.replaceAll("_", " ")],
    decision.model && ["Model", decision.model],
    linguistic !== null && ["Its own confidence", number(linguistic)],
    ...Object.entries(surrogates).map(([name, probabilities]) => [
      `Surrogate ${name}`,
      Object.entries(probabilities).map(([label, value]) => `${label}\u00a0${number(value)}`).join(" · "),
    ]),
    ...Object.entries(opinions).map(([name, opinion]) => [`Opinion of ${name}`, said(opinion)]),
    samples.length && ["Samples", samples.map(said).join(" · ")],
    ...decision.degraded.map((failure) => [`No ${failure.signal} signal`, failure.detail]),
    guarantee && ["Guarantee", `error at most ${guarantee.max_error}, with probability ${guarantee.probability}`],
    decision.review?.audit && ["Audit", "drawn at random"],
  ];
  return rows.filter(Boolean).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
}
