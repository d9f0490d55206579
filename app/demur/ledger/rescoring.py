"""Audits of earlier set-ups, scored again under the present one. What was first stored of them stays as it is."""

import time
from collections.abc import Mapping, Sequence
from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, PlainSerializer, PlainValidator

from demur.core.errors import ConflictError
from demur.core.evidence import Evidence
from demur.core.stamps import Stamp
from demur.ledger import changes, closing
from demur.ledger.database import insert_if_new, lock, read_note, write_note
from demur.ledger.decisions import Row
from demur.ledger.documents import read_evidence
from demur.ledger.schema import decisions, rescored_audits
from demur.signals import formats


class Rescoring(BaseModel):
    """It takes over the audits of `earlier_setups` from the decision after `after` up to `through`, in order."""

    model: str
    setup: str
    earlier_setups: list[str]
    after: int
    through: int
    audits: int
    paid_calls: int
    approved_by: str | None = None
    done: int = 0
    done_through: int = 0

    @property
    def waits(self) -> bool:
        return self.paid_calls > 0 and self.approved_by is None

    @property
    def is_done(self) -> bool:
        return self.done_through >= self.through

    def takes_over(self, seq: int, setup: str | None) -> bool:
        return not self.waits and self.after < seq <= self.through and setup in self.earlier_setups


class Rescored(BaseModel):
    """An audit's signals under a later set-up. It holds no text."""

    stamp: Stamp
    evidence: Annotated[Evidence, PlainValidator(read_evidence), PlainSerializer(formats.to_fields)]


def find(connection: sa.Connection, model: str, setup: str | None) -> Rescoring | None:
    written = read_note(connection, _note(model, setup))
    return Rescoring.model_validate_json(written) if written else None


def begin(connection: sa.Connection, rescoring: Rescoring) -> None:
    """Unless another gateway has begun much the same."""
    lock(connection, [_note(rescoring.model, rescoring.setup)])
    old = find(connection, rescoring.model, rescoring.setup)
    if old is None or rescoring.audits >= 2 * old.audits:
        _save(connection, rescoring)


def approve(connection: sa.Connection, model: str, setup: str | None, by: str) -> None:
    lock(connection, [_note(model, setup)])
    if (rescoring := find(connection, model, setup)) is None or not rescoring.waits:
        raise ConflictError(f"No audits of {model} wait to be scored again.")
    _save(connection, rescoring.model_copy(update={"approved_by": by}))


def claim(connection: sa.Connection, model: str, setup: str, gateway: str, for_s: float) -> bool:
    """One gateway does the work, so that no call is paid for twice."""
    name = f"gateway for the {_note(model, setup)}"
    lock(connection, [name])
    holder, until = (read_note(connection, name) or "nobody 0").split()
    if holder != gateway and float(until) > time.time():
        return False
    write_note(connection, name, f"{gateway} {time.time() + for_s}")
    return True


def audits_between(
    connection: sa.Connection, model: str, setups: Sequence[str], after: int, through: int, limit: int
) -> Sequence[Row]:
    wanted = decisions.c.audit == sa.true(), decisions.c.model == model, decisions.c.setup.in_(setups)
    chosen = sa.select(decisions).where(*wanted, decisions.c.seq > after, decisions.c.seq <= through)
    return connection.execute(chosen.order_by(decisions.c.seq).limit(limit)).all()


def advance(connection: sa.Connection, before: Rescoring, rows: Sequence[Row], found: Mapping[int, Rescored]) -> None:
    """Store what was `found` for the next `rows`. Text expires by age, so audits up to one without any are left out."""
    closing.lock_queue(connection)  # as whatever locks several decisions does
    lock(connection, [_note(before.model, before.setup)])
    if find(connection, before.model, before.setup) != before:
        return
    still_there = sa.select(decisions.c.seq).where(decisions.c.seq.in_(found), ~decisions.c.erased)
    for seq in connection.scalars(still_there.with_for_update(read=True)).all():
        row = {"decision": seq, "setup": before.setup, "numbers": found[seq].model_dump(mode="json")}
        connection.execute(insert_if_new(connection, rescored_audits).values(row))
    progress = {
        "after": max((row.seq for row in rows if not (row.has_text or row.erased)), default=before.after),
        "done": before.done + len(rows),
        "done_through": rows[-1].seq if rows else before.through,
    }
    _save(connection, before.model_copy(update=progress))
    changes.note(connection)


def _save(connection: sa.Connection, rescoring: Rescoring) -> None:
    write_note(connection, _note(rescoring.model, rescoring.setup), rescoring.model_dump_json())


def _note(model: str, setup: str | None) -> str:
    return f"rescoring of {model} under {setup}"
