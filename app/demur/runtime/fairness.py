"""Shares out a limited number of slots among callers, so that one who asks for many can't keep the others waiting."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

# The name of the key on whose behalf the running code works.
current_caller: ContextVar[str] = ContextVar("current_caller", default="")


class FairSlots:
    """A free slot goes to the waiting caller who holds the fewest. `reserved` slots are kept from any one caller,
    so that another who turns up need not wait for a slow call to end."""

    def __init__(self, size: int, reserved: int = 0) -> None:
        self._free = size
        self._most_for_one = max(1, size - reserved)
        self._held: Counter[str] = Counter()
        self._waiting: defaultdict[str, deque[asyncio.Future[None]]] = defaultdict(deque)

    def waiting_for(self, caller: str) -> int:
        return len(self._waiting.get(caller, ()))

    @asynccontextmanager
    async def take(self, caller: str) -> AsyncIterator[None]:
        if self._free and self._held[caller] < self._most_for_one:
            self._give(caller)
        else:
            await self._wait(caller)
        try:
            yield
        finally:
            self._take_back(caller)

    async def _wait(self, caller: str) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[caller].append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the slot came in the same instant
                self._take_back(caller)
            elif turn in self._waiting[caller]:
                self._waiting[caller].remove(turn)
            raise

    def _give(self, caller: str) -> None:
        self._free -= 1
        self._held[caller] += 1

    def _take_back(self, caller: str) -> None:
        self._free += 1
        self._held[caller] -= 1
        while self._free and (eligible := self._eligible()):
            chosen = min(eligible, key=self._held.__getitem__)
            queue = self._waiting[chosen] = self._waiting.pop(chosen)  # to the back, so that equals take turns
            if not (turn := queue.popleft()).cancelled():
                self._give(chosen)
                turn.set_result(None)

    def _eligible(self) -> list[str]:
        return [caller for caller, queue in self._waiting.items() if queue and self._held[caller] < self._most_for_one]
