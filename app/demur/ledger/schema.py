"""The tables. Times are seconds since 1970. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite numbers rows by itself only in a column declared INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _of_decision(**options: Any) -> sa.Column[int]:
    return sa.Column("decision", Serial, sa.ForeignKey("decisions.seq", ondelete="CASCADE"), **options)


decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("model", sa.Text),
    sa.Column("audit", sa.Boolean, nullable=False),
    sa.Column("erased", sa.Boolean, nullable=False),
    sa.Column("expires", sa.Boolean, nullable=False),
    sa.Column("has_text", sa.Boolean, nullable=False),
    # The two halves of a `documents.Document`. Dropping the text is setting one column to null.
    sa.Column("numbers", sa.JSON, nullable=False),
    sa.Column("text", sa.JSON(none_as_null=True)),
    sa.Index("decisions_to_expire", "expires", "created_at"),
    sa.Index("decisions_with_text", "has_text", "created_at"),
    sa.Index("decisions_audited", "audit", "model", "seq"),
    sqlite_autoincrement=True,
)

reviews = sa.Table(
    "reviews",
    metadata,
    _of_decision(primary_key=True),
    sa.Column("model", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("outage", sa.Boolean, nullable=False),
    sa.Column("lease", sa.Text),
    sa.Column("leased_by", sa.Text),
    sa.Column("leased_until", sa.Double, nullable=False),
    sa.Index("reviews_in_order", "state", "outage", "decision"),
    sa.Index("reviews_by_model", "state", "model", "outage", "decision"),
)

# Only ever added to. A decision's label is its latest verdict.
verdicts = sa.Table(
    "verdicts",
    metadata,
    _of_decision(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("given_by", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("correct", sa.Boolean, nullable=False),
    sa.Column("gold", sa.Text),
    sa.Column("correction", sa.Text),
)

# A row goes once it is delivered. It holds no payload: that is read from the decision when it is sent.
deliveries = sa.Table(
    "deliveries",
    metadata,
    _of_decision(primary_key=True),
    sa.Column("event", sa.Text, primary_key=True),
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("dead", sa.Boolean, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("last_error", sa.Text),
    sa.Index("deliveries_due", "dead", "destination", "due_at"),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("caller", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("item", sa.Integer, primary_key=True),
    sa.Column("body_hash", sa.Text, nullable=False),
    sa.Column("token", sa.Text, nullable=False),
    sa.Column("reserved_until", sa.Double, nullable=False),
    _of_decision(index=True),
)
