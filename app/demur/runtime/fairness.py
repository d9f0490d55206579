"""Shares out what is limited among callers, so that one who asks for much can't keep the others waiting."""

import asyncio
import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

# The name of the key on whose behalf the running code works.
current_caller: ContextVar[str] = ContextVar("current_caller", default="")

# How much of a caller's work may start together. That is cheaper, as it shares commits and calls to vLLM, so a
# caller gets more of it when no other has been seen for a while.
_UNPACED, _UNPACED_ALONE = 32, 256
_ALONE_AFTER_S = 60
_TURNS_PER_START = 16


class Shares:
    """A capacity of which each caller must leave some free, in proportion to what it holds.

    One who is alone may take all but `reserved`. Several who ask without end settle at equal shares, and still leave
    room for a newcomer.
    """

    def __init__(self, size: int, reserved: int = 0) -> None:
        self.held: Counter[str] = Counter()
        self._free = size
        self._reserved = reserved
        self._most_for_one = size - reserved

    def has_room(self, caller: str, amount: int = 1) -> bool:
        left, held = self._free - amount, self.held[caller]
        if left < 0:
            return False
        return held == 0 or left * self._most_for_one >= (held + amount) * self._reserved

    def take(self, caller: str, amount: int = 1) -> None:
        self._free -= amount
        self.held[caller] += amount

    def give_back(self, caller: str, amount: int = 1) -> None:
        self._free += amount
        self.held[caller] -= amount


class FairSlots:
    """Shares that are waited for. A free slot goes to the waiting caller who holds the fewest."""

    def __init__(self, size: int, reserved: int = 0) -> None:
        self._shares = Shares(size, reserved)
        self._waiting: defaultdict[str, deque[asyncio.Future[None]]] = defaultdict(deque)

    def has_room(self, caller: str) -> bool:
        return self._shares.has_room(caller)

    def waiting_for(self, caller: str) -> int:
        return len(self._waiting.get(caller, ()))

    @asynccontextmanager
    async def take(self, caller: str) -> AsyncIterator[None]:
        if self.has_room(caller):
            self._shares.take(caller)
        else:
            await self._wait(caller)
        try:
            yield
        finally:
            self._pass_on(caller)

    async def _wait(self, caller: str) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[caller].append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the slot came in the same instant
                self._pass_on(caller)
            elif turn in self._waiting[caller]:
                self._waiting[caller].remove(turn)
            raise

    def _pass_on(self, caller: str) -> None:
        self._shares.give_back(caller)
        while eligible := [each for each, queue in self._waiting.items() if queue and self.has_room(each)]:
            chosen = min(eligible, key=self._shares.held.__getitem__)
            queue = self._waiting[chosen] = self._waiting.pop(chosen)  # to the back, so that equals take turns
            if not (turn := queue.popleft()).cancelled():
                self._shares.take(chosen)
                turn.set_result(None)


class Turnstile:
    """Shares out the processor: a caller with much work under way starts more only once in several turns of the loop.

    So turns stay short, however much it has sent. Another's request needs dozens of them, and a new connection needs
    one for each that came before it. A loop with nothing else to do goes through them in microseconds.
    """

    def __init__(self, *, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._under_way: Counter[str] = Counter()
        self._lanes: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last_caller: str | None = None
        self._alone_from = 0.0

    @asynccontextmanager
    async def through(self, caller: str) -> AsyncIterator[None]:
        now = time.monotonic()
        if self._last_caller not in (None, caller):
            self._alone_from = now + _ALONE_AFTER_S
        self._last_caller = caller
        unpaced = _UNPACED_ALONE if now >= self._alone_from else _UNPACED
        self._under_way[caller] += 1
        try:
            if self._is_shared and self._under_way[caller] > unpaced:
                async with self._lanes[caller]:
                    for _ in range(_TURNS_PER_START):
                        await asyncio.sleep(0)
            yield
        finally:
            self._under_way[caller] -= 1


class Brake:
    """Says how long to hold each of a caller's events, so that they keep to a rate. A second's worth pass at once."""

    def __init__(self, per_second: float, longest_s: float) -> None:
        self._interval_s = 1 / per_second
        self._longest_s = longest_s
        self._last_due: dict[str, float] = {}

    def delay_s(self, caller: str, now: float) -> float:
        a_second_ago = now - 1
        due = max(self._last_due.get(caller, a_second_ago), a_second_ago) + self._interval_s
        if due > now + self._longest_s:
            return self._longest_s * random.uniform(0.5, 1)  # or those that came together would leave together
        self._last_due[caller] = due
        return max(0.0, due - now)
