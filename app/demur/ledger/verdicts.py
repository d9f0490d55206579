"""Verdicts on decisions.

A repeated one changes nothing. A reviewer outranks an application, and has to say so to overrule another reviewer.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from demur.cases.golds import grade
from demur.core.callers import Caller
from demur.core.decision import RememberedVerdict
from demur.core.errors import ConflictError, InputError
from demur.core.records import Grade
from demur.core.responses import Label, StoredDecision
from demur.core.review_requests import LabelRequest, SkipRequest
from demur.ledger import closing, decisions, deliveries, reviews, schema
from demur.ledger.closing import DestinationsOf
from demur.ledger.decisions import Row
from demur.ledger.documents import Document
from demur.ledger.schema import verdicts
from demur.replies.text import read_callers_answer

_DETAILS = ("gold", "correction", "comment", "wrong_parts")


@dataclass(frozen=True, slots=True)
class Remembered:
    """A reviewer's verdict on the earlier decision `seq`, marked for use on a repeat."""

    seq: int
    label: Label

    def for_the_caller(self) -> RememberedVerdict:
        label = self.label
        assert label.repeat_of is not None
        return RememberedVerdict(
            correct=label.correct, gold=label.gold, correction=label.correction, decision=label.repeat_of
        )


def give(
    connection: sa.Connection,
    decision_id: str,
    request: LabelRequest,
    caller: Caller,
    *,
    given_by: str,
    by_reviewer: bool,
    destinations_of: DestinationsOf,
) -> StoredDecision:
    closing.lock_queue(connection)
    row = decisions.find(connection, decision_id, caller, lock=True)
    before = decisions.present(row, decisions.labels_of(connection, row.seq))
    graded, gold = _judge(row, request)
    offered = Label(
        correct=graded.correct,
        labelled_by=graded.by,
        gold=gold,
        correction=request.correction if row.has_text else None,
        comment=request.comment if row.has_text else None,
        wrong_parts=_wrong_parts(before, request, graded.correct),
        given_by=(row.leased_by if request.lease and not request.reviewer else None) or given_by,
        role="reviewer" if by_reviewer else "application",
        created_at=datetime.now(UTC),
    )
    if (label := _reconcile(row, before.label, offered, overrule=request.overrule)) is None:
        return before
    if request.lease:
        reviews.require_lease(row, request.lease)

    destinations = destinations_of(row.model)
    _add(connection, [row], label, destinations)
    if by_reviewer:
        repeats = closing.repeats_of(connection, row)
        _add(connection, repeats, label.model_copy(update={"repeat_of": row.id}), destinations)
        closing.close(connection, repeats, "labelled", closed_with=row.seq)
    if by_reviewer or not row.audit:  # applications label what they notice, so an audit still needs its reviewer
        closing.close(connection, [row], "labelled")
    return decisions.look_up(connection, decision_id, caller)


def skip(
    connection: sa.Connection, decision_id: str, request: SkipRequest, caller: Caller, destinations_of: DestinationsOf
) -> None:
    closing.lock_queue(connection)
    row = decisions.find(connection, decision_id, caller, lock=True)
    reviews.require_lease(row, request.lease)
    takes_back = request.overrule and row.state == "labelled"
    if row.state not in ("pending", "skipped") and not takes_back:
        raise ConflictError(f"This item is already {row.state}, so it can't be skipped.")
    repeats = closing.repeats_of(connection, row)
    if takes_back:
        seqs = [each.seq for each in (row, *repeats)]
        retraction = sa.update(verdicts).where(
            verdicts.c.decision == sa.bindparam("which"), verdicts.c.role == "reviewer"
        )
        connection.execute(retraction.values(retracted=True), [{"which": seq} for seq in seqs])
        destinations = destinations_of(row.model)
        deliveries.enqueue(connection, [(seq, closing.CLOSED, name) for seq in seqs for name in destinations])
    closing.close(connection, [row], "skipped")
    closing.close(connection, repeats, "skipped", closed_with=row.seq)


def recall(connection: sa.Connection, item: str, since: float) -> Remembered | None:
    """The latest verdict that a reviewer gave on this very question and answer."""
    judged = schema.reviews.c.item == item, schema.reviews.c.state == "labelled"
    first_hand = verdicts.c.role == "reviewer", verdicts.c.repeat_of.is_(None), verdicts.c.retracted.is_not(True)
    found = connection.execute(
        sa.select(verdicts, schema.decisions.c.id)
        .select_from(schema.reviews.join(schema.decisions).join(verdicts))
        .where(*judged, *first_hand, verdicts.c.created_at >= since)
        .order_by(verdicts.c.created_at.desc())
        .limit(1)
    ).first()
    if found is None:
        return None
    marks = {"repeat_of": found.id, "remembered": True}
    return Remembered(found.decision, decisions.label_of(found._asdict()).model_copy(update=marks))


def repeat(connection: sa.Connection, seq: int, remembered: Remembered, *, with_text: bool) -> None:
    connection.execute(sa.insert(verdicts).values(decision=seq, number=1, **_columns(remembered.label, with_text)))


def _reconcile(row: Row, held: Label | None, offered: Label, *, overrule: bool) -> Label | None:
    """The label to store, or None if the one that is held says it all."""
    if held is None or (held.role, offered.role) == ("application", "reviewer"):
        return offered
    if overrule:
        is_same = all(getattr(held, name) == getattr(offered, name) for name in ("correct", *_DETAILS))
        return None if is_same else offered
    if _conflicts(row, held, offered):
        verdict = "right" if held.correct else "wrong" + (f" (gold: {held.gold})" if held.gold else "")
        raise ConflictError(
            f"{held.given_by} has labelled this answer {verdict}. "
            'A reviewer can replace that label with "overrule": true.'
        )
    adds_detail = any(getattr(offered, name) and not getattr(held, name) for name in _DETAILS)
    if not adds_detail or held.role != offered.role:  # an application can't reword what a reviewer has said
        return None
    return offered.model_copy(update={name: getattr(offered, name) or getattr(held, name) for name in _DETAILS})


def _add(connection: sa.Connection, rows: Sequence[Row], label: Label, destinations: Sequence[str]) -> None:
    added: list[dict[str, Any]] = []
    for start in range(0, len(rows), closing.CLOSED_AT_ONCE):  # a statement takes only so many parameters
        some = rows[start : start + closing.CLOSED_AT_ONCE]
        counted = sa.select(verdicts.c.decision, sa.func.count()).group_by(verdicts.c.decision)
        held = dict(connection.execute(counted.where(verdicts.c.decision.in_([row.seq for row in some]))).all())
        added += (
            {"decision": row.seq, "number": held.get(row.seq, 0) + 1, **_columns(label, row.has_text)} for row in some
        )
    if added:
        connection.execute(sa.insert(verdicts), added)
    events = [(each["decision"], deliveries.labelled(each["number"])) for each in added]
    deliveries.enqueue(connection, [(seq, event, name) for seq, event in events for name in destinations])


def _columns(label: Label, with_text: bool) -> dict[str, Any]:
    columns = label.model_dump() | {"created_at": time.time()}
    if not with_text:
        letter = label.gold if label.gold and len(label.gold) == 1 else None
        columns |= {"gold": letter, "correction": None, "comment": None}
    return columns


def _wrong_parts(decision: StoredDecision, request: LabelRequest, correct: bool) -> list[int]:
    if request.wrong_parts and correct:
        raise InputError("wrong_parts", "a right answer has none: leave it out, or say that the answer is wrong")
    if any(place >= len(decision.parts) for place in request.wrong_parts):
        raise InputError("wrong_parts", f"this decision has {len(decision.parts)} parts, which count from 0")
    return sorted(set(request.wrong_parts))


def _judge(row: Row, request: LabelRequest) -> tuple[Grade, str | None]:
    """Whether the answer is right, and the right one if that is known."""
    details = Document.of_row(row).fullest
    task, answer = details.task, details.decision.answer
    if request.correction and task.lettered:
        raise InputError("correction", "it is for free text: name the right option in `gold`")
    if request.gold is None:
        if request.correct is None:
            raise InputError("correct", 'give {"correct": true} or false, or the right answer as {"gold": "B"}')
        return Grade(request.correct, "given"), answer if request.correct and task.options else None
    if not row.has_text and not task.options:
        raise InputError("gold", "the answer's text is not stored, so it can't be compared: send `correct`")
    if not row.has_text and request.gold.strip("() ").upper() not in task.options:
        raise InputError("gold", f"the options' text is not stored: give one of {', '.join(task.options)}")
    gold = read_callers_answer(request.gold, task, "gold")
    by_gold = grade(answer, [gold], task)
    if task.options and request.correct not in (None, by_gold.correct):
        raise InputError("correct", "it contradicts `gold`: send only one of them")
    return by_gold if request.correct is None else Grade(request.correct, "given"), gold


def _conflicts(row: Row, held: Label, offered: Label) -> bool:
    same = Document.of_row(row).fullest.task.same_answer
    pairs = (held.gold, offered.gold), (held.correction, offered.correction)
    return held.correct != offered.correct or any(old and new and not same(old, new) for old, new in pairs)
