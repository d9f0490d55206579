"""Idempotency keys. One is reserved before any model is asked, and fulfilled in the commit of its decision."""

import secrets
import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from demur.core.decision import Decision
from demur.core.errors import ConflictError, InputError
from demur.ledger.database import insert_if_new
from demur.ledger.documents import Document
from demur.ledger.schema import decisions
from demur.ledger.schema import idempotency_keys as keys

_ABANDONED_AFTER_S = 3600


@dataclass(frozen=True, slots=True)
class Reservation:
    """One request's hold on a key. It lapses at `until`, in case its gateway has died."""

    caller: str
    key: str
    body_hash: str
    until: float
    token: str = field(default_factory=secrets.token_hex)


def reserve(connection: sa.Connection, reservation: Reservation, items: int) -> dict[int, Decision]:
    """Reserve the key for each item of a request, and give the decisions that an earlier try has made."""
    ours = {"body_hash": reservation.body_hash, "token": reservation.token, "reserved_until": reservation.until}
    insert = insert_if_new(connection, keys).values(caller=reservation.caller, key=reservation.key, **ours)
    connection.execute(insert, [{"item": item} for item in range(max(1, items))])
    rows = connection.execute(sa.select(keys).where(*_key(reservation)).order_by(keys.c.item).with_for_update()).all()
    if any(row.body_hash != reservation.body_hash for row in rows):
        raise InputError("Idempotency-Key", "it was used with another body: send a new key with each new request")
    if any(
        row.decision is None and row.token != reservation.token and row.reserved_until > time.time() for row in rows
    ):
        raise ConflictError(
            "A request with this Idempotency-Key is still in flight. Try again shortly.", retry_after_s=1
        )
    connection.execute(sa.update(keys).where(*_key(reservation), keys.c.decision.is_(None)).values(ours))
    made = sa.select(keys.c.item, decisions.c.text, decisions.c.numbers).join(decisions).where(*_key(reservation))
    return {row.item: Document.of_row(row).fullest.decision for row in connection.execute(made)}


def hold(connection: sa.Connection, reservation: Reservation, item: int) -> bool:
    """Lock the item's key, if it is still this request's."""
    mine = sa.select(keys.c.item).where(*_key(reservation), keys.c.item == item, keys.c.token == reservation.token)
    return connection.execute(mine.with_for_update()).first() is not None


def fulfil(connection: sa.Connection, reservation: Reservation, item: int, decision: int) -> None:
    connection.execute(sa.update(keys).where(*_key(reservation), keys.c.item == item).values(decision=decision))


def release(connection: sa.Connection, reservation: Reservation) -> None:
    """Free the items that came to no decision, so that they can be tried again."""
    unfulfilled = keys.c.token == reservation.token, keys.c.decision.is_(None)
    connection.execute(sa.delete(keys).where(*_key(reservation), *unfulfilled))


def forget_abandoned(connection: sa.Connection) -> None:
    lapsed = keys.c.reserved_until < time.time() - _ABANDONED_AFTER_S
    connection.execute(sa.delete(keys).where(keys.c.decision.is_(None), lapsed))


def _key(reservation: Reservation) -> tuple[sa.ColumnElement[bool], ...]:
    return keys.c.caller == reservation.caller, keys.c.key == reservation.key
