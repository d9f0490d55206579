"""Storing, finding, erasing and expiring decisions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from demur.core.callers import Caller
from demur.core.decision import Decision
from demur.core.errors import NotFoundError
from demur.core.responses import Label, Review, StoredDecision
from demur.ledger import deliveries, idempotency, redaction, schema
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.schema import decisions, reviews, verdicts

Row = sa.Row[Any]

EXPIRED_AT_ONCE = 500

_WITH_REVIEW = sa.select(decisions, *reviews.c["state", "outage", "lease", "leased_by", "leased_until"]).outerjoin(
    reviews
)


@dataclass(frozen=True, slots=True)
class Entry:
    """A new decision. `deferred` ones wait for a person, and `destinations` hear of it."""

    document: Document
    caller: str
    audit: bool
    queue_outages: bool
    destinations: Sequence[str] = ()
    reservation: idempotency.Reservation | None = None
    item: int = 0

    @property
    def decision(self) -> Decision:
        return self.document.numbers.decision

    @property
    def outage(self) -> bool:
        # An audit keeps its place even in an outage, because certifying can't get past an unanswered one.
        return self.decision.reason == "signal_unavailable" and not self.audit

    @property
    def deferred(self) -> bool:
        return self.decision.abstain and (self.queue_outages or not self.outage)


def record(connection: sa.Connection, entries: Sequence[Entry]) -> list[bool]:
    """Store decisions with their reviews and deliveries. False is for one whose key another request has taken over."""
    now = time.time()
    idempotency.lock_keys(connection, (each.reservation for each in entries if each.reservation))
    held = [
        each.reservation is None or idempotency.is_held(connection, each.reservation, each.item) for each in entries
    ]
    if not (entries := [entry for entry, is_held in zip(entries, held, strict=True) if is_held]):
        return held
    rows = [_row(entry, now) for entry in entries]
    stored = connection.execute(sa.insert(decisions).returning(decisions.c.id, decisions.c.seq), rows)
    seq_of: dict[str, int] = {each.id: each.seq for each in stored}
    waiting: list[dict[str, Any]] = []
    outgoing: list[tuple[int, str, str]] = []
    for entry, row in zip(entries, rows, strict=True):
        seq = seq_of[row["id"]]
        if entry.deferred or entry.audit:
            waiting.append({"decision": seq, "model": row["model"], "created_at": now, "outage": entry.outage})
        if entry.deferred:
            outgoing += ((seq, deliveries.DEFERRED, name) for name in entry.destinations)
        if entry.reservation:
            idempotency.fulfil(connection, entry.reservation, entry.item, seq)
    if waiting:
        connection.execute(sa.insert(reviews).values(state="pending", leased_until=0), waiting)
    deliveries.enqueue(connection, outgoing)
    return held


def visible_to(caller: Caller) -> sa.ColumnElement[bool]:
    """The one place that decides whose decisions a caller may see."""
    if caller.sees_every_decision:
        return ~decisions.c.erased
    return ~decisions.c.erased & (decisions.c.caller == caller.name)


def find(connection: sa.Connection, decision_id: str, caller: Caller, *, lock: bool = False) -> Row:
    """A decision with its review. One that the caller may not see does not exist."""
    wanted = [decisions.c.id == decision_id, visible_to(caller)]
    if lock:  # in a statement of its own, so that the next one sees what the lock's last holder wrote
        connection.execute(sa.select(decisions.c.seq).where(*wanted).with_for_update())
        connection.execute(sa.select(reviews.c.decision).join(decisions).where(*wanted).with_for_update(of=reviews))
    if (row := connection.execute(_WITH_REVIEW.where(*wanted)).first()) is None:
        raise NotFoundError("There is no such decision. It may have expired or been erased.")
    return row


def by_seq(connection: sa.Connection, seqs: Sequence[int]) -> dict[int, Row]:
    return {row.seq: row for row in connection.execute(_WITH_REVIEW.where(decisions.c.seq.in_(seqs)))}


def labels_of(connection: sa.Connection, seq: int) -> list[Label]:
    given = connection.execute(sa.select(verdicts).where(verdicts.c.decision == seq).order_by(verdicts.c.number))
    return [Label.model_validate(each, from_attributes=True) for each in given]


def look_up(connection: sa.Connection, decision_id: str, caller: Caller) -> StoredDecision:
    row = find(connection, decision_id, caller)
    return present(row, labels_of(connection, row.seq))


def present(row: Row, labels: Sequence[Label] = (), *, with_text: bool = True) -> StoredDecision:
    document = Document.of_row(row)
    account = document.fullest if with_text else document.numbers
    task = account.task
    if not with_text:
        labels = [redaction.label_without_text(each, task) for each in labels]
    state = "claimed" if row.state == "pending" and row.leased_until > time.time() else row.state
    return StoredDecision(
        **dict(account.decision),
        created_at=row.created_at,
        question=task.question or None,
        choices=dict(task.options),
        context=task.context,
        messages=list(task.messages) if "chat" in task.traits else [],
        passages=list(task.all_passages),
        review=state and Review(state=state, outage=row.outage, audit=row.audit),
        label=labels[-1] if labels else None,
        earlier_labels=list(labels[:-1]),
        rescored=account.rescored,
    )


def revise(connection: sa.Connection, seq: int, document: Document) -> None:
    connection.execute(sa.update(decisions).where(decisions.c.seq == seq).values(document.columns()))


def set_expiring(connection: sa.Connection, seq: int, expires: bool) -> None:
    connection.execute(sa.update(decisions).where(decisions.c.seq == seq).values(expires=expires))


def erase(connection: sa.Connection, decision_id: str, caller: Caller) -> None:
    """An audit leaves a mark with nothing of its question, or erasing wrong answers would flatter the guarantee."""
    row = find(connection, decision_id, caller, lock=True)
    connection.execute(sa.delete(decisions).where(decisions.c.seq == row.seq))
    if row.audit:
        numbers = Document.of_row(row).numbers
        left = ErasedAudit(abstain=numbers.decision.abstain, guarantee=numbers.decision.guarantee, stamp=numbers.stamp)
        mark = left.model_dump(mode="json")
        kept = {"seq": row.seq, "id": row.id, "created_at": row.created_at, "model": row.model, "numbers": mark}
        connection.execute(
            sa.insert(decisions).values(**kept, caller="", audit=True, erased=True, expires=False, has_text=False)
        )


def expire(connection: sa.Connection, before: float, text_before: float | None) -> int:
    """Delete a batch of old unlabelled decisions, and drop old text except where a reviewer still needs it."""
    undelivered = sa.exists().where(schema.deliveries.c.decision == decisions.c.seq)
    old = _batch(connection, decisions.c.expires == sa.true(), decisions.c.created_at < before, ~undelivered)
    connection.execute(sa.delete(decisions).where(decisions.c.seq.in_(old)))
    idempotency.forget_abandoned(connection)
    if text_before is None:
        return len(old)
    waits = sa.exists().where(reviews.c.decision == decisions.c.seq, reviews.c.state == "pending")
    stale = _batch(connection, decisions.c.has_text == sa.true(), decisions.c.created_at < text_before, ~waits)
    connection.execute(sa.update(decisions).where(decisions.c.seq.in_(stale)).values(text=None, has_text=False))
    letter_only = sa.case((sa.func.length(verdicts.c.gold) == 1, verdicts.c.gold))
    connection.execute(
        sa.update(verdicts).where(verdicts.c.decision.in_(stale)).values(correction=None, gold=letter_only)
    )
    return max(len(old), len(stale))


def _batch(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Sequence[int]:
    chosen = sa.select(decisions.c.seq).where(*conditions).limit(EXPIRED_AT_ONCE)
    return connection.scalars(chosen.with_for_update(skip_locked=True)).all()


def _row(entry: Entry, now: float) -> dict[str, Any]:
    return {
        "id": entry.decision.id,
        "created_at": now,
        "caller": entry.caller,
        "model": entry.decision.model,
        "audit": entry.audit,
        "erased": False,
        "expires": not (entry.deferred or entry.audit),
        **entry.document.columns(),
    }
