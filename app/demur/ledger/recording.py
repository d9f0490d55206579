"""Storing new decisions, each with its place in the review queue and its events."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from demur.config.reviews import ReviewConfig
from demur.core.decision import Decision
from demur.core.stamps import setup_of
from demur.ledger import deliveries, idempotency, reviews, schema, verdicts
from demur.ledger.documents import Document

DECIDED = "decided"


@dataclass(frozen=True, slots=True)
class Entry:
    """A new decision. `deferred` ones wait for a person, and `destinations` hear of it. `tracers` hear of the others.

    `review_item` is the same for its repeats. `place` is its place in its request. An audit's further signals are
    awaited until `gathering_until`.
    """

    document: Document
    caller: str
    audit: bool
    review_item: str
    queue: ReviewConfig
    segment: str | None = None
    destinations: Sequence[str] = ()
    tracers: Sequence[str] = ()
    reservation: idempotency.Reservation | None = None
    place: int = 0
    remembered: verdicts.Remembered | None = None
    gathering_until: float | None = None

    @property
    def decision(self) -> Decision:
        return self.document.numbers.decision

    @property
    def outage(self) -> bool:
        # An audit keeps its place even in an outage, because certifying can't get past an unanswered one.
        return reviews.is_outage(self.decision) and not self.audit

    @property
    def deferred(self) -> bool:
        return self.decision.abstain and (self.queue.queue_outages or not self.outage)


def record(connection: sa.Connection, entries: Sequence[Entry]) -> list[bool]:
    """False is for an entry whose key another request has taken over."""
    idempotency.lock_keys(connection, (each.reservation for each in entries if each.reservation))
    held = [not each.reservation or idempotency.is_held(connection, each.reservation, each.place) for each in entries]
    if kept := [entry for entry, is_held in zip(entries, held, strict=True) if is_held]:
        _store(connection, kept)
    return held


def _store(connection: sa.Connection, entries: Sequence[Entry]) -> None:
    now, room = time.time(), _Room(connection)
    states = [_first_state(entry, room) for entry in entries]
    rows = [_decision_row(entry, state, now) for entry, state in zip(entries, states, strict=True)]
    stored = connection.execute(sa.insert(schema.decisions).returning(*schema.decisions.c["id", "seq"]), rows)
    seq_of: dict[str, int] = {each.id: each.seq for each in stored}
    queued: list[dict[str, Any]] = []
    outgoing: list[tuple[int, str, str]] = []
    for entry, state in zip(entries, states, strict=True):
        seq = seq_of[entry.decision.id]
        if state:
            queued.append({"decision": seq, **_review_row(entry, state, now)})
        if entry.deferred:
            outgoing += ((seq, deliveries.DEFERRED, name) for name in entry.destinations)
        elif entry.document.numbers.trace_id:
            outgoing += ((seq, DECIDED, name) for name in entry.tracers)
        if state == "remembered" and entry.remembered:
            verdicts.repeat(connection, seq, entry.remembered, with_text=entry.document.text is not None)
            outgoing += ((seq, deliveries.labelled(1), name) for name in entry.destinations)
        if entry.reservation:
            idempotency.fulfil(connection, entry.reservation, entry.place, seq)
    if queued:
        connection.execute(sa.insert(schema.reviews), queued)
    deliveries.enqueue(connection, outgoing)


class _Room:
    """Whether the queue can take more deferrals, counting those of this commit."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._waiting: dict[str | None, set[str]] = {}

    def admits(self, entry: Entry) -> bool:
        if entry.queue.max_waiting is None:
            return True
        model = entry.decision.model
        if model not in self._waiting:
            self._waiting[model] = reviews.deferred_items(self._connection, model)
        if len(self._waiting[model]) < entry.queue.max_waiting:
            self._waiting[model].add(entry.review_item)
        return entry.review_item in self._waiting[model]


def _first_state(entry: Entry, room: _Room) -> str | None:
    """An audit always waits: turning some away, or answering them from memory, would bias the sample."""
    if entry.audit:
        return "pending"
    if not entry.deferred:
        return None
    if entry.remembered:
        return "remembered"
    return "pending" if room.admits(entry) else "skipped"


def _decision_row(entry: Entry, state: str | None, now: float) -> dict[str, Any]:
    decision, stamp = entry.decision, entry.document.numbers.stamp
    return {
        "id": decision.id,
        "created_at": now,
        "caller": entry.caller,
        "model": decision.model,
        "audit": entry.audit,
        "erased": False,
        "expires": state != "pending",
        "policy": decision.policy,
        "abstain": decision.abstain,
        "promised": decision.guarantee is not None and not decision.abstain,
        "segment": entry.segment,
        "setup": setup_of(stamp) if entry.audit else None,
        "gathering_until": entry.gathering_until,
        **entry.document.columns(),
    }


def _review_row(entry: Entry, state: str, now: float) -> dict[str, Any]:
    return {
        "model": entry.decision.model,
        "created_at": now,
        "state": state,
        "outage": entry.outage,
        "leased_until": 0,
        "audit": entry.audit,
        "has_text": entry.document.text is not None,
        "item": entry.review_item,
        "closed_as": "overflow" if state == "skipped" else None,
        "closed_with": entry.remembered.seq if entry.remembered and state == "remembered" else None,
    }
