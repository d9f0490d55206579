"""Events, read back from what the ledger holds."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from demur.core.callers import SERVICE
from demur.core.oversight import PolicyInfo
from demur.core.responses import Event
from demur.ledger import decisions, deliveries, schema
from demur.ledger.closing import CLOSED
from demur.ledger.deliveries import DEFERRED, RESCORED, Delivery
from demur.ledger.documents import Document
from demur.ledger.policies import WITHDRAWN

# From the number of a policy, and whether it may hold text.
DescribePolicy = Callable[[sa.Connection, int, bool], PolicyInfo]


def read(
    connection: sa.Connection, taken: Sequence[Delivery], describe: DescribePolicy, *, with_text: bool
) -> dict[Delivery, Event]:
    """The event of each delivery, unless its decision has been erased meanwhile."""
    rows, events = decisions.by_seq(connection, [each.decision for each in taken]), {}
    for delivery in taken:
        row = rows.get(delivery.decision)
        if row is not None and delivery.event == WITHDRAWN:
            events[delivery] = _withdrawal(row, describe(connection, row.numbers[WITHDRAWN], with_text))
        if row is None or row.erased:
            continue
        kind, _, number = delivery.event.partition("_")
        labels = decisions.labels_of(connection, row.seq)[: int(number)] if number else []
        data = decisions.present(row, labels, with_text=with_text)
        happened = labels[-1].created_at if labels else data.created_at
        if kind == CLOSED:  # no time is kept for it
            happened = datetime.now(UTC)
        if kind == RESCORED:
            happened = datetime.fromtimestamp(Document.of_row(row).numbers.rescored_at or 0, UTC)
        events[delivery] = Event(id=event_id(row.id, delivery.event), type=kind, timestamp=happened, data=data)
    return events


def _withdrawal(mark: decisions.Row, policy: PolicyInfo) -> Event:
    happened = datetime.fromtimestamp(mark.created_at, UTC)
    return Event(id=event_id(mark.id, WITHDRAWN), type=WITHDRAWN, timestamp=happened, data=policy)


def event_id(decision_id: str, event: str) -> str:
    return f"{decision_id}_{event}"


def replay(connection: sa.Connection, wanted: str, destinations_of: Callable[[str | None], Sequence[str]]) -> int:
    """Queue an event again by its id, or all of a decision's by the decision's."""
    decision_id, _, only = wanted.partition("_")
    if only == WITHDRAWN:  # it is about no decision, and can be queued again only while it is dead
        mark = connection.scalar(sa.select(schema.decisions.c.seq).where(schema.decisions.c.id == decision_id))
        return 0 if mark is None else deliveries.revive(connection, mark)
    row = decisions.find(connection, decision_id, SERVICE)
    numbers = Document.of_row(row).numbers
    happened = {
        DEFERRED: row.state and numbers.decision.abstain,
        RESCORED: numbers.rescored,
        CLOSED: row.closed_as in ("expired", "bulk"),
    }
    names = [name for name, did in happened.items() if did]
    names += (deliveries.labelled(number + 1) for number in range(len(decisions.labels_of(connection, row.seq))))
    outgoing = [(row.seq, name, each) for name in names if only in ("", name) for each in destinations_of(row.model)]
    deliveries.revive(connection, row.seq)
    deliveries.enqueue(connection, outgoing)
    return len(outgoing)


def with_events_since(connection: sa.Connection, since: datetime) -> Sequence[str]:
    """The ids of decisions that were deferred, scored again or labelled from then on."""
    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp()
    recent = sa.union(
        *(sa.select(each.c.decision).where(each.c.created_at >= start) for each in (schema.reviews, schema.verdicts)),
        sa.select(schema.reviews.c.decision)
        .join(schema.decisions)
        .where(schema.decisions.c.numbers["rescored_at"].as_float() >= start),
    )
    return connection.scalars(sa.select(schema.decisions.c.id).where(schema.decisions.c.seq.in_(recent))).all()
