"""Gathers calls that arrive together into one, and never waits for more to come."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """A batch holds what was submitted in one turn of the event loop or, `in_turn`, while the last batch ran.

    `handle` gives a result for each item. An exception in its place goes to that item's caller alone.
    The items' sizes add up to at most `max_size`, but a batch takes at least one.
    """

    def __init__(
        self,
        handle: Callable[[list[Item]], Awaitable[Sequence[Result | BaseException]]],
        max_size: int,
        *,
        in_turn: bool,
        size_of: Callable[[Item], int] = lambda _: 1,
    ) -> None:
        self._handle = handle
        self._max_size = max_size
        self._in_turn = in_turn
        self._size_of = size_of
        self._waiting: dict[asyncio.Future[Result], Item] = {}
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Result:
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting[outcome] = item
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        try:
            return await outcome
        finally:
            self._waiting.pop(outcome, None)  # a caller that has given up is not served late

    async def _drain(self) -> None:
        while outcomes := self._next_batch():
            serving = asyncio.create_task(self._serve(outcomes, [self._waiting.pop(each) for each in outcomes]))
            # Once every caller has given up, a call that hangs is not left behind.
            everyone = asyncio.gather(*outcomes, return_exceptions=True)
            everyone.add_done_callback(lambda _, task=serving: task.cancel())  # type: ignore[misc]
            if self._in_turn:
                await asyncio.wait([serving])

    def _next_batch(self) -> list[asyncio.Future[Result]]:
        """The oldest item, and those after it that still fit."""
        batch: list[asyncio.Future[Result]] = []
        room = self._max_size
        for outcome, item in self._waiting.items():
            if (size := self._size_of(item)) <= room or not batch:
                batch.append(outcome)
                if (room := room - size) <= 0:
                    break
        return batch

    async def _serve(self, outcomes: list[asyncio.Future[Result]], items: list[Item]) -> None:
        try:
            results = await self._handle(items)
        except Exception as error:
            results = [error] * len(items)
        for outcome, result in zip(outcomes, results, strict=True):
            if outcome.done():
                continue
            if isinstance(result, BaseException):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)
