// Users' text only ever goes into a page as text nodes, by way of these.

export const byId = (id) => document.getElementById(id);

/** Children may be nested in arrays. Empty ones are left out, so that `condition && child` works. */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) parent.append(child);
  return parent;
}

export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

export const quiet = (...children) => element("p", { className: "quiet" }, children);

export const plainText = (...children) => element("div", { className: "text", dir: "auto" }, children);

/** `tone` is good, bad or unsure. */
export const badge = (label, tone = "") => element("span", { className: `badge ${tone}` }, label);

export const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), children);

/** Each row is [name, value, and perhaps what the name means]. Rows with no value are left out. */
export function facts(rows) {
  const shown = rows.filter((row) => row?.[1]);
  const entry = ([name, value, meaning]) => [
    element("dt", {}, name),
    element("dd", {}, value, meaning && element("small", {}, meaning)),
  ];
  return element("dl", { className: "facts" }, shown.map(entry));
}

/** On a phone each row becomes a block, so each cell carries its column's name. */
export function table(headings, rows) {
  const cell = (content, column) => {
    const made = element("td", {}, content);
    made.dataset.label = headings[column];
    return made;
  };
  const head = element("tr", {}, headings.map((heading) => element("th", {}, heading)));
  const body = rows.map((row) => element("tr", {}, row.map(cell)));
  return element("table", { className: "rows" }, element("thead", {}, head), element("tbody", {}, body));
}
