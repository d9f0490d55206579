"""Asks for what is missing, several questions at a time."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from demur.cases.golds import grade
from demur.config import NO_MODEL
from demur.core.case import Answer
from demur.core.errors import DemurError, InputError, UnavailableError
from demur.core.evidence import SignalSet
from demur.core.failures import Cause
from demur.core.records import Grade
from demur.core.stamps import FORM
from demur.offline.collecting.plan import SETTLED_CAUSES, Job, signals_to_collect
from demur.offline.collecting.store import RecordStore
from demur.offline.grading import grade_with
from demur.scoring.route import Route
from demur.scoring.scorer import Scorer
from demur.signals import registry

# Every later question would fail in the same way.
_FATAL_CAUSES = {Cause.UNAUTHORIZED, Cause.QUOTA_EXHAUSTED}
_MAX_FAILURES_IN_A_ROW = 20


class Collection:
    def __init__(self, scorer: Scorer, route: Route, named: SignalSet, store: RecordStore) -> None:
        self._scorer = scorer
        self._route = route
        self._named = named
        self._store = store
        self._failures_in_a_row = 0
        self.stopped_by: str | None = None
        self.done = 0
        self.lost = 0
        self.retriable = 0
        self.problems: Counter[str] = Counter()

    def stop(self, reason: str) -> None:
        """Start nothing more. What is under way has been paid for, and is kept."""
        self.stopped_by = self.stopped_by or reason

    async def run(self, jobs: Sequence[Job], concurrency: int, on_progress: Callable[[], None]) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            while not self.stopped_by and (job := next(waiting, None)):
                await self._do(job)
                self.done += 1
                on_progress()

        await asyncio.gather(*(work() for _ in range(concurrency)))

    async def _do(self, job: Job) -> None:
        route, item = self._route, job.item
        try:
            case, given = await self._scorer.open_case(
                route, item.task, Answer(item.answer or ""), item.stated_confidence
            )
            signals = signals_to_collect(route.everything_for(case), self._named)
            known = replace(job.known, broken_rules=given.broken_rules)
            evidence = await self._scorer.gatherer(route, case).gather(known, signals)
        except (InputError, UnavailableError) as error:
            self.problems[f"no record for {job.item.task.question[:60]!r}: {error}"] += 1
            self.lost += 1
            return
        label = await self._label(job, evidence.answer)
        stamp = {FORM: str(case.form), **registry.stamp(signals, route.setup)}
        self._store.save(job.record(route.name or NO_MODEL, evidence, stamp, label), job.row)
        self.problems.update(f"{each.signal} failed ({each.cause}): {each.detail}" for each in evidence.failures)
        causes = {each.cause for each in evidence.failures} - SETTLED_CAUSES
        self.retriable += bool(causes)
        self._failures_in_a_row = self._failures_in_a_row + 1 if causes else 0
        if causes & _FATAL_CAUSES or self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            self.stop("an upstream that keeps failing")

    async def _label(self, job: Job, answer: str) -> Grade | None:
        item = job.item
        if job.settled_label or not (answer and item.golds):
            return job.settled_label
        try:
            return await grade_with(self._route.setup.checker, answer, item.golds, item.task)
        except DemurError as error:  # the signals have been paid for, so the record is kept
            self.problems[f"the checker gave no label, so rules did: {error}"] += 1
            self.retriable += 1
            return grade(answer, item.golds, item.task)
