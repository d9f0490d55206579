"""Attempts to certify. Each is claimed by one worker, and recorded whether or not it passes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import BaseModel

from demur.config import Config
from demur.core.oversight import Look
from demur.core.stamps import fingerprint
from demur.ledger import policies
from demur.ledger.audits import Audit
from demur.ledger.database import insert_if_new
from demur.ledger.policies import StoredPolicy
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
    segment_by: str | None = None

    @property
    def id(self) -> str:
        return fingerprint([self.model, self.segment, self.setup, self.after, self.max_error, self.delta])


class Verdicts(BaseModel):
    """What a look went by: its audits, by their decisions' numbers, and the set-up whose signals it read."""

    setup: str | None
    right: list[int]
    wrong: list[int]

    @classmethod
    def of(cls, audits: Sequence[Audit]) -> "Verdicts":
        right, wrong = ([each.seq for each in audits if each.wrong is side] for side in (False, True))
        return cls(setup=audits[0].setup, right=right, wrong=wrong)


def claim(connection: sa.Connection, series: Series, audits: int) -> bool:
    now = time.time()
    row = {"series": series.id, "audits": audits, "model": series.model, "segment": series.segment}
    connection.execute(insert_if_new(connection, looks).values(**row, claimed_until=0))
    free = *_key(series, audits), looks.c.result.is_(None), looks.c.claimed_until < now
    return connection.execute(sa.update(looks).where(*free).values(claimed_until=now + _CLAIM_S)).rowcount == 1


def finish(
    connection: sa.Connection, series: Series, look: Look, file: PolicyFile | None, verdicts: Verdicts, *, promote: bool
) -> Look:
    """Record the look, and store the policy that it certified."""
    policies.lock_model(connection, series.model)
    stored = policies.of_model(connection, series.model)
    if policies.start_of_series(stored, series.segment, series.segment_by) != series.after:
        overtaken = {"policy": None, "accepted_share": None, "note": "A withdrawal came first, so it was not used."}
        look, file = look.model_copy(update=overtaken), None
    unfinished = sa.update(looks).where(*_key(series, look.audits), looks.c.result.is_(None))
    result = {"policy": look.policy, "result": look.model_dump(mode="json"), "verdicts": verdicts.model_dump()}
    if connection.execute(unfinished.values(result)).rowcount and file:
        policy = policies.add(connection, series.model, series.segment, series.id, file, "earned", series.segment_by)
        if promote:
            policies.make_decide(connection, policy, policies.BY_WORKER)
    return look


def verdicts_behind(connection: sa.Connection, policy: StoredPolicy) -> Verdicts | None:
    stored = connection.scalar(sa.select(looks.c.verdicts).where(*_behind(policy)))
    return Verdicts.model_validate(stored) if stored else None


def confirm(connection: sa.Connection, policy: StoredPolicy, verdicts: Verdicts) -> None:
    """The policy stands on these verdicts too."""
    connection.execute(sa.update(looks).where(*_behind(policy)).values(verdicts=verdicts.model_dump()))


def redo(
    connection: sa.Connection,
    policy: StoredPolicy,
    look: Look,
    file: PolicyFile | None,
    verdicts: Verdicts,
    note: str,
    config: Config,
) -> bool:
    """Put `look` in the place of the one that earned the policy. False if another worker has done so."""
    policies.lock_model(connection, policy.model)
    policy = policies.by_number(connection, policy.number)
    if not policy.promises:
        return False
    result = {"policy": look.policy, "result": look.model_dump(mode="json"), "verdicts": verdicts.model_dump()}
    connection.execute(sa.update(looks).where(*_behind(policy)).values(result))
    if file and policy.state != "retired":
        new = policies.add(connection, policy.model, policy.segment, policy.series, file, "earned", policy.segment_by)
        if policy.decides:
            policies.make_decide(connection, new, policies.BY_WORKER)
    policies.void(connection, policy, note, config)
    return True


def of_model(connection: sa.Connection, model: str) -> dict[str, dict[str, list[Look]]]:
    """Those that are finished: by segment, then by series, and in order."""
    finished = sa.select(*looks.c["segment", "series", "result"])
    finished = finished.where(looks.c.model == model, looks.c.result.is_not(None)).order_by(looks.c.audits)
    found: dict[str, dict[str, list[Look]]] = {}
    for row in connection.execute(finished):
        found.setdefault(row.segment, {}).setdefault(row.series, []).append(Look.model_validate(row.result))
    return found


def count(connection: sa.Connection, model: str) -> int:
    finished = sa.select(sa.func.count()).where(looks.c.model == model, looks.c.result.is_not(None))
    return connection.execute(finished).scalar_one()


def _behind(policy: StoredPolicy) -> list[sa.ColumnElement[bool]]:
    return [looks.c.series == policy.series, looks.c.policy == policy.id]


def _key(series: Series, audits: int) -> list[sa.ColumnElement[bool]]:
    return [looks.c.series == series.id, looks.c.audits == audits]
