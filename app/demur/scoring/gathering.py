"""Gathers the evidence about one answer, from whatever kinds of signal are wanted."""

import asyncio
import hashlib
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from demur.cases.requests import with_answer
from demur.core.case import Answer, Case
from demur.core.errors import UpstreamError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.failures import Cause, Failure
from demur.core.stamps import PARSING_VERSION
from demur.models.upstream import Upstream
from demur.runtime import tracing
from demur.runtime.concurrency import side_by_side
from demur.runtime.telemetry import Telemetry
from demur.runtime.threads import in_thread
from demur.scoring.cache import Ask, Outcome, SignalCache
from demur.scoring.route import Route
from demur.signals.base import Query
from demur.signals.formats import evidence_of
from demur.signals.linguistic import LINGUISTIC
from demur.signals.main_model.asking import UnreadReplyError
from demur.signals.opinion import Opinion, opinion_of
from demur.signals.registry import KINDS
from demur.signals.rules import broken_rules
from demur.signals.samples import draw_sample

logger = logging.getLogger(__name__)


def unmatched(answer: str) -> Evidence:
    """No signal can be about an answer that is none of the options."""
    return Evidence(answer, failures=(Failure("answer", Cause.ANSWER_UNMATCHED, "it matches no single option"),))


class Gatherer:
    """Asks about one case, before one deadline. A signal that fails is noted, and the others carry on.

    `case` gains its answer here, where that is the main model's to give.
    """

    def __init__(self, case: Case, route: Route, deadline: float, cache: SignalCache, telemetry: Telemetry) -> None:
        self.case = case
        self._route = route
        self._setup = route.setup
        self._deadline = deadline
        self._cache = cache
        self._telemetry = telemetry
        self._not_applicable: set[SignalName] = set()

    async def gather(self, evidence: Evidence, wanted: SignalSet) -> Evidence:
        """Add the wanted signals to the evidence, and the main model's answer if it has none."""
        task = self.case.task
        if not evidence.answer and not evidence.failure_of(LINGUISTIC.named()):
            due = self.still_to_ask(evidence, wanted)
            early = [name for name in due if not KINDS[name.kind].needs_answer(task)]
            jobs = [self._get_answer(evidence), *(self._observe(evidence, name, due[name]) for name in early)]
            evidence = evidence.merged_with(await side_by_side(jobs))
        if evidence.failed_for(Cause.ANSWER_UNMATCHED):
            return unmatched(evidence.answer)
        if not evidence.answer:
            return evidence
        if not str(self.case.answer):
            self.case = with_answer(self.case, Answer(evidence.answer))
            evidence = replace(evidence, broken_rules=await in_thread(broken_rules, self.case))
        if due := self.still_to_ask(evidence, wanted):
            evidence = evidence.merged_with(
                await side_by_side(self._observe(evidence, name, due[name]) for name in due)
            )
        aligned = {name: found.aligned(task, evidence.answer) for name, found in evidence.observations.items()}
        return replace(evidence, observations=aligned)

    def still_to_ask(self, evidence: Evidence, wanted: SignalSet) -> dict[SignalName, int]:
        return {
            name: draws
            for name, draws in wanted.missing_from(evidence).draws.items()
            if not (evidence.failure_of(name) or name in self._not_applicable) and KINDS[name.kind].applies(self.case)
        }

    async def _get_answer(self, evidence: Evidence) -> Evidence:
        """Its confidence comes in the same reply."""
        name, upstream = LINGUISTIC.named(), self._setup.require_main().upstream

        async def ask() -> Opinion:
            return opinion_of(await draw_sample(Query(self.case, evidence, self._setup), temperature=0.0))

        cached = partial(self._cache.obtain, self.case.task.id, self._key(name, upstream, None), Opinion, ask)
        try:
            said = await self._in_time(name, cached, upstream)
        except UnreadReplyError as error:
            if error.unmatched and self._route.defers_unmatched:
                return unmatched(error.unmatched)
            return Evidence(error.answer or "", failures=(self._failure(name, upstream, error),))
        except UpstreamError as error:
            return Evidence("", failures=(self._failure(name, upstream, error),))
        assert isinstance(said, Opinion)
        self._telemetry.signal_came(name.kind, "observed")
        return evidence_of(said.answer, said.confidence)

    async def _observe(self, evidence: Evidence, name: SignalName, draws: int) -> Evidence:
        kind, task = KINDS[name.kind], self.case.task
        upstream = self._setup.upstream(kind.asks, name.source)
        ask: Ask = partial(kind.observe, Query(self.case, evidence, self._setup, name.source, draws))
        if kind.cacheable:
            key = self._key(name, upstream, (self.case.answer, self.case.checking) if kind.needs_answer(task) else None)
            ask = partial(self._cache.obtain, task.id, key, kind.observation, ask)
        try:
            outcome = await self._in_time(name, ask, upstream)
        except UpstreamError as error:
            return Evidence("", failures=(self._failure(name, upstream, error),))
        if outcome is None:
            self._not_applicable.add(name)
            return Evidence("")
        if isinstance(outcome, Failure):
            self._telemetry.signal_came(name.kind, "failed")
            # A cached one may have been found under another name for the same model.
            return Evidence("", failures=(replace(outcome, source=self._source(name, upstream)),))
        self._telemetry.signal_came(name.kind, "observed")
        return Evidence("", {name: outcome})

    async def _in_time(self, name: SignalName, ask: Ask, upstream: Upstream[Any] | None) -> Outcome:
        with tracing.signal_span(name), self._telemetry.spending_on(self._route.label, name.kind):
            if upstream:
                return await upstream.guard.within(self._deadline, ask)
            try:
                async with asyncio.timeout_at(self._deadline):
                    return await ask()
            except TimeoutError:
                raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None

    def _key(self, name: SignalName, upstream: Upstream[Any] | None, about: object) -> str:
        """It stands for everything that could change the signal."""
        stamp = KINDS[name.kind].stamp(name.source, self._setup)
        everything = name, upstream and upstream.identity, stamp, self._setup.instructions, self.case.task, about
        return hashlib.sha256(repr((PARSING_VERSION, everything)).encode()).hexdigest()

    def _failure(self, name: SignalName, upstream: Upstream[Any] | None, error: UpstreamError) -> Failure:
        source = self._source(name, upstream)
        self._telemetry.signal_came(name.kind, "failed")
        if upstream:
            self._telemetry.upstream_failed(upstream.guard.upstream, error.cause)
        # The detail is left out, as an upstream's message may quote the task.
        logger.warning("The %s signal from %s failed: %s", name.kind, upstream and upstream.guard.upstream, error.cause)
        return Failure(name.kind, error.cause, f"{source}: {error}", source)

    def _source(self, name: SignalName, upstream: Upstream[Any] | None) -> str:
        return upstream.name if upstream else name.source or name.kind
