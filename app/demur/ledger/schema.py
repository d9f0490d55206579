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
    # What searches and the guarantee go by. Rows from release 0.1 have the first three only if they are audits.
    sa.Column("policy", sa.Text),
    sa.Column("abstain", sa.Boolean),
    sa.Column("promised", sa.Boolean),  # it was accepted, with a guarantee
    sa.Column("segment", sa.Text),  # a fingerprint, as the value is the caller's text
    sa.Column("setup", sa.Text),  # a fingerprint of the models and prompts behind an audit
    sa.Column("gathering_until", sa.Double),  # an audit's further signals are awaited until then
    sa.Index("decisions_by_model", "model", "seq"),
    sa.Index("decisions_by_policy", "policy", "audit", "seq"),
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
    sa.Column("audit", sa.Boolean),
    sa.Column("has_text", sa.Boolean),
    # Repeats of one caller's question and answer are one item: a reviewer sees it once.
    sa.Column("item", sa.Text),
    sa.Column("closed_as", sa.Text),
    sa.Column("closed_with", Serial),  # the repeat that the reviewer saw
    sa.Index("reviews_in_order", "state", "has_text", "outage", "audit", "decision"),
    sa.Index("reviews_by_model", "state", "model", "has_text", "outage", "audit", "decision"),
    sa.Index("reviews_of_item", "item", "state", "leased_until"),
)

# None is ever replaced. A decision's label is its latest verdict, unless that has been retracted.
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
    sa.Column("labelled_by", sa.Text),
    sa.Column("comment", sa.Text),
    sa.Column("wrong_parts", sa.JSON(none_as_null=True)),
    sa.Column("repeat_of", sa.Text),
    sa.Column("remembered", sa.Boolean),
    sa.Column("retracted", sa.Boolean),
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

# A `document` never changes. Of a model's segment, at most one policy `decides`: the live one, or the withdrawn one
# that nothing has replaced yet. The segment "" is all of the model's traffic.
policies = sa.Table(
    "policies",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("segment", sa.Text, nullable=False),
    sa.Column("series", sa.Text, nullable=False),  # the policies of a series share one δ and one alarm
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("decides", sa.Boolean, nullable=False),
    sa.Column("alarmed", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("withdrawn_after", Serial),  # no audit up to this decision certifies anything again
    sa.Column("trial", sa.JSON(none_as_null=True)),
    sa.Column("segment_by", sa.Text),  # the key of its segment, if it was earned since release 0.2
    sa.Column("voided", sa.Boolean),  # the verdicts that certified it have changed, and no longer do
    sa.UniqueConstraint("model", "id"),
)

policy_changes = sa.Table(
    "policy_changes",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("policy", Serial, sa.ForeignKey("policies.number"), nullable=False, index=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("made_by", sa.Text, nullable=False),
    sa.Column("note", sa.Text),
)

# Attempts to certify. One without a `result` is being made by the worker that has claimed it.
looks = sa.Table(
    "looks",
    metadata,
    sa.Column("series", sa.Text, primary_key=True),
    sa.Column("audits", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("segment", sa.Text, nullable=False),
    sa.Column("claimed_until", sa.Double, nullable=False),
    sa.Column("policy", sa.Text),
    sa.Column("result", sa.JSON(none_as_null=True)),
    sa.Column("verdicts", sa.JSON(none_as_null=True)),
)

rescored_audits = sa.Table(
    "rescored_audits",
    metadata,
    _of_decision(primary_key=True),
    sa.Column("setup", sa.Text, primary_key=True),
    sa.Column("numbers", sa.JSON, nullable=False),
)

# Single values that all processes share.
notes = sa.Table(
    "notes",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

# Questions whose answers a guardrail is still to send.
open_questions = sa.Table(
    "open_questions",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # a hash of the caller and its id for the call
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False, index=True),
)
