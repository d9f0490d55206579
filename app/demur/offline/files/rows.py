"""The rows of a CSV, Excel, JSON Lines or JSON file, with field names in one spelling."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from demur.core.errors import InputError
from demur.core.records import Notify
from demur.core.validation import printable
from demur.offline.files.intake import Intake, Row
from demur.offline.files.logs.values import decoded
from demur.offline.files.workbooks import is_workbook, read_sheets
from demur.runtime.files import read_lines, read_text

Fields = dict[str, Any]

DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 30
_FENCE = re.compile(r"```\w*")
_MAX_NAMES_SHOWN = 20

csv.field_size_limit(2**24)


@dataclass(frozen=True)
class Layout:
    """What one kind of file holds. A header is a row that names one of `required` and something else that is known."""

    required: tuple[str, ...]
    knows: Callable[[str], bool]
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Names the columns of a file that has no header, or gives None if these rows are no such file.
    headerless: Callable[[list[list[str]]], list[str] | None] = lambda rows: None
    # Known columns that are other tools' names, and no fields of Demur's.
    foreign: Collection[str] = ()
    # The field that the user has chosen a column for, by that column's name.
    chosen: Mapping[str, str] = field(default_factory=dict)

    def name(self, written: str) -> str:
        """A column gives way to one that was chosen for its field, and then has no name."""
        plain = plain_name(written)
        usual = self.aliases.get(plain, plain)
        return self.chosen.get(plain) or ("" if usual in self.chosen.values() else usual)

    def with_columns(self, columns: Mapping[str, str]) -> "Layout":
        if unknown := [name for name in columns if not self.knows(self.name(name)) or name in self.foreign]:
            raise InputError("--column", f"there is no field {unknown[0]!r}: write FIELD=COLUMN, as in question=prompt")
        return replace(self, chosen={plain_name(column): self.name(name) for name, column in columns.items()})


@dataclass(frozen=True, slots=True)
class _Header:
    names: list[str]
    rows: int  # up to and with itself


def read_rows(path: Path, layout: Layout, notify: Notify, intake: Intake) -> list[Row]:
    return list(each_row(path, layout, notify, intake))


def each_row(path: Path, layout: Layout, notify: Notify, intake: Intake) -> Iterator[Row]:
    """A CSV or JSON Lines file is read as it is needed, so its size does not matter."""
    layout = layout.with_columns(intake.columns)
    names: dict[str, None] = {}
    for row in _written_rows(path, layout, notify, intake):
        values = row.written | _nested_values(row.written, intake.columns.values())
        names |= dict.fromkeys(values)
        if differing := _differing(values.items(), layout):
            intake.reject(row, differing)
        else:
            yield Row(row.place, row.written, {layout.name(name): value for name, value in values.items()})
    for column in intake.columns.values():
        if names and plain_name(column) not in map(plain_name, names):
            raise InputError("--column", f"{path} has no column {column!r}. It has: {_listed(names)}")
    if unused := [name for name in names if name.strip() and not layout.knows(layout.name(name))]:
        notify(f"{path}: fields not used: {_listed(unused)}.")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the file a fault is."""
    try:
        yield
    except InputError as error:
        raise InputError(place, str(error)) from None


@lru_cache(1024)
def plain_name(written: str) -> str:
    """In `surrogates.llama-2.A`, what follows the first dot is data and keeps its spelling."""
    head, dot, tail = written.strip().partition(".")
    return re.sub(r"[\s_-]+", "_", head.lower()) + dot + tail


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(printable, islice(names, _MAX_NAMES_SHOWN)))


def _differing(pairs: Iterable[tuple[str, Any]], layout: Layout) -> str | None:
    """The fault, if two columns give one field two values."""
    fields: Fields = {}
    for written, value in pairs:
        name = layout.name(written)
        if name in fields and fields[name] != value and layout.knows(name):
            return f"two columns give `{name}`, and they differ: remove or rename {written!r}"
        fields[name] = value
    return None


def _nested_values(written: Fields, columns: Iterable[str]) -> Fields:
    """A chosen column may be a path into a JSON row, as in `request.prompt` or `choices.0.text`."""
    found = {}
    for column in columns:
        value: Any = written
        for key in column.split("."):
            if isinstance(value := decoded(value), list):
                value = {str(index): item for index, item in enumerate(value)}
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            found[column] = value
    return found


def _written_rows(path: Path, layout: Layout, notify: Notify, intake: Intake) -> Iterator[Row]:
    if is_workbook(path):
        return _workbook_rows(path, layout, notify, intake)
    # A pipe can be read only once.
    lines = partial(read_lines, path) if path.is_file() else partial(io.StringIO, read_text(path))
    opening = "".join(islice(filter(str.strip, lines()), 2))
    is_json = path.suffix.lower() not in (".csv", ".tsv") and re.match(r"\s*(\{|\[\s*[{\]])", opening)
    if is_json or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return _json_rows(path, lines(), intake)
    for delimiter in DELIMITERS:
        if header := _find_header(_csv_rows(path, lines(), delimiter, strict=False), layout):
            return _table_rows(f"{path}, line", _csv_rows(path, lines(), delimiter), header, layout, notify, intake)
    raise _no_header(path, layout)


def _json_rows(path: Path, lines: Iterator[str], intake: Intake) -> Iterator[Row]:
    for line, value in _json_values(path, lines, intake):
        items = _items_of(value)
        placed = [(f"line {line}", value)] if items is None else ((f"item {n}", v) for n, v in enumerate(items, 1))
        for place, each in placed:
            if isinstance(each, dict):
                yield Row(f"{path}, {place}", each)
            else:
                intake.reject(Row(f"{path}, {place}", {"value": each}), "it should be a JSON object")


def _items_of(value: object) -> list[object] | None:
    """A list stands for its items. So does a page of an API's list, and a test run of DeepEval."""
    match value:
        case {"testRunData": dict(run)}:
            return _items_of(run)
        case {"testCases": list(single), "conversationalTestCases": list(of_turns)}:
            return single + of_turns
        case list(items) | {"testCases": list(items)}:
            return items
        case {"data": list(items), "object": "list"} | {"data": list(items), "meta": dict()} | {"runs": list(items)}:
            return items
        case _:
            return None


def _json_values(path: Path, lines: Iterator[str], intake: Intake) -> Iterator[tuple[int, object]]:
    """Each with its line. From the first line that is no whole value, the rest is read at once."""
    for number, line in enumerate(lines, 1):
        try:
            values = [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            yield from _spread_values(path, "".join(chain([line], lines)), number, intake)
        else:
            yield from ((number, each) for each in values)


def _spread_values(path: Path, text: str, line: int, intake: Intake) -> Iterator[tuple[int, object]]:
    """Values one after another, on a line each or spread over several."""
    decoder, rest_of_line = json.JSONDecoder(), re.compile(r"[^\s\ufeff].*")
    counted, end = 0, 0
    while start := rest_of_line.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            row, end = Row(f"{path}, line {line}", {"line": start[0]}), start.end()
            intake.reject(row, f"the JSON that starts here is not valid ({getattr(error, 'msg', error)})")
        else:
            yield line, value


def _workbook_rows(path: Path, layout: Layout, notify: Notify, intake: Intake) -> Iterator[Row]:
    sheets = read_sheets(path)
    for title, table in sheets.items():
        if header := _find_header(table, layout):
            if others := [other for other in sheets if other != title and sheets[other]]:
                notify(f"{path}: only the sheet {title!r} is read, and not {_listed(others)}.")
            return _table_rows(f"{path}, row", table, header, layout, notify, intake)
    raise _no_header(path, layout)


def _table_rows(
    where: str, table: Iterable[tuple[int, list[str]]], header: _Header, layout: Layout, notify: Notify, intake: Intake
) -> Iterator[Row]:
    if header.rows > 1:
        notify(f"{where.rpartition(',')[0]}: the {header.rows - 1} row(s) above the header were taken as a title.")
    width = len(header.names)
    for number, cells in islice(table, header.rows, None):
        if cells == header.names:  # files joined end to end repeat it
            continue
        place, pairs = f"{where} {number}", list(zip(header.names, cells + [""] * width, strict=False))
        if any(cells[width:]):
            reason = f"it has {len(cells)} cells for {width} columns: put quotes around cells that hold the separator"
            intake.reject(Row(place, {"cells": cells}), reason)
        elif len(dict(pairs)) < width and (differing := _differing(pairs, layout)):
            intake.reject(Row(place, {"cells": cells}), differing)
        else:
            yield Row(place, dict(pairs))


def _find_header(table: Iterable[tuple[int, list[str]]], layout: Layout) -> _Header | None:
    rows = [cells for _, cells in islice(table, _MAX_TITLE_ROWS)]
    for number, cells in enumerate(rows, 1):
        names = {layout.name(cell) for cell in cells}
        alone = len(cells) == number == 1
        # The first row of a log may have only one column that is known, among many of its own.
        chosen = number == 1 and len(cells) > 1 and names & set(layout.chosen.values())
        if chosen or (names.intersection(layout.required) and (alone or sum(map(layout.knows, names)) > 1)):
            return _Header(cells, number)
    names_by_position = layout.headerless(rows)
    return _Header(names_by_position, 0) if names_by_position else None


def _no_header(path: Path, layout: Layout) -> InputError:
    required = layout.required[0]
    column = next((column for column, name in layout.chosen.items() if name == required), required)
    return InputError(
        str(path),
        f"no header was found: add a row that names the columns, `{column}` among them, "
        f"or say which that is with --column {required}=NAME",
    )


def _csv_rows(
    path: Path, lines: Iterable[str], delimiter: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that holds anything. A table copied from a chat comes between fences."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not _FENCE.fullmatch("".join(cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}", f"its quotation marks don't pair up ({error})") from None
