"""Policies and looks, and what the queue needs to merge repeats.

Documents are upgraded as they are read, so that a large ledger opens quickly. Only audits and reviews are filled in.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _add_columns(table: str, **types: Any) -> None:
    for name, kind in types.items():
        op.add_column(table, sa.Column(name, kind))


def upgrade() -> None:
    _add_columns("decisions", policy=sa.Text, abstain=sa.Boolean, promised=sa.Boolean, segment=sa.Text, setup=sa.Text)
    _add_columns("reviews", audit=sa.Boolean, has_text=sa.Boolean, item=sa.Text, closed_as=sa.Text, closed_with=_SERIAL)
    _add_columns("verdicts", labelled_by=sa.Text, comment=sa.Text, wrong_parts=sa.JSON, repeat_of=sa.Text)
    _add_columns("verdicts", remembered=sa.Boolean, retracted=sa.Boolean)
    _fill_in()
    op.create_index("decisions_by_model", "decisions", ["model", "seq"])
    op.create_index("decisions_by_policy", "decisions", ["policy", "audit", "seq"])
    op.drop_index("reviews_in_order", "reviews")
    op.drop_index("reviews_by_model", "reviews")
    op.create_index("reviews_in_order", "reviews", ["state", "has_text", "outage", "audit", "decision"])
    op.create_index("reviews_by_model", "reviews", ["state", "model", "has_text", "outage", "audit", "decision"])
    op.create_index("reviews_of_item", "reviews", ["item", "state", "leased_until"])
    op.create_table(
        "policies",
        sa.Column("number", _SERIAL, primary_key=True),
        *_required(id=sa.Text, model=sa.Text, segment=sa.Text, series=sa.Text, source=sa.Text, state=sa.Text),
        *_required(decides=sa.Boolean, alarmed=sa.Boolean, created_at=sa.Double, document=sa.Text),
        sa.Column("withdrawn_after", _SERIAL),
        sa.Column("trial", sa.JSON),
        sa.UniqueConstraint("model", "id"),
    )
    op.create_table(
        "policy_changes",
        sa.Column("number", _SERIAL, primary_key=True),
        sa.Column("policy", _SERIAL, sa.ForeignKey("policies.number"), nullable=False, index=True),
        *_required(created_at=sa.Double, state=sa.Text, made_by=sa.Text),
        sa.Column("note", sa.Text),
    )
    op.create_table(
        "looks",
        *_required(series=sa.Text, audits=sa.Integer, model=sa.Text, segment=sa.Text, claimed_until=sa.Double),
        sa.Column("policy", sa.Text),
        sa.Column("result", sa.JSON),
        sa.PrimaryKeyConstraint("series", "audits"),
    )
    op.create_table(
        "open_questions",
        sa.Column("key", sa.Text, primary_key=True),
        *_required(question=sa.Text),
        sa.Column("expires_at", sa.Double, nullable=False, index=True),
    )
    op.create_table("notes", sa.Column("name", sa.Text, primary_key=True), *_required(value=sa.Text))


def _fill_in() -> None:
    decisions = sa.table(
        "decisions",
        *map(sa.column, ("seq", "has_text", "policy", "abstain", "promised")),
        sa.column("audit", sa.Boolean),
        sa.column("numbers", sa.JSON),
    )
    policy = decisions.c.numbers["decision", "guarantee", "policy"].as_string()
    abstain = decisions.c.numbers["decision", "abstain"].as_boolean()
    op.execute(
        decisions.update()
        .where(decisions.c.audit)
        .values(policy=policy, abstain=abstain, promised=policy.is_not(None) & ~abstain)
    )

    reviews = sa.table("reviews", *map(sa.column, ("decision", "audit", "has_text", "item")))
    its_own = decisions.c.seq == reviews.c.decision
    op.execute(
        reviews.update().values(
            audit=sa.select(decisions.c.audit).where(its_own).scalar_subquery(),
            has_text=sa.select(decisions.c.has_text).where(its_own).scalar_subquery(),
            item=sa.cast(reviews.c.decision, sa.Text),
        )
    )
