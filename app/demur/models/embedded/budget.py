"""A limit on the tokens that sequences under way hold between them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class TokenBudget:
    """First come, first served, so that short sequences can't keep a long one out for ever."""

    def __init__(self, tokens: int) -> None:
        self._free = tokens
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(self, tokens: int) -> AsyncIterator[None]:
        async with self._queue:
            while tokens > self._free:
                self._freed.clear()
                await self._freed.wait()
            self._free -= tokens
        try:
            yield
        finally:
            self._free += tokens
            self._freed.set()
