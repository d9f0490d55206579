"""Finding, erasing and expiring decisions."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from demur.config import NO_MODEL
from demur.core.callers import Caller
from demur.core.errors import NotFoundError
from demur.core.responses import Label, Review, StoredDecision
from demur.ledger import changes, idempotency, redaction, schema
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.schema import decisions, open_questions, reviews, verdicts

Row = sa.Row[*tuple[Any, ...]]

EXPIRED_AT_ONCE = 500
_KEPT_OF_AN_ERASED_AUDIT = ("seq", "id", "created_at", "model", "policy", "abstain", "promised", "segment", "setup")

WITH_REVIEW = sa.select(
    decisions, *reviews.c["state", "outage", "lease", "leased_by", "leased_until", "item", "closed_as"]
).outerjoin(reviews)


def of_model(table: sa.Table, model: str | None) -> sa.ColumnElement[bool]:
    """None is for any model. Requests that named none go by a name of their own."""
    return sa.true() if model is None else table.c.model == (None if model == NO_MODEL else model)


def latest_verdict() -> sa.ScalarSelect[bool]:
    """Whether the decision's label says right, or null if it has none."""
    standing = sa.case((verdicts.c.retracted, sa.null()), else_=verdicts.c.correct)
    own = sa.select(standing).where(verdicts.c.decision == decisions.c.seq).correlate(decisions)
    return own.order_by(verdicts.c.number.desc()).limit(1).scalar_subquery()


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
    if (row := connection.execute(WITH_REVIEW.where(*wanted)).first()) is None:
        raise NotFoundError("There is no such decision. It may have expired or been erased.")
    return row


def model_names(connection: sa.Connection, limit: int) -> list[str]:
    """Those that have decisions. It hops along the index, so it reads one row for each."""
    names = [NO_MODEL] if connection.scalar(sa.select(sa.exists().where(of_model(decisions, NO_MODEL)))) else []
    last: str | None = ""
    while len(names) < limit:
        if (
            last := connection.scalar(sa.select(sa.func.min(decisions.c.model)).where(decisions.c.model > last))
        ) is None:
            break
        names.append(last)
    return names


def latest_abstentions(connection: sa.Connection, model: str, limit: int) -> list[bool]:
    own = of_model(decisions, model), ~decisions.c.erased
    latest = sa.select(decisions.c.abstain).where(*own).order_by(decisions.c.seq.desc()).limit(limit)
    return [each for each in connection.scalars(latest) if each is not None]


def by_seq(connection: sa.Connection, seqs: Sequence[int]) -> dict[int, Row]:
    return {row.seq: row for row in connection.execute(WITH_REVIEW.where(decisions.c.seq.in_(seqs)))}


def labels_of(connection: sa.Connection, seq: int) -> list[Label]:
    given = connection.execute(sa.select(verdicts).where(verdicts.c.decision == seq).order_by(verdicts.c.number))
    return [label_of(each._asdict()) for each in given]


def label_of(verdict: Mapping[str, Any]) -> Label:
    stored = {name: value for name, value in verdict.items() if value is not None}
    return Label.model_validate({"gold": None, "correction": None, **stored})


def look_up(connection: sa.Connection, decision_id: str, caller: Caller) -> StoredDecision:
    row = find(connection, decision_id, caller)
    return present(row, labels_of(connection, row.seq))


def present(row: Row, labels: Sequence[Label] = (), *, with_text: bool = True) -> StoredDecision:
    document = Document.of_row(row)
    details = document.fullest if with_text else document.numbers
    task = details.task
    if not with_text:
        labels = [redaction.label_without_text(each, task) for each in labels]
    label = labels[-1] if labels and not labels[-1].retracted else None
    return StoredDecision(
        **dict(details.decision),
        created_at=row.created_at,
        question=task.question or None,
        choices=dict(task.options),
        context=task.context,
        messages=list(task.messages),
        passages=list(task.all_passages),
        review=_review(row) if row.state else None,
        label=label,
        earlier_labels=list(labels[:-1] if label else labels),
        rescored=details.rescored,
        trace_id=document.numbers.trace_id,
    )


def _review(row: Row) -> Review:
    state = "labelled" if row.state == "remembered" else row.state
    if state == "pending" and row.leased_until > time.time():
        state = "claimed"
    return Review(state=state, outage=row.outage, audit=row.audit, closed_as=row.closed_as)


def revise(connection: sa.Connection, seq: int, document: Document) -> None:
    connection.execute(sa.update(decisions).where(decisions.c.seq == seq).values(document.columns()))


def erase(connection: sa.Connection, decision_id: str, caller: Caller) -> None:
    """An audit leaves a mark with nothing of its question, or erasing wrong answers would flatter the guarantee."""
    row = find(connection, decision_id, caller, lock=True)
    connection.execute(sa.delete(decisions).where(decisions.c.seq == row.seq))
    if row.audit:
        numbers = Document.of_row(row).numbers
        left = ErasedAudit(abstain=numbers.decision.abstain, guarantee=numbers.decision.guarantee, stamp=numbers.stamp)
        mark = left.model_dump(mode="json")
        kept = {name: getattr(row, name) for name in _KEPT_OF_AN_ERASED_AUDIT} | {"numbers": mark}
        connection.execute(
            sa.insert(decisions).values(**kept, caller="", audit=True, erased=True, expires=False, has_text=False)
        )
    changes.note(connection)


def expire(connection: sa.Connection, before: float, text_before: float | None) -> int:
    """Delete a batch of old unlabelled decisions, and drop old text except where a reviewer still needs it."""
    undelivered = sa.exists().where(schema.deliveries.c.decision == decisions.c.seq)
    old = _batch(connection, decisions.c.expires == sa.true(), decisions.c.created_at < before, ~undelivered)
    connection.execute(sa.delete(decisions).where(decisions.c.seq.in_(old)))
    idempotency.forget_abandoned(connection)
    unanswered = connection.execute(sa.delete(open_questions).where(open_questions.c.expires_at < time.time())).rowcount
    if text_before is None:
        return max(len(old), unanswered)
    waits = sa.exists().where(reviews.c.decision == decisions.c.seq, reviews.c.state == "pending")
    stale = _batch(connection, decisions.c.has_text == sa.true(), decisions.c.created_at < text_before, ~waits)
    connection.execute(sa.update(decisions).where(decisions.c.seq.in_(stale)).values(text=None, has_text=False))
    letter_only = sa.case((sa.func.length(verdicts.c.gold) == 1, verdicts.c.gold))
    connection.execute(
        sa.update(verdicts)
        .where(verdicts.c.decision.in_(stale))
        .values(correction=None, comment=None, gold=letter_only)
    )
    return max(len(old), len(stale), unanswered)


def _batch(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Sequence[int]:
    chosen = sa.select(decisions.c.seq).where(*conditions).limit(EXPIRED_AT_ONCE)
    return connection.scalars(chosen.with_for_update(skip_locked=True)).all()
