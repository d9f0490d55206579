"""A model's audits in the order drawn, which is what a guarantee is earned from and watched by."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import sqlalchemy as sa

from demur.config import NO_MODEL
from demur.core import segments
from demur.core.evidence import Evidence
from demur.core.forms import Form
from demur.core.records import Record
from demur.core.stamps import Stamp, form_in, with_parsing
from demur.ledger import changes
from demur.ledger.decisions import Row, latest_verdict, of_model
from demur.ledger.documents import Document, ErasedAudit
from demur.ledger.rescoring import Rescored, Rescoring
from demur.ledger.schema import decisions, rescored_audits, reviews

_READ_AT_ONCE = 1000


class Audit(NamedTuple):
    """`wrong` is None while it waits. One that was skipped or erased is wrong, and not `judged`.

    It counts for `setup`, which is a later one than it was `drawn_under` if it is scored again.
    """

    seq: int
    created_at: float
    segment: str | None
    drawn_under: str | None
    policy: str | None
    abstain: bool
    promised: bool
    wrong: bool | None
    judged: bool
    setup: str | None
    has_its_signals: bool

    @property
    def is_rescored(self) -> bool:
        return self.setup != self.drawn_under


def history(connection: sa.Connection, model: str, rescoring: Rescoring | None = None) -> list[Audit]:
    columns = decisions.c["seq", "created_at", "segment", "setup", "policy", "abstain", "promised"]
    query = sa.select(*columns, decisions.c.gathering_until, reviews.c.state, latest_verdict())
    query = query.select_from(decisions.outerjoin(reviews)).where(*_audits_of(model)).order_by(decisions.c.seq)
    found, now = [], time.time()
    for row in connection.execute(query):
        *facts, gathering_until, state, correct = row
        judged = state == "labelled"
        wrong = None if state == "pending" else not (judged and correct)
        setup, has_its_signals = row.setup, (gathering_until or 0) < now
        if rescoring and rescoring.takes_over(row.seq, row.setup):
            setup, has_its_signals = rescoring.setup, rescoring.is_done
        found.append(Audit._make([*facts, wrong, judged, setup, has_its_signals]))
    return found


def last_change(connection: sa.Connection, model: str) -> object:
    return changes.latest(connection, *_audits_of(model))


def answered(audits: Iterable[Audit]) -> list[Audit]:
    """Hard cases get judged last. So audits count only up to the first that waits, for a verdict or its signals."""
    return list(takewhile(lambda audit: audit.wrong is not None and audit.has_its_signals, audits))


def complete(connection: sa.Connection, document: Document) -> bool:
    """Store the signals that were gathered after the decision. False if that has been erased meanwhile."""
    its_own = decisions.c.id == document.numbers.decision.id, ~decisions.c.erased
    row = connection.execute(sa.select(*decisions.c["seq", "has_text"]).where(*its_own).with_for_update()).first()
    if row is None:
        return False
    columns = (document if row.has_text else replace(document, text=None)).columns()
    connection.execute(sa.update(decisions).where(decisions.c.seq == row.seq).values(**columns, gathering_until=None))
    changes.note(connection)
    return True


def records(connection: sa.Connection, audits: Sequence[Audit]) -> list[Record]:
    """With their signals, and without their text."""
    rows: dict[int, Row] = {}
    later: dict[tuple[int, str | None], Rescored] = {}
    for start in range(0, len(audits), _READ_AT_ONCE):
        some = audits[start : start + _READ_AT_ONCE]
        query = sa.select(*decisions.c["seq", "id", "model", "erased", "numbers"], sa.null().label("text"))
        rows.update((row.seq, row) for row in connection.execute(query.where(decisions.c.seq.in_(_seqs(some)))))
        wanted = rescored_audits.c.decision.in_(_seqs(each for each in some if each.is_rescored))
        for row in connection.execute(sa.select(rescored_audits).where(wanted)):
            later[row.decision, row.setup] = Rescored.model_validate(row.numbers)
    return [_record(rows[each.seq], each, later.get((each.seq, each.setup))) for each in audits]


def _seqs(audits: Iterable[Audit]) -> list[int]:
    return [each.seq for each in audits]


def _record(row: Row, audit: Audit, rescored: Rescored | None) -> Record:
    """One that could not be scored again counts as an erased one does."""
    model = row.model or NO_MODEL
    if row.erased or (audit.is_rescored and rescored is None):
        stamp = (ErasedAudit.of_row(row) if row.erased else Document.of_row(row).numbers).stamp
        own_stamp = None if audit.is_rescored else stamp
        return Record(row.id, model, Evidence(""), False, stamp=own_stamp, audit="erased", forms=_forms(stamp))
    numbers = Document.of_row(row).numbers
    signals = rescored or numbers
    return Record(
        numbers.task_id,
        model,
        signals.evidence,
        correct=None if audit.wrong is None else not audit.wrong,
        stamp=with_parsing(signals.stamp),
        audit=None if audit.judged else "pending" if audit.wrong is None else "skipped",
        forms=_forms(signals.stamp),
    )


def _forms(stamp: Stamp) -> frozenset[Form]:
    return frozenset(filter(None, [form_in(stamp)]))


def latest_stamp(connection: sa.Connection, model: str) -> Stamp | None:
    latest = sa.select(decisions.c.numbers).where(*_audits_of(model), decisions.c.setup.is_not(None))
    numbers = connection.scalar(latest.order_by(decisions.c.seq.desc()).limit(1))
    return None if numbers is None else dict(numbers["stamp"])


def stamps(connection: sa.Connection, model: str) -> dict[str, Stamp]:
    """Of each set-up under which audits were drawn."""
    latest = sa.select(sa.func.max(decisions.c.seq)).where(*_audits_of(model), decisions.c.setup.is_not(None))
    seqs = connection.scalars(latest.group_by(decisions.c.setup)).all()
    rows = connection.execute(sa.select(*decisions.c["setup", "numbers"]).where(decisions.c.seq.in_(seqs)))
    return {row.setup: row.numbers["stamp"] for row in rows}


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
