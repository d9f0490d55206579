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


def take(connection: sa.Connection, key: str) -> str | None:
    """It is deleted, so that erasing the decision that follows leaves no copy behind."""
    taken = sa.delete(open_questions).where(open_questions.c.key == key)
    row = connection.execute(taken.returning(open_questions.c.question, open_questions.c.expires_at)).first()
    return row.question if row and row.expires_at > time.time() else None


def find(connection: sa.Connection, key: str) -> str | None:
    wanted = open_questions.c.key == key, open_questions.c.expires_at > time.time()
    question: str | None = connection.scalar(sa.select(open_questions.c.question).where(*wanted))
    return question


def put_for(connection: sa.Connection, decisions: Sequence[str], key: str, question: str, expires_at: float) -> None:
    """With a row for each decision that says where it is."""
    put(connection, key, question, expires_at)
    for decision in decisions:
        put(connection, decision, key, expires_at)


def erase_for(connection: sa.Connection, decision: str) -> None:
    if key := take(connection, decision):
        take(connection, key)
