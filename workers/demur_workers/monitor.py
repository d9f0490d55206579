"""Metrics from the ledger: audited error against the guarantee, validity tiers, and what is waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

import numpy as np
import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily, Metric

from demur.config import NO_MODEL, Config
from demur.core.oversight import PolicyState, PromiseState
from demur.fitting.screen import Tier, screen_records
from demur.guarantee import reporting
from demur.guarantee.alarm import error_lower_bound
from demur.guarantee.history import History, last_change
from demur.ledger import audits, changes, deliveries, reviews

DEFAULT_DELTA = 0.05

_MEANINGS = {
    "review_queue_depth": "Items that wait for a reviewer.",
    "review_oldest_age_seconds": "Age of the oldest item that waits.",
    "deliveries": "Events not yet delivered.",
    "audits_counted": "Audited, accepted answers behind the audited error.",
    "audits_unanswered": "Audits that wait for a reviewer. Later ones certify nothing until the first is answered.",
    "audited_error": "Share of audited, accepted answers that were wrong.",
    "audited_error_lower_bound": "An error rate that has been exceeded, by a bound that is valid at all times.",
    "guaranteed_error": "The error rate that the model's policy promises.",
    "recent_error": "The same share since the errors began to rise, after an alarm. Otherwise among the latest audits.",
    "uncovered_error": "Share that were wrong of the latest audited answers that were accepted with no promise.",
    "errors_rose_at_seconds": "When the errors began to rise that have raised an alarm.",
    "deferring_everything": "1 while an alarm has every answer deferred.",
    "rescoring_calls_to_approve": "Paid calls that wait for an operator, before earlier audits are scored again.",
    "guarantee_alarm": "1 from when audits show a guarantee to be broken, until another is live.",
    "guarantee_state": "How many of a model's promises are in each state. It has one, or one for each segment.",
    "audits_answered": "Answered audits that count towards the next look, in the segment that has most.",
    "audits_at_next_look": "How many of them the next attempt to certify waits for.",
    "policies": "Policies in the ledger.",
    "signal_tier": "1 for the validity tier that a signal is in.",
}

Measurement = tuple[str, dict[str, str], float]


def _promises(history: History) -> Iterator[Measurement]:
    """A segment's name comes from callers, so it is never a label."""
    labels = {"model": history.model}
    promises = [reporting.promise(history, segment) for segment in history.segments]
    states = Counter(each.state for each in promises)
    for state in get_args(PromiseState):
        yield "guarantee_state", labels | {"state": state}, states[state]
    for state in get_args(PolicyState):
        yield "policies", labels | {"state": state}, sum(history.state_of(each) == state for each in history.policies)
    if promises and promises[0].next_look_at:
        yield "audits_answered", labels, promises[0].audits_answered
        yield "audits_at_next_look", labels, promises[0].next_look_at
    if states.keys() - {"none"}:
        yield "guarantee_alarm", labels, states["alarm"] > 0
        yield "deferring_everything", labels, any(each.defers_everything for each in promises)
    if recent := [each.recent.share for each in promises if each.recent]:
        yield "recent_error", labels, max(recent)
    if uncovered := [each.uncovered.share for each in promises if each.uncovered]:
        yield "uncovered_error", labels, max(uncovered)
    if rose_at := [each.recent.since.timestamp() for each in promises if each.state == "alarm" and each.recent]:
        yield "errors_rose_at_seconds", labels, min(rose_at)
    if history.rescoring and history.rescoring.waits:
        yield "rescoring_calls_to_approve", labels, history.rescoring.paid_calls


def _errors(history: History) -> Iterator[Measurement]:
    """Of the answers accepted under a promise, or of all that were accepted where there is none."""
    labels = {"model": history.model}
    deciding = [each for each in map(history.deciding, history.segments) if each and each.file.guarantee]
    watched = [history.watched(each) for each in deciding]
    if not deciding:
        watched = [[each for each in history.audits if not each.abstain]]
    promises = [each.file.guarantee for each in deciding if each.file.guarantee]
    delta = max((1 - each.probability for each in promises), default=DEFAULT_DELTA)
    verdicts = [audit.wrong for each in watched for audit in each if audit.wrong is not None]
    yield "audits_counted", labels, len(verdicts)
    yield "audits_unanswered", labels, sum(each.wrong is None for each in history.audits)
    if verdicts:
        errors = [np.array([bool(audit.wrong) for audit in each]) for each in watched if each]
        yield "audited_error", labels, float(np.mean(verdicts))
        yield "audited_error_lower_bound", labels, max(error_lower_bound(each, delta) for each in errors)
    if promises:
        yield "guaranteed_error", labels, max(each.max_error for each in promises)


def _tiers(connection: sa.Connection, history: History) -> Iterator[Measurement]:
    distinct = {record.id: record for record in audits.records(connection, history.latest_judged())}
    for signal, screening in screen_records(list(distinct.values())).items():
        for tier in get_args(Tier):
            yield "signal_tier", {"model": history.model, "signal": signal, "tier": tier}, tier == screening.tier


class Monitor:
    """A Prometheus collector. It serves the last look, so that a scrape never waits for the ledger."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._measurements: list[Measurement] = []
        # Each with the change to the ledger that it was read after.
        self._backlog: tuple[object, list[reviews.Backlog]] = None, []
        self._of_model: dict[str, tuple[object, list[Measurement]]] = {}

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
        if (latest := changes.latest(connection)) != self._backlog[0]:
            self._backlog = latest, reviews.backlog(connection)
        for part in self._backlog[1]:
            parts_of[self._config.label_of(part.model)].append(part)
        for model, parts in parts_of.items():
            waiting = reviews.summary(parts)
            depths = {
                "judgement": waiting.depth - waiting.outages,
                "outage": waiting.outages,
                "without_text": waiting.without_text,
            }
            for kind, depth in depths.items():
                yield "review_queue_depth", {"model": model, "kind": kind}, depth
            yield "review_oldest_age_seconds", {"model": model}, waiting.oldest_age_s or 0
        none_yet = {(name, dead): 0 for name in self._config.destinations for dead in (False, True)}
        for (name, dead), count in (none_yet | deliveries.counts(connection)).items():
            yield "deliveries", {"destination": name, "state": "dead" if dead else "pending"}, count

    def _audited(self, connection: sa.Connection) -> Iterator[Measurement]:
        for model in (*self._config.models, NO_MODEL):
            read_after, measurements = self._of_model.get(model, (None, []))
            if (latest := last_change(connection, model)) != read_after:
                history = History.read(connection, model, self._config.guarantee_of(model))
                measurements = [*_promises(history), *_errors(history), *_tiers(connection, history)]
                self._of_model[model] = None if history.awaits_signals else latest, measurements
            yield from measurements
