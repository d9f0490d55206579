"""Each key's limit for a minute: across gateways with Redis, or else in this process."""

import math
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from fastapi import HTTPException

from demur.core.callers import Caller

if TYPE_CHECKING:
    from demur.runtime.redis import OptionalRedis

_WINDOW_S = 60


class Quotas:
    def __init__(self, redis: "OptionalRedis | None") -> None:
        self._redis = redis
        self._window = 0
        self._spent: Counter[str] = Counter()

    async def spend(self, caller: Caller, cost: int) -> None:
        """Spend it all or, with a 429, nothing."""
        if caller.requests_per_minute is None or cost == 0:
            return
        if await self._add(caller, cost) > caller.requests_per_minute:
            await self.refund(caller, cost)
            wait = {"Retry-After": str(math.ceil(_WINDOW_S - time.time() % _WINDOW_S))}
            raise HTTPException(429, f"This key is limited to {caller.requests_per_minute} requests a minute.", wait)

    async def refund(self, caller: Caller, cost: int) -> None:
        # What was spent in a minute that has just ended is not owed to this one.
        if caller.requests_per_minute is not None and self._window == time.time() // _WINDOW_S:
            await self._add(caller, -min(cost, self._spent[caller.name]))

    async def _add(self, caller: Caller, cost: int) -> int:
        """Gives the key's new total for this minute."""
        if (window := int(time.time() // _WINDOW_S)) != self._window:
            self._window, self._spent = window, Counter()
        self._spent[caller.name] += cost
        spent, name = self._spent[caller.name], f"demur:rate:{caller.name}:{window}"

        def commands(pipeline: Any) -> None:
            pipeline.incrby(name, cost).expire(name, 2 * _WINDOW_S)

        if self._redis and (replies := await self._redis.run(commands)) and isinstance(replies[0], int):
            return max(spent, replies[0])
        return spent
