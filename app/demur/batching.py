"""Gathers calls that arrive while an earlier one is under way, and never waits for more."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    def __init__(self, handle: Callable[[list[Item]], Awaitable[Sequence[Result]]], max_size: int) -> None:
        self._handle = handle
        self._max_size = max_size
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
        while outcomes := list(islice(self._waiting, self._max_size)):
            try:
                results = await self._handle([self._waiting.pop(outcome) for outcome in outcomes])
            except Exception as error:
                for outcome in outcomes:
                    if not outcome.done():
                        outcome.set_exception(error)
            else:
                for outcome, result in zip(outcomes, results, strict=True):
                    if not outcome.done():
                        outcome.set_result(result)
