"""Labelled decisions and audits as records, in the order in which they were made."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from demur.config import NO_MODEL
from demur.core.decision import Decision
from demur.core.records import task_fields
from demur.ledger.decisions import Row
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.schema import decisions, reviews, verdicts
from demur.signals import spelling


def records(
    connection: sa.Connection, model: str | None = None, *, audits_only: bool = False
) -> Iterator[dict[str, Any]]:
    """Audits without a verdict are included, since certifying has to know where they stand."""
    later = verdicts.alias()
    is_latest = ~sa.exists().where(later.c.decision == verdicts.c.decision, later.c.number > verdicts.c.number)
    query = (
        sa.select(decisions, reviews.c.state, *verdicts.c["correct", "gold", "role"])
        .select_from(
            decisions.outerjoin(reviews).outerjoin(verdicts, (verdicts.c.decision == decisions.c.seq) & is_latest)
        )
        .where(decisions.c.audit == sa.true() if audits_only else decisions.c.audit | verdicts.c.correct.is_not(None))
        .where(
            sa.true() if model is None else decisions.c.model.is_not_distinct_from(None if model == NO_MODEL else model)
        )
        .order_by(decisions.c.seq)
    )
    return map(_record, connection.execute(query.execution_options(yield_per=1000)))


def _record(row: Row) -> dict[str, Any]:
    fields = {
        **(_erased(row) if row.erased else _whole(row)),
        "model": row.model or NO_MODEL,
        "correct": row.correct,
        "gold": row.gold,
        "sampling": "audit" if row.audit else "selected",
        "audit": _missing_verdict(row),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _whole(row: Row) -> dict[str, Any]:
    document = Document.of_row(row)
    account, numbers = document.fullest, document.numbers
    return {
        "id": numbers.task_id,
        **task_fields(account.task),
        **spelling.to_fields(account.evidence),
        "stamp": numbers.stamp,
        "decision": _outcome(row, account.decision),
    }


def _erased(row: Row) -> dict[str, Any]:
    mark = ErasedAudit.of_row(row)
    return {"id": row.id, "stamp": mark.stamp, "decision": _outcome(row, mark)}


def _outcome(row: Row, decision: Decision | ErasedAudit) -> dict[str, Any]:
    return {"id": row.id, "abstain": decision.abstain, "policy": decision.guarantee and decision.guarantee.policy}


def _missing_verdict(row: Row) -> str | None:
    if not row.audit or row.role == "reviewer":
        return None
    return "erased" if row.erased else "skipped" if row.state == "skipped" else "pending"
