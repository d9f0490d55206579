"""Idempotency keys. One is reserved before any model is asked, and fulfilled in the commit of its decision."""

import secrets
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from demur.core.decision import Decision
from demur.core.errors import ConflictError, InputError
from demur.ledger.database import insert_if_new, lock
from demur.ledger.documents import Document
from demur.ledger.schema import decisions
from demur.ledger.schema import idempotency_keys as keys

_ABANDONED_AFTER_S = 3600


@dataclass(frozen=True, slots=True)
class Reservation:
    """One request's hold on a key, for each of its `items`. It lapses at `until`, in case its gateway has died."""

    caller: str
    key: str
    body_hash: str
    items: int
    until: float
    token: str = field(default_factory=secrets.token_hex)


Reserved = dict[int, Decision] | ConflictError | InputError


def reserve(connection: sa.Connection, wanted: Sequence[Reservation], ended: Collection[str]) -> list[Reserved]:
    """For each request, the decisions that an earlier try has made, or why it can't have its key.

    `ended` has the tokens of requests that are known to be over, though they could not yet release their keys.
    """
    lock_keys(connection, wanted)
    return [_reserve(connection, each, ended) for each in wanted]


def _reserve(connection: sa.Connection, reservation: Reservation, ended: Collection[str]) -> Reserved:
    rows = connection.execute(sa.select(keys).where(*_key(reservation))).all()
    if any(row.body_hash != reservation.body_hash for row in rows):
        return InputError("Idempotency-Key", "it was used with another body: send a new key with each new request")
    if any(row.decision is None and row.token not in ended and row.reserved_until > time.time() for row in rows):
        return ConflictError(
            "A request with this Idempotency-Key is still in flight. Try again shortly.", retry_after_s=1
        )
    ours = {"body_hash": reservation.body_hash, "token": reservation.token, "reserved_until": reservation.until}
    insert = insert_if_new(connection, keys).values(caller=reservation.caller, key=reservation.key, **ours)
    connection.execute(insert, [{"item": item} for item in range(reservation.items)])
    if not rows:
        return {}
    connection.execute(sa.update(keys).where(*_key(reservation), keys.c.decision.is_(None)).values(ours))
    made = sa.select(keys.c.item, decisions.c.text, decisions.c.numbers).join(decisions).where(*_key(reservation))
    return {row.item: Document.of_row(row).fullest.decision for row in connection.execute(made)}


def lock_keys(connection: sa.Connection, reservations: Iterable[Reservation]) -> None:
    """A key is locked whole. Locking its items one by one would let two tries of a batch wait for each other."""
    lock(connection, (f"key {each.caller} {each.key}" for each in reservations))


def is_held(connection: sa.Connection, reservation: Reservation, item: int) -> bool:
    """Whether the item's key is still this request's. Lock it first."""
    mine = sa.select(keys.c.item).where(*_key(reservation), keys.c.item == item, keys.c.token == reservation.token)
    return connection.execute(mine).first() is not None


def fulfil(connection: sa.Connection, reservation: Reservation, item: int, decision: int) -> None:
    connection.execute(sa.update(keys).where(*_key(reservation), keys.c.item == item).values(decision=decision))


def release(connection: sa.Connection, reservations: Sequence[Reservation]) -> None:
    """Free the items that came to no decision, so that they can be tried again."""
    lock_keys(connection, reservations)
    for each in reservations:
        connection.execute(sa.delete(keys).where(*_key(each), keys.c.token == each.token, keys.c.decision.is_(None)))


def forget_abandoned(connection: sa.Connection) -> None:
    lapsed = keys.c.reserved_until < time.time() - _ABANDONED_AFTER_S
    connection.execute(sa.delete(keys).where(keys.c.decision.is_(None), lapsed))


def _key(reservation: Reservation) -> tuple[sa.ColumnElement[bool], ...]:
    return keys.c.caller == reservation.caller, keys.c.key == reservation.key
