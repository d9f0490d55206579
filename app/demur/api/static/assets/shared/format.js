const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

export const probability = (value) => value.toFixed(3);

export const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const inWords = (name) => name.replaceAll("_", " ");

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? ["second", 1];
  return count(Math.floor(seconds / size), unit);
}

export const promise = (guarantee) =>
  `At most ${percent(guarantee.max_error)} of accepted answers are wrong, with probability ${percent(guarantee.probability)}.`;

export function shortened(text, length) {
  const characters = [...text.slice(0, 2 * length + 1)];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : text;
}
