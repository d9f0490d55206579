"""Stops work that nobody waits for any more."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive


async def departure(receive: Receive) -> None:
    """Wait until the client has gone. What is left of its body is dropped."""
    while (await receive())["type"] != "http.disconnect":
        pass


@asynccontextmanager
async def while_connected(request: Request, grace_s: Callable[[], float] = lambda: 0) -> AsyncIterator[None]:
    """Cancel the block if the client goes, and raise `ClientDisconnect` for the edge. Read the body first.

    `grace_s` is asked at that moment how much longer the block may run.
    """

    async def watch(cut_off: asyncio.Timeout) -> None:
        await departure(request.receive)
        cut_off.reschedule(asyncio.get_running_loop().time() + grace_s())

    try:
        async with asyncio.timeout(None) as cut_off:
            watching = asyncio.create_task(watch(cut_off))
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if cut_off.expired():
            raise ClientDisconnect from None
        raise
