"""What became of a row. Those that are done are kept in a file as they come, so that a run can be taken up again."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from demur.core.decision import Decision
from demur.core.errors import InputError
from demur.offline.files.questions import Item
from demur.offline.running import SETTLED_CAUSES


class Result(BaseModel):
    """A decision, or else why the answer was `not_checked`. An outage makes it worth trying again."""

    decision: Decision | None = None
    not_checked: str | None = None
    had_an_outage: bool = False

    @classmethod
    def of(cls, decision: Decision) -> "Result":
        has_failed = any(each.cause not in SETTLED_CAUSES for each in decision.degraded)
        return cls(decision=decision, had_an_outage=has_failed)

    @property
    def is_accepted(self) -> bool:
        return self.decision is not None and not self.decision.abstain


class Progress:
    """Only each result's place in the file is held in memory. `setup` stands for all that decides."""

    def __init__(self, file: BinaryIO, setup: str) -> None:
        self._file = file
        self._setup = setup
        self._places: dict[bytes, int] = {}
        file.seek(0)
        while line := file.readline():
            with suppress(ValueError):  # the last line may have been cut short
                key, _, written = line.partition(b" ")
                if not Result.model_validate_json(written).had_an_outage:
                    self._places[key] = file.tell() - len(written)
        file.write(b"\n")

    def has(self, item: Item) -> bool:
        return self._key(item) in self._places

    def get(self, item: Item) -> Result:
        if (place := self._places.get(self._key(item))) is None:
            raise InputError(item.row.place, "it has changed while the file was checked: check a copy of the file")
        self._file.seek(place)
        return Result.model_validate_json(self._file.readline())

    def save(self, item: Item, result: Result) -> None:
        key = self._key(item)
        self._places[key] = self._file.seek(0, 2) + len(key) + 1
        self._file.write(b"%s %s\n" % (key, result.model_dump_json().encode()))
        self._file.flush()

    def _key(self, item: Item) -> bytes:
        request = json.dumps([self._setup, repr(item.task), item.answer, item.stated_confidence])
        return hashlib.sha256(request.encode()).hexdigest()[:32].encode()


@contextmanager
def open_progress(path: Path, setup: str) -> Iterator[Progress]:
    try:
        file = path.open("a+b")
    except OSError as error:
        raise InputError(str(path), f"progress can't be kept here: {error.strerror}") from None
    with file:
        yield Progress(file, setup)
