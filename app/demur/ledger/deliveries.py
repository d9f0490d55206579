"""The outbox: events that are still to reach a destination."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from demur.ledger.database import insert_if_new
from demur.ledger.schema import decisions, deliveries

# An event is named within its decision, so the same one always gets the same id.
DEFERRED, RESCORED = "deferred", "rescored"
# A destination is disabled for as long as one of its dead deliveries has this as its last error.
DISABLED = "HTTP 410: disabled until a replay"


def labelled(verdict_number: int) -> str:
    return f"labelled_{verdict_number}"


@dataclass(frozen=True, slots=True)
class Delivery:
    decision: int
    event: str
    destination: str
    attempts: int


@dataclass(frozen=True, slots=True)
class FailedAttempt:
    """With no retry, the delivery is dead."""

    error: str
    retry_in_s: float | None


def enqueue(connection: sa.Connection, outgoing: Sequence[tuple[int, str, str]]) -> None:
    """Each is a decision, an event and a destination."""
    if outgoing:
        rows = [dict(zip(("decision", "event", "destination"), each, strict=True)) for each in outgoing]
        connection.execute(
            insert_if_new(connection, deliveries).values(dead=False, attempts=0, due_at=time.time()), rows
        )


def take(connection: sa.Connection, destination: str, limit: int, lease_s: float) -> list[Delivery]:
    """Put off what is due, so that other workers leave it alone. If this one dies, it falls due again."""
    now, key = time.time(), deliveries.c["decision", "event", "destination"]
    due = deliveries.c.dead == sa.false(), deliveries.c.destination == destination, deliveries.c.due_at <= now
    chosen = sa.select(*key, deliveries.c.attempts).where(*due).order_by(deliveries.c.due_at).limit(limit)
    taken = [Delivery(**row._asdict()) for row in connection.execute(chosen.with_for_update(skip_locked=True))]
    if taken and _is_disabled(connection, destination):
        settle(connection, dict.fromkeys(taken, FailedAttempt(DISABLED, retry_in_s=None)))
        return []
    for delivery in taken:
        connection.execute(sa.update(deliveries).where(*_is(delivery)).values(due_at=now + lease_s))
    return taken


def settle(connection: sa.Connection, outcomes: Mapping[Delivery, FailedAttempt | None]) -> None:
    for delivery, failure in outcomes.items():
        if failure is None:
            connection.execute(sa.delete(deliveries).where(*_is(delivery)))
            continue
        change = {"attempts": delivery.attempts + 1, "last_error": failure.error, "dead": failure.retry_in_s is None}
        due_at = time.time() + (failure.retry_in_s or 0)
        connection.execute(sa.update(deliveries).where(*_is(delivery)).values(**change, due_at=due_at))


def dead(connection: sa.Connection) -> Sequence[sa.Row[Any]]:
    shown = sa.select(decisions.c.id, *deliveries.c["event", "destination", "attempts", "last_error"]).join(decisions)
    return connection.execute(shown.where(deliveries.c.dead).order_by(deliveries.c.decision)).all()


def revive(connection: sa.Connection, decision: int | None = None) -> int:
    """Give dead deliveries a new start: one decision's, or all. Either enables every destination again."""
    connection.execute(sa.update(deliveries).where(deliveries.c.last_error == DISABLED).values(last_error="HTTP 410"))
    revival = sa.update(deliveries).where(deliveries.c.dead).values(dead=False, attempts=0, due_at=0)
    if decision is not None:
        revival = revival.where(deliveries.c.decision == decision)
    return connection.execute(revival).rowcount


def counts(connection: sa.Connection) -> dict[tuple[str, bool], int]:
    groups = deliveries.c.destination, deliveries.c.dead
    return {
        (name, is_dead): count
        for name, is_dead, count in connection.execute(sa.select(*groups, sa.func.count()).group_by(*groups))
    }


def _is_disabled(connection: sa.Connection, destination: str) -> bool:
    marks = deliveries.c.dead, deliveries.c.destination == destination, deliveries.c.last_error == DISABLED
    return connection.execute(sa.select(deliveries.c.decision).where(*marks).limit(1)).first() is not None


def _is(delivery: Delivery) -> list[sa.ColumnElement[bool]]:
    return [deliveries.c[name] == getattr(delivery, name) for name in ("decision", "event", "destination")]
