// JSON answers, whose numbers must be shown and sent just as they were written.

const MAX_DEPTH = 100;

/** The object or array that a text spells, or null. */
export function parseStructure(text) {
  if (!/^\s*[[{]/.test(text)) return null;
  const keepDigits = (_, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  try {
    return JSON.parse(text, keepDigits);
  } catch {
    return null;
  }
}

/** Each innermost value, as {path, pointer, text}. The pointer is RFC 6901's. */
export function fieldsOf(value, path = []) {
  const isContainer = typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);
  const entries = isContainer && path.length < MAX_DEPTH ? Object.entries(value) : [];
  if (entries.length) return entries.flatMap(([name, each]) => fieldsOf(each, [...path, name]));
  const pointer = path.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  return [{ path, pointer, text: (typeof value === "string" && value) || JSON.stringify(value) }];
}
