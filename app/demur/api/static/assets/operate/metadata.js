// Metadata as people type it: `locale: fr`, `locale=fr, plan=pro`, or a JSON object.

import { parseStructure } from "../shared/json.js";

const PAIR = /^\s*["']?([^:="']+?)["']?\s*[:=]+\s*(.*?)\s*$/s;
const NEXT_PAIR = /\s*[,;&]\s*(?=["']?[\w.-]+["']?\s*[:=])|\s+(?=[A-Za-z_][\w.-]*[:=](?!\/))/;

const unquoted = (text) => text.match(/^(["'])(.*)\1$/s)?.[2] ?? text;

/** Each as the API takes it, or null if it can't be read. */
export function tagsIn(typed) {
  if (!typed.trim()) return [];
  const object = parseStructure(typed);
  if (object) return Object.entries(object).map(([key, value]) => `${key}:${typeof value === "string" ? value : JSON.stringify(value)}`);
  const pairs = typed.trim().replace(/^\{(.*)\}$/s, "$1").split(NEXT_PAIR).map((each) => each.match(PAIR));
  return pairs.includes(null) ? null : pairs.map(([, key, value]) => `${key}:${unquoted(value)}`);
}
