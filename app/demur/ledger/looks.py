"""Attempts to certify. Each is claimed by one worker, and recorded whether or not it passes."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from demur.core.oversight import Look
from demur.core.stamps import fingerprint
from demur.ledger import policies
from demur.ledger.database import insert_if_new
from demur.ledger.schema import looks
from demur.policies.document import PolicyFile

# After this, a worker that died while fitting is replaced. The same audits give the same result, so no δ is lost.
_CLAIM_S = 300


@dataclass(frozen=True, slots=True)
class Series:
    """The looks that share one δ: those at one segment's audits since its last withdrawal, under one set-up."""

    model: str
    segment: str
    setup: str | None
    after: int
    max_error: float
    delta: float

    @property
    def id(self) -> str:
        return fingerprint([self.model, self.segment, self.setup, self.after, self.max_error, self.delta])


def claim(connection: sa.Connection, series: Series, audits: int) -> bool:
    now = time.time()
    row = {"series": series.id, "audits": audits, "model": series.model, "segment": series.segment}
    connection.execute(insert_if_new(connection, looks).values(**row, claimed_until=0))
    free = *_key(series, audits), looks.c.result.is_(None), looks.c.claimed_until < now
    return connection.execute(sa.update(looks).where(*free).values(claimed_until=now + _CLAIM_S)).rowcount == 1


def finish(connection: sa.Connection, series: Series, look: Look, file: PolicyFile | None, *, promote: bool) -> Look:
    """Record the look, and store the policy that it certified."""
    policies.lock_model(connection, series.model)
    if policies.start_of_series(policies.of_model(connection, series.model), series.segment) != series.after:
        overtaken = {"policy": None, "accepted_share": None, "note": "A withdrawal came first, so it was not used."}
        look, file = look.model_copy(update=overtaken), None
    unfinished = sa.update(looks).where(*_key(series, look.audits), looks.c.result.is_(None))
    recorded = connection.execute(unfinished.values(policy=look.policy, result=look.model_dump(mode="json"))).rowcount
    if recorded and file:
        policy = policies.add(connection, series.model, series.segment, series.id, file, "earned")
        if promote:
            policies.make_decide(connection, policy, policies.BY_WORKER)
    return look


def of_model(connection: sa.Connection, model: str) -> dict[str, list[Look]]:
    """Those that are finished, by series and in order."""
    finished = sa.select(looks).where(looks.c.model == model, looks.c.result.is_not(None)).order_by(looks.c.audits)
    by_series: dict[str, list[Look]] = {}
    for row in connection.execute(finished):
        by_series.setdefault(row.series, []).append(Look.model_validate(row.result))
    return by_series


def _key(series: Series, audits: int) -> list[sa.ColumnElement[bool]]:
    return [looks.c.series == series.id, looks.c.audits == audits]
