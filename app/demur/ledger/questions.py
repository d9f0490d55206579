"""Questions whose answers, and conversations whose next turns, are still to come, perhaps to another gateway."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from demur.ledger.database import insert_if_new
from demur.ledger.schema import open_questions


def put(connection: sa.Connection, key: str, question: str, expires_at: float) -> None:
    connection.execute(sa.delete(open_questions).where(open_questions.c.key == key))
    row = {"key": key, "question": question, "expires_at": expires_at}
    connection.execute(insert_if_new(connection, open_questions).values(row))


def _take(connection: sa.Connection, key: str) -> str | None:
    taken = sa.delete(open_questions).where(open_questions.c.key == key)
    row = connection.execute(taken.returning(open_questions.c.question)).first()
    return row.question if row else None


def find(connection: sa.Connection, key: str) -> str | None:
    wanted = open_questions.c.key == key, open_questions.c.expires_at > time.time()
    question: str | None = connection.scalar(sa.select(open_questions.c.question).where(*wanted))
    return question


def put_for(connection: sa.Connection, decisions: Sequence[str], key: str, question: str, expires_at: float) -> None:
    put(connection, key, question, expires_at)
    link(connection, decisions, key, expires_at)


def link(connection: sa.Connection, decisions: Sequence[str], key: str, expires_at: float) -> None:
    """A row for each decision says where its question is, so that they are erased together."""
    for decision in decisions:
        put(connection, decision, key, expires_at)


def erase_for(connection: sa.Connection, decision: str) -> None:
    if key := _take(connection, decision):
        _take(connection, key)
