"""The first tables. A migration spells out its own, so that later changes to the schema can't alter it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional_text(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text) for name in names]


def _decision() -> sa.Column[Any]:
    return sa.Column("decision", _SERIAL, sa.ForeignKey("decisions.seq", ondelete="CASCADE"))


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("seq", _SERIAL, primary_key=True),
        *_required(id=sa.Text, created_at=sa.Double, caller=sa.Text),
        *_required(audit=sa.Boolean, erased=sa.Boolean, expires=sa.Boolean, has_text=sa.Boolean),
        *_optional_text("model"),
        *_required(numbers=sa.JSON),
        sa.Column("text", sa.JSON),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reviews",
        _decision(),
        *_required(created_at=sa.Double, state=sa.Text, outage=sa.Boolean, leased_until=sa.Double),
        *_optional_text("model", "lease", "leased_by"),
        sa.PrimaryKeyConstraint("decision"),
    )
    op.create_table(
        "verdicts",
        _decision(),
        *_required(number=sa.Integer, created_at=sa.Double, given_by=sa.Text, role=sa.Text, correct=sa.Boolean),
        *_optional_text("gold", "correction"),
        sa.PrimaryKeyConstraint("decision", "number"),
    )
    op.create_table(
        "deliveries",
        _decision(),
        *_required(event=sa.Text, destination=sa.Text, dead=sa.Boolean, attempts=sa.Integer, due_at=sa.Double),
        *_optional_text("last_error"),
        sa.PrimaryKeyConstraint("decision", "event", "destination"),
    )
    op.create_table(
        "idempotency_keys",
        _decision(),
        *_required(caller=sa.Text, key=sa.Text, item=sa.Integer),
        *_required(body_hash=sa.Text, token=sa.Text, reserved_until=sa.Double),
        sa.PrimaryKeyConstraint("caller", "key", "item"),
    )
    op.create_index("decisions_to_expire", "decisions", ["expires", "created_at"])
    op.create_index("decisions_with_text", "decisions", ["has_text", "created_at"])
    op.create_index("decisions_audited", "decisions", ["audit", "model", "seq"])
    op.create_index("reviews_in_order", "reviews", ["state", "outage", "decision"])
    op.create_index("reviews_by_model", "reviews", ["state", "model", "outage", "decision"])
    op.create_index("deliveries_due", "deliveries", ["dead", "destination", "due_at"])
    op.create_index("ix_idempotency_keys_decision", "idempotency_keys", ["decision"])
