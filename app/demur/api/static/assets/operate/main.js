// The operator's page, which keeps itself up to date.

import { get } from "../shared/api.js";
import { byId, element, fill, quiet } from "../shared/dom.js";
import { clearNotice } from "../shared/notice.js";
import { Session } from "../shared/session.js";
import { Search } from "./decisions.js";
import { closeDialog } from "./dialog.js";
import { policiesView } from "./policies.js";
import { standingView } from "./standing.js";

const POLL_MS = 15_000;

const session = new Session({ role: "operate", nameIsFor: "your changes", start, stop });
const search = new Search(session);
const page = { session, refresh };
let outOfDate = false;

/** Draws a section anew, and leaves the keyboard's place and what was unfolded as they were. */
function redraw(id, content) {
  const focused = document.activeElement.id;
  const unfolded = [...byId(id).querySelectorAll("details")].map((each) => each.open);
  fill(byId(id), content);
  byId(id).querySelectorAll("details").forEach((each, place) => (each.open = Boolean(unfolded[place])));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    const [{ models }, { policies }] = await Promise.all([get("guarantees"), get("policies")]);
    if (session.asking) return false;
    redraw("models", models.length ? models.map((standing) => standingView(standing, page)) : quiet("There are no models or decisions yet."));
    redraw("policies", policiesView(policies, page));
    fill(byId("model-names"), models.map(({ model }) => element("option", { value: model })));
    if (outOfDate) clearNotice();
    outOfDate = false;
  } catch (error) {
    outOfDate = true;
    if (error.mayPass) error.message += " What is shown may be out of date.";
    session.report(error, start);
  }
  return !outOfDate;
}

async function start() {
  if (await refresh()) search.run();
}

function stop() {
  fill(byId("models"));
  fill(byId("policies"));
  fill(byId("model-names"));
  byId("search").reset();
  search.clear();
  closeDialog();
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  search.submit();
};
addEventListener("popstate", () => search.run());
setInterval(() => {
  if (!document.hidden && !session.asking && !byId("dialog").open) refresh();
}, POLL_MS);
start();
