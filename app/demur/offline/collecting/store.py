"""The record file of a collection, which a crash at any moment leaves usable.

A new record is appended. A changed one goes to a journal beside the file, and the journal is folded in at the end of
the run, or at the start of the next.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from demur.core.errors import InputError
from demur.core.records import Notify
from demur.offline.files.rows import Fields
from demur.runtime.files import read_text, writing_whole


class RecordStore:
    def __init__(self, path: Path, notify: Notify) -> None:
        self.path = path
        self._journal = path.with_name(f"{path.name}.journal")
        self.rows, whole = _read_lines(path, notify)
        for change in _read_lines(self._journal, notify)[0]:
            if change["row"] >= len(self.rows) or self.rows[change["row"]].get("id") != change["record"]["id"]:
                raise InputError(str(self._journal), f"it holds changes to another version of {path}: remove it")
            self.rows[change["row"]] = change["record"]
        if not whole or self._journal.exists():
            self._rewrite()

    def save(self, record: Fields, row: int | None) -> None:
        """`row` is the place of the record that this one replaces."""
        if row is None:
            self.rows.append(record)
            _append(self.path, record)
        elif record != self.rows[row]:
            self.rows[row] = record
            _append(self._journal, {"row": row, "record": record})

    def close(self) -> None:
        if self._journal.exists():
            self._rewrite()

    def _rewrite(self) -> None:
        with writing_whole(self.path) as file:
            file.writelines(map(_line, self.rows))
        self._journal.unlink(missing_ok=True)


@contextmanager
def open_store(path: Path, notify: Notify) -> Iterator[RecordStore]:
    if path.suffix.lower() in (".csv", ".tsv"):
        raise InputError("--out", "records are written as JSON Lines: name a .jsonl file")
    try:
        path.touch()
        with _locked(path):
            store = RecordStore(path, notify)
            try:
                yield store
            finally:
                store.close()
    except Timeout:
        raise InputError("--out", f"another run is writing {path}: wait for it, or name another file") from None
    except OSError as error:
        raise InputError("--out", f"{path} can't be written: {error.strerror}") from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock_file = path.with_name(f"{path.name}.lock")
    with FileLock(lock_file, timeout=0):
        try:
            yield
        finally:
            # Removed while it is held, so it can't be another run's by then. Windows removes it on release instead.
            with suppress(OSError):
                lock_file.unlink()


def _line(fields: Fields) -> str:
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _append(path: Path, fields: Fields) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(_line(fields))


def _read_lines(path: Path, notify: Notify) -> tuple[list[Fields], bool]:
    """The objects in a file, and whether its last line is whole, so that more can follow."""
    lines = read_text(path).split("\n") if path.exists() else [""]
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            rows.append(json.loads(line))
        except ValueError:
            if number == len(lines) and line.startswith(('{"id"', '{"row"')):
                notify(f"{path}: the last line was cut short, and will be collected again.")
                break
            rows.append(None)
        if not isinstance(rows[-1], dict) or not rows[-1].keys() & {"model", "record"}:
            raise InputError(f"{path}, line {number}", "this is not a record: mend it, or give --out another file")
    return rows, not lines[-1]
