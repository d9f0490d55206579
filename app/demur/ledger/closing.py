"""Taking reviews out of the queue: one with its repeats, or many that nobody will judge."""

import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from demur.core.errors import InputError
from demur.core.responses import CloseResult
from demur.core.review_requests import CloseRequest
from demur.ledger import changes, deliveries
from demur.ledger.database import lock
from demur.ledger.decisions import Row, of_model
from demur.ledger.schema import decisions, reviews

DestinationsOf = Callable[[str | None], Sequence[str]]

CLOSED = "closed"
CLOSED_AT_ONCE = 5000


def lock_queue(connection: sa.Connection) -> None:
    """Whatever touches several repeats of an item takes this first. People work slowly enough to share one lock."""
    lock(connection, ["reviews"])


def repeats_of(connection: sa.Connection, row: Row) -> Sequence[Row]:
    """The decisions that a reviewer's word on this one settles: those that wait, and those that it settled before.

    A deferral is shown with Demur's doubts, and only a blind verdict settles an audit.
    """
    if row.item is None:
        return []
    waits = (reviews.c.state == "pending") & (sa.true() if row.audit else ~decisions.c.audit)
    settled = waits | (reviews.c.closed_with == row.seq)
    chosen = sa.select(*decisions.c["seq", "audit", "has_text"]).join(reviews)
    chosen = chosen.where(reviews.c.item == row.item, settled, decisions.c.seq != row.seq).order_by(decisions.c.seq)
    return connection.execute(chosen.with_for_update(of=decisions)).all()


def close(
    connection: sa.Connection,
    rows: Sequence[Row],
    state: str,
    *,
    closed_as: str | None = None,
    closed_with: int | None = None,
) -> None:
    if not rows:
        return
    connection.execute(
        sa.update(reviews)
        .where(reviews.c.decision == sa.bindparam("which"))
        .values(state=state, closed_as=closed_as, closed_with=closed_with),
        [{"which": row.seq} for row in rows],
    )
    connection.execute(
        sa.update(decisions).where(decisions.c.seq == sa.bindparam("which")),
        [{"which": row.seq, "expires": state != "labelled" and not row.audit} for row in rows],
    )
    changes.note(connection)


def expire(connection: sa.Connection, before: float, destinations_of: DestinationsOf) -> int:
    return _close_unjudged(connection, [reviews.c.created_at < before], "expired", destinations_of)


def close_matching(connection: sa.Connection, request: CloseRequest, destinations_of: DestinationsOf) -> CloseResult:
    filters = []
    if request.model is not None:
        filters.append(of_model(reviews, request.model))
    if request.before is not None:
        filters.append(reviews.c.created_at < request.before.timestamp())
    if request.outage is not None:
        filters.append(reviews.c.outage == request.outage)
    if not filters and not request.all:
        raise InputError("all", 'give `model`, `before` or `outage`, or send {"all": true}')
    closed = _close_unjudged(connection, filters, "bulk", destinations_of)
    remaining = connection.execute(sa.select(sa.func.count()).where(*_closable(), *filters)).scalar_one()
    return CloseResult(closed=closed, remaining=remaining)


def _closable() -> list[sa.ColumnElement[bool]]:
    """Never an audit, which would then count as wrong, nor what a reviewer is looking at."""
    return [reviews.c.state == "pending", reviews.c.audit == sa.false(), reviews.c.leased_until <= time.time()]


def _close_unjudged(
    connection: sa.Connection, filters: Sequence[sa.ColumnElement[bool]], why: str, destinations_of: DestinationsOf
) -> int:
    lock_queue(connection)
    chosen = sa.select(*decisions.c["seq", "audit", "model"]).join(reviews).where(*_closable(), *filters)
    rows = connection.execute(chosen.limit(CLOSED_AT_ONCE).with_for_update(skip_locked=True)).all()
    close(connection, rows, "skipped", closed_as=why)
    deliveries.enqueue(connection, [(row.seq, CLOSED, name) for row in rows for name in destinations_of(row.model)])
    return len(rows)
