// Error against the share accepted, as the threshold moves.

import { element, fill } from "../shared/dom.js";
import { percent, probability } from "../shared/format.js";

const SIZE = { width: 420, height: 240 };
const PLOT = { left: 46, right: 400, top: 26, bottom: 198 };
const STEPS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25];
const MOST_STEPS = 5;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, children);
}

const label = (x, y, anchor, text, kind = "") => shape("text", { x, y, "text-anchor": anchor, class: kind }, text);

/** `threshold` is marked if it is one of the curve's. `maxError` may be null. */
export function errorChart(curve, { threshold, maxError, markedAs }) {
  const points = curve.filter((point) => point.accepted_share > 0).toSorted((one, other) => one.accepted_share - other.accepted_share);
  if (!points.length) return null;
  const highest = Math.max(1.2 * (maxError ?? 0), STEPS[0], ...points.map((point) => point.error));
  const step = STEPS.find((each) => highest <= each * MOST_STEPS);
  const steps = Math.ceil(highest / step);
  const x = (share) => PLOT.left + share * (PLOT.right - PLOT.left);
  const y = (error) => PLOT.bottom - (error / (steps * step)) * (PLOT.bottom - PLOT.top);
  const level = (error, kind) => shape("line", { x1: x(0), x2: x(1), y1: y(error), y2: y(error), class: kind });

  const errors = Array.from({ length: steps + 1 }, (_, place) => place * step);
  const axes = [
    errors.map((error) => [level(error, "grid"), label(x(0) - 6, y(error) + 4, "end", percent(error))]),
    [0, 0.25, 0.5, 0.75, 1].map((share) => label(x(share), PLOT.bottom + 17, "middle", percent(share))),
    label(x(0.5), SIZE.height - 5, "middle", "Share of answers accepted"),
    label(0, 12, "start", "Wrong among those accepted"),
  ];
  const limit = maxError && [level(maxError, "limit"), label(x(0) + 4, y(maxError) - 5, "start", `limit ${percent(maxError)}`, "limit")];
  const line = shape("polyline", { points: points.map((point) => `${x(point.accepted_share)},${y(point.error)}`).join(" ") });

  const chosen = points.find((point) => point.threshold === threshold);
  const mark = chosen && shape("circle", { cx: x(chosen.accepted_share), cy: y(chosen.error), r: 5.5 });
  const reading = chosen
    ? `The dot is ${markedAs}, ${probability(threshold)}: it accepted ${percent(chosen.accepted_share)}, and ${percent(chosen.error)} of those were wrong.`
    : "None of these thresholds is in use.";
  const picture = { viewBox: `0 0 ${SIZE.width} ${SIZE.height}`, role: "img", "aria-label": "Error against the share accepted" };
  const caption = element("figcaption", { className: "quiet" }, `On the audits held back from fitting. ${reading}`);
  return element("figure", { className: "chart" }, shape("svg", picture, axes, limit, line, mark), caption);
}
