"""Questions whose answers, and conversations whose next turns, are still to come, perhaps to another gateway."""

import time
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from demur.ledger.database import insert_if_new
from demur.ledger.schema import open_questions

_KEYS_AT_ONCE = 64


def put(connection: sa.Connection, key: str, question: str, expires_at: float) -> None:
    _put_each(connection, {key: question}, expires_at)


def _put_each(connection: sa.Connection, questions: Mapping[str, str], expires_at: float) -> None:
    """In the order of their keys, so that two writers can't each wait for the other."""
    if rows := [{"key": key, "question": questions[key], "expires_at": expires_at} for key in sorted(questions)]:
        replaced = sa.delete(open_questions).where(open_questions.c.key == sa.bindparam("old"))
        connection.execute(replaced, [{"old": each["key"]} for each in rows])
        connection.execute(insert_if_new(connection, open_questions), rows)


def _take(connection: sa.Connection, key: str) -> str | None:
    taken = sa.delete(open_questions).where(open_questions.c.key == key)
    row = connection.execute(taken.returning(open_questions.c.question)).first()
    return row.question if row else None


def find(connection: sa.Connection, key: str) -> str | None:
    wanted = open_questions.c.key == key, open_questions.c.expires_at > time.time()
    question: str | None = connection.scalar(sa.select(open_questions.c.question).where(*wanted))
    return question


def find_each(connection: sa.Connection, keys: Sequence[str], max_chars: int) -> dict[str, str]:
    """Those that are there. It stops looking once it has over `max_chars`."""
    found: dict[str, str] = {}
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        wanted = (
            open_questions.c.key.in_(keys[start : start + _KEYS_AT_ONCE]),
            open_questions.c.expires_at > time.time(),
        )
        for row in connection.execute(sa.select(*open_questions.c["key", "question"]).where(*wanted)):
            found[row.key] = row.question
            max_chars -= len(row.question)
        if max_chars < 0:
            break
    return found


def put_for(
    connection: sa.Connection, decisions: Sequence[str], questions: Mapping[str, str], expires_at: float
) -> None:
    _put_each(connection, questions, expires_at)
    link(connection, decisions, list(questions), expires_at)


def link(connection: sa.Connection, decisions: Sequence[str], keys: Sequence[str], expires_at: float) -> None:
    """A row for each decision says where its questions are, so that they are erased together."""
    _put_each(connection, dict.fromkeys(decisions, " ".join(keys)), expires_at)


def erase_for(connection: sa.Connection, decision: str) -> None:
    for key in (_take(connection, decision) or "").split():
        _take(connection, key)
