"""The review queue."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from demur.config import NO_MODEL
from demur.core.callers import SERVICE, Caller
from demur.core.decision import Decision
from demur.core.errors import ConflictError
from demur.core.evidence import Evidence
from demur.core.responses import Claim, ReviewList
from demur.core.stamps import Stamp
from demur.ledger import decisions, deliveries, schema
from demur.ledger.decisions import Row
from demur.ledger.documents import Document
from demur.ledger.schema import reviews


@dataclass(frozen=True, slots=True)
class Backlog:
    model: str | None
    outage: bool
    depth: int
    oldest_age_s: float


def claim(connection: sa.Connection, reviewer: str, lease_s: float, model: str | None = None) -> Claim | None:
    """Lease the oldest item that nobody holds. Those caused by an outage come last."""
    now, lease = time.time(), secrets.token_urlsafe(18)
    free = _in_order(model).where(reviews.c.leased_until <= now).limit(1)
    if (seq := connection.scalar(free.with_for_update(skip_locked=True))) is None:
        return None
    _update(connection, seq, lease=lease, leased_by=reviewer, leased_until=now + lease_s)
    item = decisions.present(decisions.by_seq(connection, [seq])[seq])
    return Claim.model_validate({**dict(item), "lease": lease, "lease_expires_at": now + lease_s})


def release(connection: sa.Connection, decision_id: str, lease: str, caller: Caller) -> None:
    row = decisions.find(connection, decision_id, caller, lock=True)
    require_lease(row, lease)
    _update(connection, row.seq, leased_until=0)


def skip(connection: sa.Connection, decision_id: str, lease: str, caller: Caller) -> None:
    row = decisions.find(connection, decision_id, caller, lock=True)
    require_lease(row, lease)
    if row.state not in ("pending", "skipped"):
        raise ConflictError(f"This item is already {row.state}, so it can't be skipped.")
    close(connection, row, "skipped")


def require_lease(row: Row, lease: str) -> None:
    """A lease that has lapsed still counts, until somebody else claims the item."""
    if row.lease != lease:
        raise ConflictError("This lease is not the item's own: it lapsed, and another reviewer has claimed the item.")


def close(connection: sa.Connection, row: Row, state: str) -> None:
    _update(connection, row.seq, state=state)
    decisions.set_expiring(connection, row.seq, state != "labelled" and not row.audit)


def waiting(connection: sa.Connection, model: str | None, limit: int, offset: int) -> ReviewList:
    seqs = connection.scalars(_in_order(model).limit(limit).offset(offset)).all()
    rows = decisions.by_seq(connection, seqs)
    parts = [each for each in backlog(connection) if model in (None, each.model or NO_MODEL)]
    return ReviewList(
        depth=sum(each.depth for each in parts),
        outages=sum(each.depth for each in parts if each.outage),
        oldest_age_s=max((each.oldest_age_s for each in parts), default=None),
        items=[decisions.present(rows[seq]) for seq in seqs if seq in rows],
    )


def backlog(connection: sa.Connection) -> list[Backlog]:
    groups = reviews.c.model, reviews.c.outage
    counted = sa.select(*groups, sa.func.count(), sa.func.min(reviews.c.created_at))
    rows = connection.execute(counted.where(reviews.c.state == "pending").group_by(*groups))
    return [Backlog(model, outage, depth, max(0.0, time.time() - oldest)) for model, outage, depth, oldest in rows]


def outages(connection: sa.Connection, model: str | None, limit: int) -> list[Row]:
    """Items that wait only because of an outage, and whose text is there to score again.

    They are drawn at random, so that some that keep failing can't hold up the rest.
    """
    free = reviews.c.outage == sa.true(), reviews.c.leased_until <= time.time(), schema.decisions.c.has_text
    seqs = connection.scalars(
        _in_order(model).join(schema.decisions).where(*free).order_by(None).order_by(sa.func.random()).limit(limit)
    ).all()
    return list(decisions.by_seq(connection, seqs).values())


def resolve_outage(
    connection: sa.Connection, again: Decision, evidence: Evidence, stamp: Stamp, destinations: Sequence[str]
) -> bool:
    """Keep a second decision beside the first. False if a reviewer, or another rescoring, got there first."""
    row = decisions.find(connection, again.id, SERVICE, lock=True)
    first = Document.of_row(row)
    if row.state != "pending" or not row.outage or row.leased_until > time.time() or first.text is None:
        return False
    account = first.text.model_copy(update={"rescored": again, "evidence": evidence})
    revised = Document.new(account, stamp, first.numbers.threshold, keep_text=True, rescored_at=time.time())
    decisions.revise(connection, row.seq, revised)
    _update(connection, row.seq, outage=False)
    if not again.abstain:
        close(connection, row, "rescored")
    deliveries.enqueue(connection, [(row.seq, deliveries.RESCORED, name) for name in destinations])
    return True


def _in_order(model: str | None) -> sa.Select[int]:
    pending = (
        sa.select(reviews.c.decision).where(reviews.c.state == "pending").order_by(reviews.c.outage, reviews.c.decision)
    )
    return pending if model is None else pending.where(reviews.c.model == (None if model == NO_MODEL else model))


def _update(connection: sa.Connection, seq: int, **values: object) -> None:
    connection.execute(sa.update(reviews).where(reviews.c.decision == seq).values(values))
