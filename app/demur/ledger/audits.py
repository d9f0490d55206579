"""A model's audits in the order drawn, which is what a guarantee is earned from and watched by."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import sqlalchemy as sa

from demur.config import NO_MODEL
from demur.core import segments
from demur.core.evidence import Evidence
from demur.core.forms import Form
from demur.core.records import Record
from demur.core.stamps import Stamp, form_in, with_parsing
from demur.ledger.decisions import Row, latest_verdict, of_model
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.schema import decisions, reviews

_READ_AT_ONCE = 1000


class Audit(NamedTuple):
    """`wrong` is None while it waits. One that was skipped or erased is wrong, and not `judged`."""

    seq: int
    created_at: float
    segment: str | None
    setup: str | None
    policy: str | None
    abstain: bool
    promised: bool
    wrong: bool | None
    judged: bool


def history(connection: sa.Connection, model: str) -> list[Audit]:
    columns = decisions.c["seq", "created_at", "segment", "setup", "policy", "abstain", "promised"]
    query = sa.select(*columns, reviews.c.state, latest_verdict()).select_from(decisions.outerjoin(reviews))
    found = []
    for *facts, state, correct in connection.execute(query.where(*_audits_of(model)).order_by(decisions.c.seq)):
        judged = state == "labelled"
        wrong = None if state == "pending" else not (judged and correct)
        found.append(Audit._make([*facts, wrong, judged]))
    return found


def answered(audits: Iterable[Audit]) -> list[Audit]:
    """Hard cases get judged last. So audits count only up to the first that waits."""
    return list(takewhile(lambda audit: audit.wrong is not None, audits))


def records(connection: sa.Connection, audits: Sequence[Audit]) -> list[Record]:
    """With their signals, and without their text."""
    rows: dict[int, Row] = {}
    for start in range(0, len(audits), _READ_AT_ONCE):
        wanted = decisions.c.seq.in_([each.seq for each in audits[start : start + _READ_AT_ONCE]])
        query = sa.select(*decisions.c["seq", "id", "model", "erased", "numbers"], sa.null().label("text"))
        rows.update((row.seq, row) for row in connection.execute(query.where(wanted)))
    return [_record(rows[each.seq], each) for each in audits]


def _record(row: Row, audit: Audit) -> Record:
    model = row.model or NO_MODEL
    if row.erased:
        stamp = ErasedAudit.of_row(row).stamp
        return Record(row.id, model, Evidence(""), False, stamp=stamp, audit="erased", forms=_forms(stamp))
    numbers = Document.of_row(row).numbers
    return Record(
        numbers.task_id,
        model,
        numbers.evidence,
        correct=None if audit.wrong is None else not audit.wrong,
        stamp=with_parsing(numbers.stamp),
        audit=None if audit.judged else "pending" if audit.wrong is None else "skipped",
        forms=_forms(numbers.stamp),
    )


def _forms(stamp: Stamp) -> frozenset[Form]:
    return frozenset(filter(None, [form_in(stamp)]))


def latest_stamp(connection: sa.Connection, model: str) -> Stamp | None:
    latest = sa.select(decisions.c.numbers).where(*_audits_of(model), decisions.c.setup.is_not(None))
    numbers = connection.scalar(latest.order_by(decisions.c.seq.desc()).limit(1))
    return None if numbers is None else dict(numbers["stamp"])


def segment_names(
    connection: sa.Connection, model: str, wanted: Collection[str], *, with_text: bool = True
) -> dict[str, str]:
    """Each segment's value, read from an audit that still has its text. Without one, the fingerprint stands for it."""
    names = {segment: f"#{segment}" for segment in wanted if segment != segments.ALL_TRAFFIC}
    if not names or not with_text:
        return names
    readable = *_audits_of(model), decisions.c.has_text, decisions.c.segment.in_(names)
    latest = sa.select(sa.func.max(decisions.c.seq)).where(*readable).group_by(decisions.c.segment)
    for row in connection.execute(sa.select(decisions).where(decisions.c.seq.in_(connection.scalars(latest).all()))):
        if (name := segments.name_of(row.segment, Document.of_row(row).fullest.decision.metadata)) is not None:
            names[row.segment] = name
    return names


def _audits_of(model: str) -> list[sa.ColumnElement[bool]]:
    return [decisions.c.audit == sa.true(), of_model(decisions, model)]
