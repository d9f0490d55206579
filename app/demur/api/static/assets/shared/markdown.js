// The Markdown that models commonly write, as DOM nodes. HTML stays text, links are shown but can't be followed,
// and images are never fetched. What is not understood is shown as it was typed.
//
// Text is put in by `write(start, end)`, with offsets into the source, so that a caller can mark stretches of it.

import { element, plainText } from "./dom.js";

const MAX_LENGTH = 50_000;
const MAX_DEPTH = 8;

const FENCE = /^\s*(?:```[^`]*|~~~[^~]*)$/;
const HEADING = /^ {0,3}#{1,6} +/;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,})\s*$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^\s*(?:[-*+•]|(\d{1,9})[.)]) +(?=\S)/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const INLINE = new RegExp(
  [
    /\\(?<escaped>[*_`#|~])/,
    /`(?<code>[^`]{1,500})`/,
    /(?<![\d*])\*\*(?=\S)(?<strong>.{1,500}?)(?<=\S)\*\*(?!\*)/,
    /(?<![\w*])(?<mark>[*_])(?=[^\s*_])(?<em>.{1,500}?)(?<=[^\s*_])\k<mark>(?![\w*])/,
    /~~(?=\S)(?<s>.{1,500}?)(?<=\S)~~/,
    /!?\[(?<label>[^\][]{1,300})\]\((?<address>https?:[^\s()]{1,2000})\)/,
  ].map((each) => each.source).join("|"),
  "dg",
);

export function markdown(source, write = (start, end) => source.slice(start, end)) {
  if (source.length > MAX_LENGTH) return plainText(write(0, source.length));
  const lines = [...source.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)].map((line) => ({ text: line[1], start: line.index }));
  return element("div", { className: "markdown" }, blocks(lines, write, 0));
}

// A line, or a piece of one, is its text and where that starts in the source.
const piece = (line, from, to) => ({ text: line.text.slice(from, to), start: line.start + from });
const after = (line, prefix) => piece(line, line.text.match(prefix)[0].length);
const verbatim = (line, write) => write(line.start, line.start + line.text.length);
const isBlank = (line) => !line.text.trim();
const indent = (line) => line.text.search(/\S/);

/** Removes from `lines`, and returns, those at its head that pass the test. */
function takeWhile(lines, test) {
  const end = lines.findIndex((line) => !test(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

function blocks(lines, write, depth) {
  const made = [];
  while (lines.length) made.push(nextBlock(lines, write, depth));
  return made;
}

function nextBlock(lines, write, depth) {
  const [first, second] = lines;
  if (depth < MAX_DEPTH && QUOTE.test(first.text)) {
    const quoted = takeWhile(lines, (line) => QUOTE.test(line.text)).map((line) => after(line, QUOTE));
    return element("blockquote", {}, blocks(quoted, write, depth + 1));
  }
  if (depth < MAX_DEPTH && ITEM.test(first.text)) return list(lines, write, depth);
  if (FENCE.test(first.text)) return code(lines, write);
  if (first.text.includes("|") && second && TABLE_RULE.test(second.text)) return table(lines, write);

  lines.shift();
  if (isBlank(first)) return lines.length > 0 && element("div", { className: "gap" });
  if (RULE.test(first.text)) return element("hr");
  // An answer's headings are no part of the page's own outline.
  if (HEADING.test(first.text)) return element("p", { className: "heading", dir: "auto" }, inline(after(first, HEADING), write));
  return element("p", { dir: "auto" }, inline(first, write));
}

function code(lines, write) {
  lines.shift();
  const within = takeWhile(lines, (line) => !FENCE.test(line.text));
  lines.shift();
  return element("pre", {}, within.map((line) => [verbatim(line, write), "\n"]));
}

function list(lines, write, depth) {
  const numberOf = (line) => line.text.match(ITEM)[1];
  const numbered = Boolean(numberOf(lines[0]));
  const items = [];
  while (lines.length && ITEM.test(lines[0].text) && Boolean(numberOf(lines[0])) === numbered) {
    const head = lines.shift();
    const rest = takeWhile(lines, (line) => isBlank(line) || indent(line) > indent(head));
    const content = blocks([after(head, ITEM), ...rest], write, depth + 1);
    items.push(element("li", numbered ? { value: Number(numberOf(head)) } : {}, content));
  }
  return element(numbered ? "ol" : "ul", {}, items);
}

function table(lines, write) {
  const [head, , ...body] = takeWhile(lines, (line) => line.text.includes("|"));
  const row = (line, tag) => element("tr", {}, cells(line).map((cell) => element(tag, {}, inline(cell, write))));
  const made = element("table", {}, row(head, "th"), body.map((line) => row(line, "td")));
  return element("div", { className: "scroll", tabIndex: 0 }, made);
}

function cells(line) {
  const bars = [...line.text.matchAll(/(?<!\\)\|/g)].map((bar) => bar.index);
  const found = [-1, ...bars].map((bar, place) => piece(line, bar + 1, bars[place]));
  return found.filter((cell, place) => !isBlank(cell) || (place > 0 && place < bars.length));
}

function inline(line, write) {
  const made = [];
  let done = 0;
  for (const match of line.text.matchAll(INLINE)) {
    made.push(verbatim(piece(line, done, match.index), write), styled(line, match.indices.groups, write));
    done = match.index + match[0].length;
  }
  return [made, verbatim(piece(line, done), write)];
}

function styled(line, spans, write) {
  const group = (name) => piece(line, ...spans[name]);
  if (spans.escaped) return verbatim(group("escaped"), write);
  if (spans.code) return element("code", {}, verbatim(group("code"), write));
  if (spans.label) {
    return [inline(group("label"), write), element("span", { className: "quiet" }, " (", verbatim(group("address"), write), ")")];
  }
  const tag = ["strong", "em", "s"].find((name) => spans[name]);
  return element(tag, {}, inline(group(tag), write));
}
