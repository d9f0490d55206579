"""Signals of audits under later set-ups, and the verdicts that each policy was certified on."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# A look's times were rounded to microseconds.
_ROUNDING_S = 1e-6

_looks = sa.table(
    "looks",
    *map(sa.column, ("series", "audits", "model", "segment", "policy")),
    *(sa.column(name, sa.JSON) for name in ("result", "verdicts")),
)
_decisions = sa.table(
    "decisions",
    *map(sa.column, ("seq", "created_at", "model", "segment", "setup")),
    *(sa.column(name, sa.Boolean) for name in ("audit", "erased")),
)
_verdicts = sa.table("verdicts", sa.column("decision"), sa.column("created_at"), sa.column("correct", sa.Boolean))


def upgrade() -> None:
    op.add_column("decisions", sa.Column("gathering_until", sa.Double))
    op.add_column("policies", sa.Column("segment_by", sa.Text))
    op.add_column("policies", sa.Column("voided", sa.Boolean))
    op.add_column("looks", sa.Column("verdicts", sa.JSON))
    op.create_table(
        "rescored_audits",
        sa.Column("decision", _SERIAL, sa.ForeignKey("decisions.seq", ondelete="CASCADE")),
        sa.Column("setup", sa.Text),
        sa.Column("numbers", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("decision", "setup"),
    )
    connection = op.get_bind()
    for look in connection.execute(sa.select(_looks).where(_looks.c.policy.is_not(None))).all():
        its_own = _looks.c.series == look.series, _looks.c.audits == look.audits
        connection.execute(_looks.update().where(*its_own).values(verdicts=_verdicts_behind(connection, look)))


def _verdicts_behind(connection: sa.Connection, look: sa.Row[Any]) -> dict[str, Any]:
    """An audit that may have been right at the time is taken to have been, so that any change since is noticed."""
    first, last, made = (
        datetime.fromisoformat(look.result[name]).timestamp()
        for name in ("first_audit_at", "last_audit_at", "created_at")
    )
    was_right = sa.exists().where(
        _verdicts.c.decision == _decisions.c.seq, _verdicts.c.correct, _verdicts.c.created_at <= made
    )
    drawn = sa.select(_decisions.c.seq, _decisions.c.setup, (was_right | _decisions.c.erased).label("right")).where(
        _decisions.c.audit,
        _decisions.c.model == look.model,
        _decisions.c.segment == look.segment if look.segment else sa.true(),
        _decisions.c.created_at.between(first - _ROUNDING_S, last + _ROUNDING_S),
    )
    rows = connection.execute(drawn.order_by(_decisions.c.seq)).all()
    setup = rows[0].setup if rows else None
    used = [row for row in rows if row.setup == setup][: look.audits]
    return {
        "setup": setup,
        "right": [row.seq for row in used if row.right],
        "wrong": [row.seq for row in used if not row.right],
    }
