"""Prometheus metrics. Label values come from the configuration, never from a request."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from demur.core.decision import Decision
from demur.core.failures import Cause
from demur.core.findings import FINDING_KINDS

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)
_CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99, 1)
_OUTCOMES = (
    ("accepted", "none"),
    ("abstained", "low_confidence"),
    ("abstained", "answer_disputed"),
    ("abstained", "answer_unmatched"),
    ("abstained", "reply_incomplete"),
    ("abstained", "signal_unavailable"),
    ("unavailable", "signal_unavailable"),
    ("unavailable", "ledger"),
    ("unavailable", "overload"),
)
# The model whose answer is being scored, and the kind of signal that the running code gathers for it.
_spender: ContextVar[tuple[str, str] | None] = ContextVar("spender", default=None)


class Telemetry:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._decisions = self._counter("decisions", "Answers scored.", "model", "outcome", "reason")
        self._confidence = self._histogram("confidence", "Confidence of decisions.", _CONFIDENCES, "model")
        self._duration = self._histogram("score_duration_seconds", "Time to score.", _SECONDS, "model")
        self._upstream_duration = self._histogram(
            "upstream_duration_seconds", "Time of a call to a model, retries included.", _SECONDS, "upstream"
        )
        self._errors = self._counter("upstream_errors", "Signals that failed.", "upstream", "cause")
        self._tokens = self._counter("upstream_tokens", "Tokens used.", "upstream", "direction")
        self._signals = self._counter("signals", "Signals asked for.", "signal", "result")
        self._signal_tokens = self._counter("signal_tokens", "Tokens spent on signals.", "model", "signal", "direction")
        self._findings = self._counter("findings", "What was held against answers.", "model", "kind")
        self._retried = self._counter("retried", "Requests whose reply was asked for again.", "model", "outcome")
        self._retry_tokens = self._counter("retry_tokens", "Tokens spent on writing retries.", "model", "direction")
        self._cache = self._counter("cache_lookups", "Signals looked for in the cache.", "result")
        self._responses = self._counter("http_responses", "HTTP responses.", "route", "status")
        for result in ("hit", "miss", "joined"):
            self._cache.labels(result)

    def expect_upstream(self, upstream: str) -> None:
        self._errors.labels(upstream, Cause.TIMEOUT)
        self.upstream_used(upstream, 0, 0)

    def expect(self, model: str) -> None:
        """Start a model's counters at zero, or Prometheus would not count their first step."""
        for outcome, reason in _OUTCOMES:
            self._decisions.labels(model, outcome, reason)
        for kind in FINDING_KINDS:
            self._findings.labels(model, kind)
        for direction in ("input", "output"):
            self._signal_tokens.labels(model, "linguistic", direction)
            self._retry_tokens.labels(model, direction)
        for outcome in ("mended", "still_doubted"):
            self._retried.labels(model, outcome)

    @contextmanager
    def spending_on(self, model: str, signal: str) -> Iterator[None]:
        outer = _spender.set((model, signal))
        try:
            yield
        finally:
            _spender.reset(outer)

    def decided(self, model: str, decision: Decision, seconds: float) -> None:
        reason, confidence = decision.reason, decision.confidence
        for finding in decision.findings:
            self._findings.labels(model, finding.kind).inc()
        self._decisions.labels(model, "abstained" if reason else "accepted", reason or "none").inc()
        self._confidence.labels(model).observe(confidence)
        self._duration.labels(model).observe(seconds)

    def retried(self, model: str, input_tokens: int, output_tokens: int, *, is_mended: bool) -> None:
        self._retried.labels(model, "mended" if is_mended else "still_doubted").inc()
        self._retry_tokens.labels(model, "input").inc(input_tokens)
        self._retry_tokens.labels(model, "output").inc(output_tokens)

    def could_not_decide(self, model: str, reason: str) -> None:
        self._decisions.labels(model, "unavailable", reason).inc()

    def upstream_took(self, upstream: str, seconds: float) -> None:
        self._upstream_duration.labels(upstream).observe(seconds)

    def upstream_used(self, upstream: str, input_tokens: int, output_tokens: int) -> None:
        self._tokens.labels(upstream, "input").inc(input_tokens)
        self._tokens.labels(upstream, "output").inc(output_tokens)
        if (spender := _spender.get()) and input_tokens:
            self._signal_tokens.labels(*spender, "input").inc(input_tokens)
            self._signal_tokens.labels(*spender, "output").inc(output_tokens)

    def upstream_failed(self, upstream: str, cause: str) -> None:
        self._errors.labels(upstream, cause).inc()

    def signal_came(self, kind: str, result: str) -> None:
        self._signals.labels(kind, result).inc()

    def cache_gave(self, result: str) -> None:
        self._cache.labels(result).inc()

    def responded(self, route: str, status: int) -> None:
        self._responses.labels(route, str(status)).inc()

    def tokens_used(self, direction: str) -> int:
        (counter,) = self._tokens.collect()
        totals = [each for each in counter.samples if each.name.endswith("_total")]
        return int(sum(each.value for each in totals if each.labels["direction"] == direction))

    def exposition(self) -> bytes:
        if MULTIPROCESS_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)
        return generate_latest(all_workers)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"demur_{name}", meaning, labels, registry=self._registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"demur_{name}", meaning, labels, buckets=buckets, registry=self._registry)
