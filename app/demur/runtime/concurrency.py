"""Running things side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


async def side_by_side(jobs: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Like `asyncio.gather`, but when one job raises, the others are called off."""
    jobs = list(jobs)
    if len(jobs) == 1:  # the usual case, which is spared the cost of a task
        return [await jobs[0]]
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def for_each(items: Sequence[Item], work: Callable[[Item], Awaitable[Result]], *, at_once: int) -> list[Result]:
    slots = asyncio.Semaphore(at_once)

    async def in_turn(item: Item) -> Result:
        async with slots:
            return await work(item)

    return await side_by_side(map(in_turn, items))
