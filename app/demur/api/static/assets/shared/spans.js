// Stretches of a text. The service counts their offsets in code points, and JavaScript in UTF-16 units.

/** The same spans, with offsets that `text.slice` takes. */
export function inUnits(text, spans) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  const convert = (offset) => offsets[offset] ?? text.length;
  return spans.map((span) => ({ ...span, start: convert(span.start), end: convert(span.end) }));
}

/** A function that gives a slice of the text, with whatever lies in a span passed through `wrap(text, span, offset)`. */
export function marking(text, spans, wrap) {
  const ordered = spans.toSorted((one, other) => one.start - other.start);
  return (start, end) => {
    const made = [];
    let done = start;
    for (const span of ordered) {
      const from = Math.max(span.start, done);
      const to = Math.min(span.end, end);
      if (from >= to) continue;
      made.push(text.slice(done, from), wrap(text.slice(from, to), span, from - span.start));
      done = to;
    }
    return [made, text.slice(done, end)];
  };
}
