"""Decides on a log's answers, several at a time, by the service's own path."""

from collections.abc import Callable, Iterator

from demur.core.errors import InputError, UnavailableError
from demur.offline.checking.results import Progress, Result
from demur.offline.files.questions import Item
from demur.offline.running import Run
from demur.scoring.route import Route
from demur.scoring.scorer import Scorer, Submission

NO_SOURCES = "It has no passages or tool results to be checked against. Name a --model to judge it."
NO_ANSWER = "Its answer is empty, as where the call has failed."


class Check(Run[Item]):
    """With `needs_sources`, an answer that has none is left unchecked, where the service would fetch a surrogate."""

    def __init__(self, scorer: Scorer, route: Route, progress: Progress, *, needs_sources: bool) -> None:
        super().__init__()
        self._scorer = scorer
        self._route = route
        self._progress = progress
        self._needs_sources = needs_sources

    def still_to_do(self, items: Iterator[Item], on_skip: Callable[[], object]) -> Iterator[Item]:
        for item in items:
            if self._progress.has(item):
                on_skip()
            else:
                yield item

    async def do(self, item: Item) -> None:
        self._progress.save(item, await self._result(item))

    async def _result(self, item: Item) -> Result:
        if item.answer is None:
            return Result(not_checked=NO_ANSWER)
        try:
            case, given = await self._scorer.open_case(
                self._route, item.task, item.whole_answer, item.stated_confidence
            )
            if self._needs_sources and case.checking != "support":
                return Result(not_checked=NO_SOURCES)
            decision = (await self._scorer.assess(Submission(self._route, case, given))).decision
        except InputError as error:
            return Result(not_checked=str(error))
        except UnavailableError as error:
            self.note_failures(error.failures)
            return Result(not_checked=str(error), had_an_outage=True)
        self.note_failures(decision.degraded)
        return Result.of(decision)
