"""Metrics from the ledger: audited error against the guarantee, validity tiers, and what is waiting."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily, Metric

from demur.config import NO_MODEL, Config
from demur.core.decision import Guarantee
from demur.ledger import deliveries, export, reviews
from demur.offline.files.records import parse_record
from demur.offline.screen import Tier, screen_records
from demur.policies.alarm import error_lower_bound
from demur.scoring.policies import read_files

SCREENED_AUDITS = 2000
DEFAULT_DELTA = 0.05

_MEANINGS = {
    "review_queue_depth": "Items that wait for a reviewer.",
    "review_oldest_age_seconds": "Age of the oldest item that waits.",
    "deliveries": "Events not yet delivered.",
    "audits_counted": "Audited, accepted answers behind the audited error.",
    "audits_unanswered": "Audits that wait for a reviewer. Later ones don't count until the first is answered.",
    "audited_error": "Share of audited, accepted answers that were wrong.",
    "audited_error_lower_bound": "An error rate that has been exceeded, by a bound that is valid at all times.",
    "guaranteed_error": "The error rate that the model's policy promises.",
    "guarantee_alarm": "1 when the audits show the guarantee to be broken.",
    "signal_tier": "1 for the validity tier that a signal is in.",
}

Measurement = tuple[str, dict[str, str], float]


class Audits:
    """One model's audits, taken in the order drawn, up to the first that is unanswered."""

    def __init__(self, guarantee: Guarantee | None) -> None:
        self._guarantee = guarantee
        self._wrong_by_question: dict[str, bool] = {}
        self._latest: deque[dict[str, Any]] = deque(maxlen=SCREENED_AUDITS)
        self._unanswered = 0

    def add(self, audit: dict[str, Any]) -> None:
        self._unanswered += audit.get("audit") == "pending"
        if self._unanswered:
            return
        if "audit" not in audit:
            self._latest.append(audit)
        decision = audit["decision"]
        if not decision["abstain"] and decision["policy"] == (self._guarantee and self._guarantee.policy):
            # A skipped or erased audit counts as wrong.
            self._wrong_by_question.setdefault(audit["id"], "audit" in audit or not audit["correct"])

    def measurements(self, model: str) -> Iterator[Measurement]:
        labels, promise = {"model": model}, self._guarantee
        wrong = np.array(list(self._wrong_by_question.values()), bool)
        bound = error_lower_bound(wrong, 1 - promise.probability if promise else DEFAULT_DELTA)
        yield "audits_counted", labels, len(wrong)
        yield "audits_unanswered", labels, self._unanswered
        if len(wrong):
            yield "audited_error", labels, float(wrong.mean())
            yield "audited_error_lower_bound", labels, bound
        if promise:
            yield "guaranteed_error", labels, promise.max_error
            yield "guarantee_alarm", labels, bound > promise.max_error
        distinct = {audit["id"]: parse_record(audit) for audit in self._latest}
        for signal, screening in screen_records(list(distinct.values())).items():
            for tier in get_args(Tier):
                yield "signal_tier", labels | {"signal": signal, "tier": tier}, tier == screening.tier


class Monitor:
    """A Prometheus collector. It serves the last look, so that a scrape never waits for the ledger."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._guarantees = {name: file.build().guarantee for name, file in read_files(config).items()}
        self._measurements: list[Measurement] = []

    def look(self, connection: sa.Connection) -> None:
        self._measurements = [*self._waiting(connection), *self._audited(connection)]

    def collect(self) -> Iterator[Metric]:
        families = {name: GaugeMetricFamily(f"demur_{name}", meaning) for name, meaning in _MEANINGS.items()}
        for name, labels, value in self._measurements:
            families[name].add_sample(f"demur_{name}", labels, float(value))
        return iter(families.values())

    def _waiting(self, connection: sa.Connection) -> Iterator[Measurement]:
        parts_of = defaultdict[str, list[reviews.Backlog]](
            list, {name: [] for name in (*self._config.models, NO_MODEL)}
        )
        for part in reviews.backlog(connection):
            parts_of[self._config.label_of(part.model)].append(part)
        for model, parts in parts_of.items():
            for kind, outage in (("judgement", False), ("outage", True)):
                depth = sum(each.depth for each in parts if each.outage == outage)
                yield "review_queue_depth", {"model": model, "kind": kind}, depth
            yield "review_oldest_age_seconds", {"model": model}, max((each.oldest_age_s for each in parts), default=0)
        none_yet = {(name, dead): 0 for name in self._config.destinations for dead in (False, True)}
        for (name, dead), count in (none_yet | deliveries.counts(connection)).items():
            yield "deliveries", {"destination": name, "state": "dead" if dead else "pending"}, count

    def _audited(self, connection: sa.Connection) -> Iterator[Measurement]:
        for model in (*self._config.models, NO_MODEL):
            audits = Audits(self._guarantees.get(model))
            for audit in export.records(connection, model, audits_only=True):
                audits.add(audit)
            yield from audits.measurements(model)
