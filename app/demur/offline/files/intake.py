"""How a user wants a file to be taken in: which columns mean what, and what becomes of a bad row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from demur.core.errors import InputError

Fields = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Row:
    """`written` is the row as the file has it, and `fields` is the same under Demur's names."""

    place: str
    written: Fields
    fields: Fields = field(default_factory=dict)


@dataclass
class Intake:
    """`columns` gives the file's own name for each of these fields."""

    columns: Mapping[str, str] = field(default_factory=dict)
    skips_bad_rows: bool = False
    rejects: list[tuple[Row, str]] = field(default_factory=list)

    def reject(self, row: Row, reason: str) -> None:
        if not self.skips_bad_rows:
            raise InputError(row.place, reason) from None
        self.rejects.append((row, reason))

    @contextmanager
    def checking(self, row: Row) -> Iterator[None]:
        """A fault inside is this row's."""
        try:
            yield
        except InputError as error:
            self.reject(row, str(error))
