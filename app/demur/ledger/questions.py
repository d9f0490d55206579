"""Questions whose answers are still to come, perhaps to another gateway."""

import time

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
