// Calls to the service. Every failure is thrown as an ApiError, whose message is fit to show.

const TIMEOUT_MS = 10_000;

/** `status` is 0 when no reply came. */
export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

// The key is kept for this tab only.
export const key = {
  get: () => sessionStorage.getItem("demur-key"),
  set: (value) => sessionStorage.setItem("demur-key", value),
  forget: () => sessionStorage.removeItem("demur-key"),
};

/** `parameters` is an object or a list of pairs. Those that are empty are left out. */
export function get(path, parameters = {}) {
  const pairs = Array.isArray(parameters) ? parameters : Object.entries(parameters);
  const query = new URLSearchParams(pairs.filter(([, value]) => value || value === 0)).toString();
  return call(query ? `${path}?${query}` : path, { method: "GET" });
}

export function post(path, body, options = {}) {
  return call(path, { method: "POST", body: JSON.stringify(body), ...options });
}

/** The reply's document, or null if it has none. */
async function call(path, { timeoutMs = TIMEOUT_MS, ...options }) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  const signal = AbortSignal.timeout(timeoutMs);
  let response;
  try {
    response = await fetch(path, { headers, signal, ...options });
    if (response.status === 204) return null;
    if (response.ok) return await response.json();
  } catch {
    throw new ApiError(signal.aborted ? "Demur is not answering." : "Demur can't be reached.");
  }
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => null);
  throw new ApiError(problem?.detail ?? `Demur can't be reached (HTTP ${response.status}).`, response.status);
}
