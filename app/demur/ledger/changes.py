"""A cheap way to tell that nothing has happened, so that an idle service reads no audits."""

import secrets

import sqlalchemy as sa

from demur.ledger.database import read_note, write_note
from demur.ledger.schema import decisions

_NOTE = "last change"


def note(connection: sa.Connection) -> None:
    """Call it after changing a stored decision or its review. All writers share its row, so it is locked last."""
    write_note(connection, _NOTE, secrets.token_hex(8))


def latest(connection: sa.Connection, *among: sa.ColumnElement[bool]) -> object:
    """It differs from before if any decision has been changed, or one `among` these has been added."""
    return read_note(connection, _NOTE), connection.scalar(sa.select(sa.func.max(decisions.c.seq)).where(*among))
