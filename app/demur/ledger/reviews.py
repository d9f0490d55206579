"""The review queue. Repeats of one caller's question and answer are one item, which a reviewer sees once."""

import hashlib
import json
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
from demur.core.failures import SETTLED_CAUSES, Cause
from demur.core.oversight import Waiting
from demur.core.responses import LeasedDecision, Renewal, ReviewList
from demur.core.review_requests import QueueQuery
from demur.core.stamps import Stamp
from demur.core.task import Task
from demur.ledger import changes, closing, decisions, deliveries, schema
from demur.ledger.database import read_note, write_note
from demur.ledger.decisions import Row, of_model
from demur.ledger.documents import Document
from demur.ledger.schema import reviews

# Such an answer needs a person, not a second try.
_NO_OUTAGE = SETTLED_CAUSES | {Cause.TRUNCATED}
_PENDING = reviews.c.state == "pending"


@dataclass(frozen=True, slots=True)
class Backlog:
    model: str | None
    outage: bool
    audit: bool
    has_text: bool
    depth: int
    oldest_at: float


def item_of(caller: str, model: str | None, task: Task, answer: str) -> str:
    """Stored reviews have this name, so the empty list in it stays."""
    return hashlib.sha256(json.dumps([caller, model, task.id, [], answer]).encode()).hexdigest()[:24]


def is_outage(decision: Decision) -> bool:
    causes = {failure.cause for failure in decision.degraded}
    return decision.reason == "signal_unavailable" and not (causes and causes <= _NO_OUTAGE)


def claim(
    connection: sa.Connection, reviewer: str, lease_s: float, model: str | None = None, *, without_text: bool = False
) -> LeasedDecision | None:
    """Lease the next item that nobody holds. Audits and deferrals take turns, oldest first, and outages come last."""
    closing.lock_queue(connection)
    now, lease = time.time(), secrets.token_urlsafe(18)
    if (seq := _next_free(connection, model, now, without_text)) is None:
        return None
    _update(connection, seq, lease=lease, leased_by=reviewer, leased_until=now + lease_s)
    row = decisions.by_seq(connection, [seq])[seq]
    write_note(connection, _turn_note(model), "deferral" if row.audit else "audit")
    waiting = connection.execute(sa.select(sa.func.count()).where(_PENDING, reviews.c.item == row.item)).scalar_one()
    leased = {"lease": lease, "lease_s": lease_s, "lease_expires_at": now + lease_s, "repeats": waiting - 1}
    return LeasedDecision.model_validate({**dict(decisions.present(row)), **leased})


def _next_free(connection: sa.Connection, model: str | None, now: float, without_text: bool) -> int | None:
    repeat = reviews.alias()
    held = sa.exists().where(repeat.c.item == reviews.c.item, repeat.c.state == "pending", repeat.c.leased_until > now)
    audited = sa.exists().where(repeat.c.item == reviews.c.item, repeat.c.state == "pending", repeat.c.audit)
    # An item that is an audit too is shown as one, so that its verdict is blind.
    free = sa.select(reviews.c.decision).where(_PENDING, of_model(reviews, model), ~held, reviews.c.audit | ~audited)
    audits_turn = _is_audits_turn(connection, model)
    for has_text in (True, False) if without_text else (True,):
        for outage, audit in ((False, audits_turn), (False, not audits_turn), (True, False)):
            lane = free.where(reviews.c.has_text == has_text, reviews.c.outage == outage, reviews.c.audit == audit)
            oldest = lane.order_by(reviews.c.decision).limit(1).with_for_update(of=reviews, skip_locked=True)
            seq: int | None = connection.scalar(oldest)
            if seq is not None:
                return seq
    return None


def _turn_note(model: str | None) -> str:
    return f"next review of {model or ''}"


def _is_audits_turn(connection: sa.Connection, model: str | None) -> bool:
    return read_note(connection, _turn_note(model)) != "deferral"


def renew(connection: sa.Connection, decision_id: str, lease: str, lease_s: float, caller: Caller) -> Renewal:
    row = decisions.find(connection, decision_id, caller, lock=True)
    require_lease(row, lease)
    if row.state != "pending":
        raise ConflictError("This item no longer waits, so its lease can't be renewed.")
    until = time.time() + lease_s
    _update(connection, row.seq, leased_until=until)
    return Renewal.model_validate({"lease_expires_at": until})


def release(connection: sa.Connection, decision_id: str, lease: str, caller: Caller) -> None:
    row = decisions.find(connection, decision_id, caller, lock=True)
    require_lease(row, lease)
    _update(connection, row.seq, leased_until=0)


def require_lease(row: Row, lease: str) -> None:
    """A lease that has lapsed still counts, until somebody else claims the item."""
    if row.lease != lease:
        raise ConflictError("This lease is not the item's own: it lapsed, and another reviewer has claimed the item.")


def waiting(connection: sa.Connection, query: QueueQuery) -> ReviewList:
    items = _items(query.model)
    lane = items.c.has_text, items.c.outage, items.c.audit
    place_in_lane = sa.func.row_number().over(partition_by=lane, order_by=items.c.decision)
    turn = items.c.audit.desc() if _is_audits_turn(connection, query.model) else items.c.audit
    in_order = sa.select(items.c.decision).order_by(items.c.has_text.desc(), items.c.outage, place_in_lane, turn)
    if not query.without_text:
        in_order = in_order.where(items.c.has_text == 1)
    seqs = connection.scalars(in_order.limit(query.limit).offset(query.offset)).all()
    rows = decisions.by_seq(connection, seqs)
    listed = [decisions.present(rows[seq]) for seq in seqs if seq in rows]
    return ReviewList(**dict(summary(backlog(connection, query.model))), items=listed)


def backlog(connection: sa.Connection, model: str | None = None) -> list[Backlog]:
    items = _items(model)
    groups = items.c["model", "outage", "audit", "has_text"]
    depth, oldest = sa.func.count().label("depth"), sa.func.min(items.c.created_at).label("oldest")
    return [
        Backlog(row.model, bool(row.outage), bool(row.audit), bool(row.has_text), row.depth, row.oldest)
        for row in connection.execute(sa.select(*groups, depth, oldest).group_by(*groups))
    ]


def summary(parts: Sequence[Backlog]) -> Waiting:
    served = [each for each in parts if each.has_text]
    return Waiting(
        depth=sum(each.depth for each in served),
        audits=sum(each.depth for each in served if each.audit),
        outages=sum(each.depth for each in served if each.outage),
        without_text=sum(each.depth for each in parts if not each.has_text),
        oldest_age_s=max((max(0.0, time.time() - each.oldest_at) for each in served), default=None),
    )


def _items(model: str | None) -> sa.Subquery:
    """A row for each item that waits. It is an audit if any of its repeats is, and an outage if all are."""
    return (
        sa.select(
            reviews.c.model,
            sa.func.min(reviews.c.decision).label("decision"),
            sa.func.min(reviews.c.created_at).label("created_at"),
            sa.func.min(sa.cast(reviews.c.outage, sa.Integer)).label("outage"),
            sa.func.max(sa.cast(reviews.c.audit, sa.Integer)).label("audit"),
            sa.func.max(sa.cast(reviews.c.has_text, sa.Integer)).label("has_text"),
        )
        .where(_PENDING, of_model(reviews, model))
        .group_by(reviews.c.model, reviews.c.item)
        .subquery()
    )


def deferred_items(connection: sa.Connection, model: str | None) -> set[str]:
    deferred = _PENDING, of_model(reviews, model or NO_MODEL), reviews.c.audit == sa.false()
    return set(connection.scalars(sa.select(reviews.c.item).where(*deferred).distinct()))


def outages(connection: sa.Connection, model: str | None, limit: int) -> list[Row]:
    """Decisions that wait only because of an outage, and whose text is there to score again.

    They are drawn at random, so that some that keep failing can't hold up the rest.
    """
    free = *_outages(model), reviews.c.leased_until <= time.time(), schema.decisions.c.has_text
    drawn = sa.select(reviews.c.decision).join(schema.decisions).where(*free).order_by(sa.func.random()).limit(limit)
    return list(decisions.by_seq(connection, connection.scalars(drawn).all()).values())


def count_outages(connection: sa.Connection, model: str | None) -> int:
    return connection.execute(sa.select(sa.func.count()).where(*_outages(model))).scalar_one()


def _outages(model: str | None) -> list[sa.ColumnElement[bool]]:
    return [_PENDING, of_model(reviews, model), reviews.c.outage == sa.true()]


def resolve_outage(
    connection: sa.Connection, again: Decision, evidence: Evidence, stamp: Stamp, destinations: Sequence[str]
) -> bool:
    """Keep a second decision beside the first. False if a reviewer, or another rescoring, got there first."""
    row = decisions.find(connection, again.id, SERVICE, lock=True)
    first = Document.of_row(row)
    if row.state != "pending" or not row.outage or row.leased_until > time.time() or first.text is None:
        return False
    details = first.text.model_copy(update={"rescored": again, "evidence": evidence})
    revised = Document.new(
        details,
        stamp,
        first.numbers.threshold,
        keep_text=True,
        rescored_at=time.time(),
        trace_id=first.numbers.trace_id,
    )
    decisions.revise(connection, row.seq, revised)
    _update(connection, row.seq, outage=False)
    changes.note(connection)
    if not again.abstain:
        closing.close(connection, [row], "rescored")
    deliveries.enqueue(connection, [(row.seq, deliveries.RESCORED, name) for name in destinations])
    return True


def _update(connection: sa.Connection, seq: int, **values: object) -> None:
    connection.execute(sa.update(reviews).where(reviews.c.decision == seq).values(values))
