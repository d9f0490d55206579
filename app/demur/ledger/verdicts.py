"""Verdicts on decisions. A repeated one changes nothing, and a conflicting one has to say that it overrules."""

import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from demur.core.callers import Caller
from demur.core.errors import ConflictError, InputError
from demur.core.requests import LabelRequest
from demur.core.responses import Label, StoredDecision
from demur.ledger import decisions, deliveries, reviews
from demur.ledger.decisions import Row
from demur.ledger.documents import Document
from demur.ledger.schema import verdicts
from demur.reading.replies import read_callers_answer


def give(
    connection: sa.Connection,
    decision_id: str,
    request: LabelRequest,
    caller: Caller,
    *,
    given_by: str,
    by_reviewer: bool,
    destinations_of: Callable[[str | None], Sequence[str]],
) -> StoredDecision:
    row = decisions.find(connection, decision_id, caller, lock=True)
    earlier = decisions.labels_of(connection, row.seq)
    correct, gold = _judge(row, request)
    correction = request.correction if row.has_text else None
    if earlier:
        held = earlier[-1]
        if _conflicts(row, held, correct, gold, correction):
            if not request.overrule:
                verdict = "right" if held.correct else "wrong" + (f" (gold: {held.gold})" if held.gold else "")
                raise ConflictError(
                    f"{held.given_by} has labelled this answer {verdict}. "
                    'A reviewer can replace that label with "overrule": true.'
                )
        else:
            adds_detail = (gold and not held.gold) or (correction and not held.correction)
            confirms = by_reviewer and held.role != "reviewer"
            # An application can't reword what a reviewer has said.
            if not confirms and (not adds_detail or (held.role == "reviewer" and not by_reviewer)):
                return decisions.present(row, earlier)
            if not confirms:
                gold, correction = gold or held.gold, correction or held.correction
    if request.lease:
        reviews.require_lease(row, request.lease)

    number = len(earlier) + 1
    connection.execute(
        sa.insert(verdicts).values(
            decision=row.seq,
            number=number,
            created_at=time.time(),
            given_by=row.leased_by if request.lease and not request.reviewer else given_by,
            role="reviewer" if by_reviewer else "application",
            correct=correct,
            gold=gold,
            correction=correction,
        )
    )
    if by_reviewer or not row.audit:  # applications label what they notice, so an audit still needs its reviewer
        reviews.close(connection, row, "labelled")
    deliveries.enqueue(
        connection, [(row.seq, deliveries.labelled(number), name) for name in destinations_of(row.model)]
    )
    return decisions.look_up(connection, decision_id, caller)


def _judge(row: Row, request: LabelRequest) -> tuple[bool, str | None]:
    """Whether the answer is right, and the right one if that is known."""
    account = Document.of_row(row).fullest
    task, answer = account.task, account.decision.answer
    if request.correction and task.lettered:
        raise InputError("correction", "it is for free text: name the right option in `gold`")
    if request.gold is None:
        if request.correct is None:
            raise InputError("correct", 'give {"correct": true} or false, or the right answer as {"gold": "B"}')
        return request.correct, answer if request.correct and task.options else None
    if not row.has_text and not task.options:
        raise InputError("gold", "the answer's text is not stored, so it can't be compared: send `correct`")
    if not row.has_text and request.gold.strip("() ").upper() not in task.options:
        raise InputError("gold", f"the options' text is not stored: give one of {', '.join(task.options)}")
    gold = read_callers_answer(request.gold, task, "gold")
    matches = task.same_answer(gold, answer)
    if task.options and request.correct not in (None, matches):
        raise InputError("correct", "it contradicts `gold`: send only one of them")
    return matches if request.correct is None else request.correct, gold


def _conflicts(row: Row, held: Label, correct: bool, gold: str | None, correction: str | None) -> bool:
    same = Document.of_row(row).fullest.task.same_answer
    pairs = (held.gold, gold), (held.correction, correction)
    return held.correct != correct or any(old and new and not same(old, new) for old, new in pairs)
