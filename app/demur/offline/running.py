"""Work through many jobs, several at a time, in a way that can be stopped and loses nothing that is under way."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from demur.core import failures
from demur.core.failures import Cause, Failure

Job = TypeVar("Job")

SETTLED_CAUSES = failures.SETTLED_CAUSES | {Cause.LOW_MASS}
# Every later question would fail in the same way.
_FATAL_CAUSES = {Cause.UNAUTHORIZED, Cause.QUOTA_EXHAUSTED}
_MAX_FAILURES_IN_A_ROW = 20


class Run(Generic[Job]):
    """A subclass says how to `do` one job."""

    def __init__(self) -> None:
        self._failures_in_a_row = 0
        self.stopped_by: str | None = None
        self.done = 0
        self.retriable = 0
        self.problems: Counter[str] = Counter()

    async def do(self, job: Job, /) -> None:
        raise NotImplementedError

    def stop(self, reason: str) -> None:
        """Start nothing more. What is under way has been paid for, and is kept."""
        self.stopped_by = self.stopped_by or reason

    async def run(self, jobs: Iterable[Job], concurrency: int, on_progress: Callable[[], None]) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            while not self.stopped_by and (job := next(waiting, None)):
                await self.do(job)
                self.done += 1
                on_progress()

        await asyncio.gather(*(work() for _ in range(concurrency)))

    def note_failures(self, failed: Sequence[Failure]) -> None:
        """Call it once for each job."""
        self.problems.update(f"{each.signal} failed ({each.cause}): {each.detail}" for each in failed)
        causes = {each.cause for each in failed} - SETTLED_CAUSES
        self.retriable += bool(causes)
        self._failures_in_a_row = self._failures_in_a_row + 1 if causes else 0
        if causes & _FATAL_CAUSES or self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            self.stop("an upstream that keeps failing")
