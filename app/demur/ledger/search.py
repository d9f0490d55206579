"""Searching decisions."""

from collections.abc import Iterator

import sqlalchemy as sa

from demur.core.callers import Caller
from demur.core.responses import DecisionPage
from demur.core.review_requests import DecisionQuery
from demur.ledger.decisions import WITH_REVIEW, labels_of, latest_verdict, of_model, present, visible_to
from demur.ledger.schema import decisions, reviews


def page(connection: sa.Connection, query: DecisionQuery, caller: Caller) -> DecisionPage:
    matching = WITH_REVIEW.where(visible_to(caller), *_filters(connection, query)).order_by(decisions.c.seq.desc())
    rows = connection.execute(matching.limit(query.limit + 1)).all()
    shown = rows[: query.limit]
    return DecisionPage(
        items=[present(row, labels_of(connection, row.seq)) for row in shown],
        next_cursor=str(shown[-1].seq) if len(rows) > len(shown) else None,
    )


def _filters(connection: sa.Connection, query: DecisionQuery) -> Iterator[sa.ColumnElement[bool]]:
    yield of_model(decisions, query.model)
    if query.cursor:
        yield decisions.c.seq < int(query.cursor)
    if query.since:
        yield decisions.c.created_at >= query.since.timestamp()
    if query.until:
        yield decisions.c.created_at < query.until.timestamp()
    if query.outcome:
        in_older_rows = decisions.c.numbers["decision", "abstain"].as_boolean()
        yield sa.func.coalesce(decisions.c.abstain, in_older_rows) == (query.outcome == "abstained")
    if query.label:
        yield latest_verdict().is_(None) if query.label == "none" else latest_verdict() == (query.label == "right")
    if query.audit is not None:
        yield decisions.c.audit == query.audit
    if query.review:
        yield reviews.c.state == query.review
    if query.policy:
        yield decisions.c.policy == query.policy
    for tag in query.metadata:
        key, _, value = tag.partition(":")
        yield _has_tag(connection, key, value)


def _has_tag(connection: sa.Connection, key: str, value: str) -> sa.ColumnElement[bool]:
    """A number or a boolean matches as JSON writes it."""
    if connection.dialect.name == "postgresql":
        # Its JSON operators refuse a whole document for one NUL, which a model's reply can hold.
        readable = sa.cast(sa.func.replace(sa.cast(decisions.c.text, sa.Text), r"\u0000", r"\ufffd"), sa.JSON)
        return sa.func.json_extract_path_text(readable, "decision", "metadata", key) == value
    # Going through the tags keeps the key out of SQLite's path syntax, in which it could not be quoted.
    tags = sa.func.json_each(decisions.c.text, "$.decision.metadata").table_valued("key", "value", "type")
    written = sa.case((tags.c.type.in_(["true", "false"]), tags.c.type), else_=sa.cast(tags.c.value, sa.Text))
    return sa.exists().where(tags.c.key == key, written == value)
