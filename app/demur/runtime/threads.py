"""Work that would block the event loop. Callers take turns at it, and it stops when nobody waits for it any more."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from contextvars import ContextVar, copy_context
from typing import TypeVar
from weakref import WeakKeyDictionary

from demur.runtime.fairness import FairSlots, current_caller

Result = TypeVar("Result")

# That is four for a caller. Python runs one at a time, so more would only slow the event loop down.
_THREADS, _RESERVED = 16, 12

_pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="work")
_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, FairSlots] = WeakKeyDictionary()
_ending: set[asyncio.Task[None]] = set()
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


async def in_thread(work: Callable[..., Result], *arguments: object) -> Result:
    loop, abandoned, context = asyncio.get_running_loop(), threading.Event(), copy_context()
    context.run(_abandoned.set, abandoned)
    if loop not in _slots:
        _slots[loop] = FairSlots(_THREADS, _RESERVED)
    async with AsyncExitStack() as turn:
        await turn.enter_async_context(_slots[loop].take(current_caller.get()))
        running = loop.run_in_executor(_pool, context.run, work, *arguments)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            # The turn ends when the thread does, or a caller who keeps hanging up could take every thread.
            abandoned.set()
            _ending.add(task := loop.create_task(_end_after(running, turn.pop_all())))
            task.add_done_callback(_ending.discard)
            raise


async def _end_after(running: Awaitable[object], turn: AsyncExitStack) -> None:
    async with turn:
        await asyncio.gather(running, return_exceptions=True)


def stop_if_abandoned() -> None:
    """For long loops to call, as a thread can't be stopped from outside."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise asyncio.CancelledError
