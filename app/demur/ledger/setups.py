"""What all processes know of a model's set-up: its stamp, and which of its judges have failed the screen."""

import json
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from demur.core.evidence import SignalName
from demur.core.stamps import Stamp, setup_of
from demur.ledger.database import read_note, write_note


def note_stamps(connection: sa.Connection, stamps: Mapping[str, Stamp]) -> None:
    for model in sorted(stamps):
        write_note(connection, f"set-up of {model}", json.dumps(stamps[model]))


def stamp_of(connection: sa.Connection, model: str) -> Stamp | None:
    """That of the last gateway to start, for a process that loads no models."""
    stamp: Stamp | None = json.loads(read_note(connection, f"set-up of {model}") or "null")
    return stamp


def note_distrusted(connection: sa.Connection, model: str, stamp: Stamp, judges: Collection[SignalName]) -> None:
    write_note(connection, _distrusted_note(model, stamp), json.dumps(sorted(map(str, judges))))


def distrusted(connection: sa.Connection, model: str, stamp: Stamp) -> frozenset[SignalName]:
    return frozenset(map(SignalName.parse, json.loads(read_note(connection, _distrusted_note(model, stamp)) or "[]")))


def _distrusted_note(model: str, stamp: Stamp) -> str:
    return f"distrusted judges of {model} under {setup_of(stamp)}"
