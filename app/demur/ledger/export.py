"""Labelled decisions and audits as records, in the order in which they were made."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from demur.config import NO_MODEL
from demur.core.decision import Decision
from demur.core.records import task_fields
from demur.ledger.decisions import Row, label_of, of_model
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.schema import decisions, reviews, verdicts
from demur.signals import formats

_TIME = TypeAdapter(datetime)
_VERDICT = [each for each in verdicts.c if each.name not in ("decision", "number", "created_at")]


def records(
    connection: sa.Connection, model: str | None = None, *, since: datetime | None = None
) -> Iterator[dict[str, Any]]:
    """Audits without a verdict are included, since certifying has to know where they stand."""
    later = verdicts.alias()
    is_latest = ~sa.exists().where(later.c.decision == verdicts.c.decision, later.c.number > verdicts.c.number)
    stands = verdicts.c.retracted.is_not(True)
    query = (
        sa.select(decisions, reviews.c.state, verdicts.c.created_at.label("labelled_at"), *_VERDICT)
        .select_from(
            decisions.outerjoin(reviews).outerjoin(
                verdicts, (verdicts.c.decision == decisions.c.seq) & is_latest & stands
            )
        )
        .where(decisions.c.audit | verdicts.c.correct.is_not(None), of_model(decisions, model))
        .order_by(decisions.c.seq)
    )
    if since:  # stored times are finer than those shown, so one that was shown must still be found
        query = query.where(decisions.c.created_at >= since.timestamp() - 1e-6)
    return map(_record, connection.execute(query.execution_options(yield_per=1000)))


def _record(row: Row) -> dict[str, Any]:
    fields = {
        **(_erased(row) if row.erased else _whole(row)),
        "model": row.model or NO_MODEL,
        "correct": row.correct,
        "gold": row.gold,
        "labelled_by": row.labelled_by,
        "sampling": "audit" if row.audit else "selected",
        "audit": _missing_verdict(row),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _whole(row: Row) -> dict[str, Any]:
    document = Document.of_row(row)
    details, numbers = document.fullest, document.numbers
    return {
        "id": numbers.task_id,
        **task_fields(details.task),
        **formats.to_fields(details.evidence),
        "stamp": numbers.stamp,
        "decision": _outcome(row, details.decision) | _details(row, details.decision),
    }


def _erased(row: Row) -> dict[str, Any]:
    mark = ErasedAudit.of_row(row)
    return {"id": row.id, "stamp": mark.stamp, "decision": _outcome(row, mark)}


def _outcome(row: Row, decision: Decision | ErasedAudit) -> dict[str, Any]:
    return {"id": row.id, "abstain": decision.abstain, "policy": decision.guarantee and decision.guarantee.policy}


def _details(row: Row, decision: Decision) -> dict[str, Any]:
    details: dict[str, Any] = {
        "created_at": _TIME.dump_python(datetime.fromtimestamp(row.created_at, UTC), mode="json"),
        "decided_by": decision.policy,
        "metadata": decision.metadata,
        "label": None,
    }
    if row.correct is not None:
        verdict = {each.name: getattr(row, each.name) for each in _VERDICT} | {"created_at": row.labelled_at}
        details["label"] = label_of(verdict).model_dump(mode="json")
    return details


def _missing_verdict(row: Row) -> str | None:
    if not row.audit or row.role == "reviewer":
        return None
    return "erased" if row.erased else "skipped" if row.state == "skipped" else "pending"
