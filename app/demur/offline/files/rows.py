"""The rows of a CSV, JSON Lines or JSON file, with field names in one spelling."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from demur.core.errors import InputError
from demur.core.validation import printable
from demur.runtime.files import read_text

Fields = dict[str, Any]
Notify = Callable[[str], None]

DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 30
_MAX_NAMES_SHOWN = 20

csv.field_size_limit(2**20)


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    fields: Fields


@dataclass(frozen=True)
class Layout:
    """What one kind of file holds. A header is a row that names `required` and something else that is known."""

    required: str
    knows: Callable[[str], bool]
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Names the columns of a file that has no header, or gives None if these rows are no such file.
    headerless: Callable[[list[list[str]]], list[str] | None] = lambda rows: None

    def name(self, written: str) -> str:
        plain = _plain_name(written)
        return self.aliases.get(plain, plain)


def read_rows(path: Path, layout: Layout, notify: Notify) -> Iterator[Row]:
    text = read_text(path)
    is_json = path.suffix.lower() not in (".csv", ".tsv") and re.match(r"\s*(\{|\[\s*[{\]])", text)
    if is_json or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return _json_rows(path, text, layout, notify)
    return _table_rows(path, text, layout, notify)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the file a fault is."""
    try:
        yield
    except InputError as error:
        raise InputError(place, str(error)) from None


@lru_cache(1024)
def _plain_name(written: str) -> str:
    """In `surrogates.llama-2.A`, what follows the first dot is data and keeps its spelling."""
    head, dot, tail = written.strip().partition(".")
    return re.sub(r"[\s_-]+", "_", head.lower()) + dot + tail


def _named(place: str, pairs: Iterator[tuple[str, Any]], layout: Layout) -> Fields:
    fields: Fields = {}
    for written, value in pairs:
        name = layout.name(written)
        if name in fields and fields[name] != value and layout.knows(name):
            raise InputError(place, f"two columns give `{name}`, and they differ: remove or rename {written!r}")
        fields[name] = value
    return fields


def _json_rows(path: Path, text: str, layout: Layout, notify: Notify) -> Iterator[Row]:
    names: set[str] = set()
    for place, value in _json_values(path, text):
        if not isinstance(value, dict):
            raise InputError(place, "it should be a JSON object")
        names.update(value)
        yield Row(place, _named(place, iter(value.items()), layout))
    _note_unused(path, sorted(names), layout, notify)


def _note_unused(path: Path, names: list[str], layout: Layout, notify: Notify) -> None:
    if unknown := [printable(name) for name in names if name.strip() and not layout.knows(layout.name(name))]:
        notify(f"{path}: fields not used: {', '.join(unknown[:_MAX_NAMES_SHOWN])}.")


def _json_values(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """Values one after another, on a line each or spread over several. A list stands for its items."""
    decoder, something = json.JSONDecoder(), re.compile(r"[^\s\ufeff]")
    line, counted, end = 1, 0, 0
    while start := something.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}", f"the JSON that starts here is not valid ({error})") from None
        if isinstance(value, list):
            yield from ((f"{path}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _table_rows(path: Path, text: str, layout: Layout, notify: Notify) -> Iterator[Row]:
    delimiter, skip, header = _find_header(path, text, layout)
    if skip > 1:
        notify(f"{path}: the {skip - 1} row(s) above the header were taken as a title.")
    _note_unused(path, header, layout, notify)
    for line, cells in islice(_filled_rows(path, text, delimiter), skip, None):
        place = f"{path}, line {line}"
        if any(cells[len(header) :]):
            raise InputError(
                place,
                f"it has {len(cells)} cells for {len(header)} columns: put quotes around cells with {delimiter!r}",
            )
        if cells != header:  # files joined end to end repeat it
            yield Row(place, _named(place, zip(header, cells, strict=False), layout))


def _find_header(path: Path, text: str, layout: Layout) -> tuple[str, int, list[str]]:
    """The delimiter, the number of rows before the data, and the columns' names."""
    for delimiter in DELIMITERS:
        rows = [cells for _, cells in islice(_filled_rows(path, text, delimiter, strict=False), _MAX_TITLE_ROWS)]
        for number, cells in enumerate(rows, 1):
            names = {layout.name(cell) for cell in cells}
            alone = len(cells) == number == 1
            if layout.required in names and (alone or sum(map(layout.knows, names)) > 1):
                return delimiter, number, cells
        if names_by_position := layout.headerless(rows):
            return delimiter, 0, names_by_position
    raise InputError(
        str(path), f"no header was found: add a row that names the columns, `{layout.required}` among them"
    )


def _filled_rows(path: Path, text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}", f"its quotation marks don't pair up ({error})") from None
