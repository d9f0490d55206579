"""Find the tables in a source: in HTML, in lines with a delimiter, or with one cell a line, as PDFs give them."""

import csv
import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

_MAX_COLUMNS = 40
_MAX_NAME_CHARS = 100
_MAX_PLAIN_CELL_WORDS = 8
_LINE = re.compile(r"[^\r\n]+")
_RULE = re.compile(r"[\s|:+]*+[-=_]{2}[-=_\s|:+]*")
_HTML_TAG = re.compile(r"<(?P<closing>/?)(?P<name>table|tr|t[dh])\b(?P<attributes>[^<>]{0,500})>", re.IGNORECASE)
_MARKUP = re.compile(r"<[^<>]{1,500}>|\*\*|`")
_COLUMN_SPAN = re.compile(r"colspan=\W?(\d\d?)", re.IGNORECASE)
_FIGURE = re.compile(r"(?:[A-Z]{3} )?[-−(+<>~$€£¥₹ ]{0,4}\d\S*(?: \S+){0,3}|yes|no|n/a|none|[-–—✓✗]", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Row:
    start: int
    end: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """The `head` names the columns, and each row's first cell names that row."""

    start: int
    end: int
    head: Row
    rows: tuple[Row, ...]


def find_tables(text: str) -> list[Table]:
    """In their order. No two overlap."""
    lines = [Row(*line.span(), (line[0].strip(),)) for line in _LINE.finditer(text) if not line[0].isspace()]
    found = [*_in_html(text), *(table for split in _SPLITTERS for table in _delimited(lines, split)), *_stacked(lines)]
    tables: list[Table] = []
    for table in sorted(filter(_has_a_usable_head, found), key=lambda each: each.start):
        if not tables or table.start >= tables[-1].end:
            tables.append(table)
    return tables


def between_bars(line: str) -> list[str]:
    return line.strip().removeprefix("|").removesuffix("|").split("|")


def _has_a_usable_head(table: Table) -> bool:
    """Every cell is read with its column's name, so a huge head would cost its length for each."""
    names = table.head.cells
    return bool(table.rows) and 2 <= len(names) <= _MAX_COLUMNS and max(map(len, names)) <= _MAX_NAME_CHARS


def _plain(cell: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub(" ", cell)).split())


def _in_html(text: str) -> Iterator[Table]:
    rows: list[Row] = []
    cells: list[str] = []
    table_start = row_start = 0
    opened: re.Match[str] | None = None
    for tag in _HTML_TAG.finditer(text):
        name = tag["name"].lower()
        if opened:  # a cell ends at the next tag, as its own end may be left out
            span = _COLUMN_SPAN.search(opened["attributes"])
            cells += [_plain(text[opened.end() : tag.start()])] * (int(span[1]) if span else 1)
        opened = tag if name in ("td", "th") and not tag["closing"] else None
        if name in ("tr", "table"):
            rows += [Row(row_start, tag.start(), tuple(cells))] if cells else []
            cells, row_start = [], tag.end()
        if name == "table":
            if rows:
                yield Table(table_start, tag.end(), rows[0], tuple(rows[1:]))
            rows, table_start = [], tag.start()


def _if_short(cells: list[str]) -> list[str]:
    """Prose has commas and double spaces too."""
    is_prose = cells[-1].endswith((".", "!", "?")) or any(len(each.split()) > _MAX_PLAIN_CELL_WORDS for each in cells)
    return [] if is_prose else cells


def _separated(line: str, delimiter: str) -> list[str]:
    if delimiter not in line or f"{delimiter} " in line.split('"')[0] or len(line) > csv.field_size_limit():
        return []
    return _if_short(next(csv.reader([line], delimiter=delimiter)))


_SPLITTERS: tuple[Callable[[str], list[str]], ...] = (
    between_bars,
    lambda line: line.split("\t"),
    lambda line: _separated(line, ","),
    lambda line: _separated(line, ";"),
    lambda line: [] if ":  " in line else _if_short(re.split(r" {2,}", line)),
)


def _delimited(lines: Sequence[Row], split: Callable[[str], list[str]]) -> Iterator[Table]:
    rows = [
        Row(each.start, each.end, tuple(split(each.cells[0]))) for each in lines if not _RULE.fullmatch(each.cells[0])
    ]
    before: Row | None = None
    for width, group in groupby(rows, key=lambda row: len(row.cells)):
        run = list(group)
        # The corner above the rows' names is often left empty.
        if before and 2 <= len(before.cells) == width - 1:
            run.insert(0, Row(before.start, before.end, ("", *before.cells)))
        if width > 1 and len(run) > 1:
            head, *body = (Row(row.start, row.end, tuple(map(_plain, row.cells))) for row in run)
            if _is_a_head(head) or (split is between_bars and not _FIGURE.fullmatch(head.cells[0])):
                yield Table(head.start, body[-1].end, head, tuple(body))
        before = run[0] if len(run) == 1 else None


def _is_a_head(row: Row) -> bool:
    return all(_YEAR.fullmatch(cell) or not _FIGURE.fullmatch(cell) for cell in row.cells)


def _stacked(lines: Sequence[Row]) -> Iterator[Table]:
    """With one cell a line, a row is known by its figures: some lines of words, and then some of figures."""
    cells = [line for line in lines if line.cells[0] not in "$€£¥%)"]
    for is_short, group in groupby(cells, key=lambda line: bool(_if_short(list(line.cells)))):
        runs = [list(run) for _, run in groupby(group, key=_is_a_figure)] if is_short else []
        runs = runs[1:] if runs and _is_a_figure(runs[0][0]) else runs
        pairs = list(zip(runs[::2], runs[1::2], strict=False))
        if len(pairs) > 1 and (table := _from_pairs(pairs, runs[-1] if len(runs) % 2 else [])):
            yield table


def _from_pairs(pairs: Sequence[tuple[list[Row], list[Row]]], last_words: list[Row]) -> Table | None:
    """Each pair is some lines of words and the figures that follow them. `last_words` follow the last figures."""
    ((figures, _),) = Counter(len(each) for _, each in pairs[1:]).most_common(1)
    words = min(len(each) for each, _ in pairs[1:])
    trailing = len(last_words) if len(last_words) < words else 0  # columns of words to the right of the figures
    lines = [line for each in (*(each for pair in pairs for each in pair), last_words[:trailing]) for line in each]
    width, first = words + figures, len(pairs[0][0]) - words + trailing
    if all(_YEAR.fullmatch(each.cells[0]) for each in pairs[0][1]):
        first = len(pairs[0][0]) + len(pairs[0][1])
    if first < max(width - 1, 2):
        return None
    head = lines[max(first - width, 0) : first]
    rows, place = [], first
    for _, following in pairs[1:] if _is_a_figure(head[-1]) else pairs:
        last = lines.index(following[-1], place) + 1 + trailing
        if len(following) != figures:
            break
        rows += lines[place : last - width]  # the title of a section
        rows.append(_joined(lines[last - width : last]))
        place = last
    names = _joined(head)
    names = Row(names.start, names.end, ("",) * (width - len(head)) + names.cells)
    return Table(names.start, rows[-1].end, names, tuple(rows)) if len(rows) > 1 else None


def _is_a_figure(line: Row) -> bool:
    return _FIGURE.fullmatch(line.cells[0]) is not None


def _joined(lines: Sequence[Row]) -> Row:
    return Row(lines[0].start, lines[-1].end, tuple(line.cells[0] for line in lines))
