"""Gathers the evidence about one answer, from whatever kinds of signal are wanted."""

import asyncio
import hashlib
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from demur.core.errors import UpstreamError
from demur.core.evidence import Evidence, SignalName, SignalSet, Statement
from demur.core.failures import Cause, Failure
from demur.core.task import Task
from demur.models.upstream import Upstream
from demur.runtime import tracing
from demur.runtime.concurrency import side_by_side
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import Ask, Finding, SignalCache
from demur.scoring.route import Route
from demur.signals.base import Query
from demur.signals.linguistic import LINGUISTIC, StatedConfidence, ask_for_answer
from demur.signals.main_model.asking import UnreadReplyError
from demur.signals.registry import KINDS

logger = logging.getLogger(__name__)


def unmatched(answer: str) -> Evidence:
    """No signal can be about an answer that is none of the options."""
    return Evidence(answer, failures=(Failure("answer", Cause.ANSWER_UNMATCHED, "it matches no single option"),))


class Gatherer:
    """Asks about one task, before one deadline. A signal that fails is noted, and the others carry on."""

    def __init__(self, task: Task, route: Route, deadline: float, cache: SignalCache, telemetry: Telemetry) -> None:
        self._task = task
        self._setup = route.setup
        self._defers_unmatched = route.defers_unmatched
        self._deadline = deadline
        self._cache = cache
        self._telemetry = telemetry

    async def gather(self, evidence: Evidence, wanted: SignalSet) -> Evidence:
        """Add the wanted signals to the evidence, and the main model's answer if it has none."""
        if not evidence.answer and not evidence.failed(LINGUISTIC.named()):
            due = self._still_to_ask(evidence, wanted)
            early = [name for name in due if not KINDS[name.kind].needs_answer(self._task)]
            jobs = [self._get_answer(evidence), *(self._observe(evidence, name, due[name]) for name in early)]
            evidence = evidence.merged_with(await side_by_side(jobs))
        if evidence.failed_for(Cause.ANSWER_UNMATCHED):
            return unmatched(evidence.answer)
        if not evidence.answer:
            return evidence
        if due := self._still_to_ask(evidence, wanted):
            evidence = evidence.merged_with(
                await side_by_side(self._observe(evidence, name, due[name]) for name in due)
            )
        return self._aligned(evidence)

    def _still_to_ask(self, evidence: Evidence, wanted: SignalSet) -> dict[SignalName, int]:
        return {
            name: draws
            for name, draws in wanted.missing_from(evidence).draws.items()
            if not evidence.failed(name) and KINDS[name.kind].applies(self._task, self._setup)
        }

    async def _get_answer(self, evidence: Evidence) -> Evidence:
        name, upstream = LINGUISTIC.named(), self._setup.require_main().upstream
        ask = partial(ask_for_answer, Query(self._task, evidence, self._setup))
        key = self._key(name, upstream, answer="")
        try:
            said = await self._in_time(name, partial(self._cache.obtain, self._task.id, key, Statement, ask), upstream)
        except UnreadReplyError as error:
            if error.unmatched and self._defers_unmatched:
                return unmatched(error.unmatched)
            return Evidence(error.answer or "", failures=(self._failure(name, upstream, error),))
        except UpstreamError as error:
            return Evidence("", failures=(self._failure(name, upstream, error),))
        assert isinstance(said, Statement)
        assert said.answer is not None
        assert said.confidence is not None
        self._telemetry.signal_came(name.kind, "observed")
        return Evidence(said.answer, {name: StatedConfidence(said.confidence)})

    async def _observe(self, evidence: Evidence, name: SignalName, draws: int) -> Evidence:
        kind = KINDS[name.kind]
        upstream = kind.upstream(name.source, self._setup)
        ask: Ask = partial(kind.observe, Query(self._task, evidence, self._setup, name.source, draws))
        if kind.cacheable:
            key = self._key(name, upstream, evidence.answer if kind.needs_answer(self._task) else "")
            ask = partial(self._cache.obtain, self._task.id, key, kind.observation, ask)
        try:
            finding = await self._in_time(name, ask, upstream)
        except UpstreamError as error:
            return Evidence("", failures=(self._failure(name, upstream, error),))
        if isinstance(finding, Failure):
            self._telemetry.signal_came(name.kind, "failed")
            # A cached one may have been found under another name for the same model.
            return Evidence("", failures=(replace(finding, source=self._source(name, upstream)),))
        self._telemetry.signal_came(name.kind, "observed")
        return Evidence("", {name: finding})

    async def _in_time(self, name: SignalName, ask: Ask, upstream: Upstream[Any] | None) -> Finding:
        with tracing.signal_span(name):
            if upstream:
                return await upstream.guard.within(self._deadline, ask)
            try:
                async with asyncio.timeout_at(self._deadline):
                    return await ask()
            except TimeoutError:
                raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None

    def _key(self, name: SignalName, upstream: Upstream[Any] | None, answer: str) -> str:
        """It stands for everything that could change the signal."""
        stamp = KINDS[name.kind].stamp(name.source, self._setup)
        everything = name, upstream and upstream.identity, stamp, self._setup.instructions, self._task, answer
        return hashlib.sha256(repr(everything).encode()).hexdigest()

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

    def _aligned(self, evidence: Evidence) -> Evidence:
        observations = {
            name: KINDS[name.kind].align(found, self._task, evidence.answer)
            for name, found in evidence.observations.items()
        }
        return replace(evidence, observations=observations)
