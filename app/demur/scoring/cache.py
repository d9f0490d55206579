"""Remembers signals, and lets identical calls in flight share one. A call that fails is never remembered."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from cachetools import TTLCache
from pydantic import TypeAdapter, ValidationError

from demur.config import Config
from demur.core.errors import UnavailableError
from demur.core.evidence import NOT_STORED, Observation
from demur.core.failures import Failure
from demur.runtime.fairness import current_caller
from demur.runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from demur.runtime.redis import OptionalRedis

MAX_LOCAL_BYTES = 8 * 2**20
_BYTES_PER_ENTRY = 400  # what a dictionary and a key cost besides the value

Outcome = Observation | Failure | None
Ask = Callable[[], Awaitable[Outcome]]


@dataclass(slots=True)
class _Flight:
    call: asyncio.Task[Outcome]
    waiters: int = 0


class SignalCache:
    """Entries are grouped by task, so that erasing a decision can drop them all.

    With Redis nothing is kept in the process, or one gateway could not make the others forget.
    """

    def __init__(self, config: Config, telemetry: Telemetry, redis: "OptionalRedis | None" = None) -> None:
        self._ttl_s = config.cache_ttl_s
        self._keeps_text = config.ledger.store_text
        self._telemetry = telemetry
        self._redis = redis
        self._local: TTLCache[str, dict[str, str]] = TTLCache(MAX_LOCAL_BYTES, self._ttl_s, getsizeof=_size)
        self._flights: dict[tuple[str, str], _Flight] = {}

    async def obtain(self, task_id: str, key: str, shape: type[Observation], ask: Ask) -> Outcome:
        """`key` stands for everything that could change the signal. The call goes on while anyone waits for it."""
        # A call waits in the queue of the caller who started it, so another caller does not join it.
        name = current_caller.get(), key
        if flight := self._flights.get(name):
            self._telemetry.cache_gave("joined")
        else:
            flight = self._flights[name] = _Flight(asyncio.create_task(self._fetch(task_id, key, shape, ask)))
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.call)
        finally:
            flight.waiters -= 1
            if self._flights.get(name) is flight and (flight.call.done() or not flight.waiters):
                del self._flights[name]
                flight.call.cancel()

    async def forget(self, task_id: str) -> None:
        self._local.pop(task_id, None)
        if self._redis and not await self._redis.delete(_name(task_id)):
            raise UnavailableError(
                "Redis can't be reached to clear the cached signals, so nothing was erased. Try again."
            )

    async def _fetch(self, task_id: str, key: str, shape: type, ask: Ask) -> Outcome:
        if not self._ttl_s:
            return await ask()
        if stored := await self._get(task_id, key):
            with suppress(ValidationError):
                remembered = _adapter(shape).validate_json(stored)
                self._telemetry.cache_gave("hit")
                return remembered
        self._telemetry.cache_gave("miss")
        outcome = await ask()
        if self._keeps_text or not _holds_text(outcome):
            await self._put(task_id, key, _adapter(shape).dump_json(outcome).decode())
        return outcome

    async def _get(self, task_id: str, key: str) -> Any:
        if self._redis is None:
            return self._local.get(task_id, {}).get(key)
        replies = await self._redis.run(lambda pipeline: pipeline.hget(_name(task_id), key))
        return replies and replies[0]

    async def _put(self, task_id: str, key: str, value: str) -> None:
        if self._redis is None:
            entries = self._local.get(task_id, {}) | {key: value}
            self._local[task_id] = entries if _size(entries) < MAX_LOCAL_BYTES / 16 else {key: value}
            return

        def commands(pipeline: Any) -> None:
            pipeline.hset(_name(task_id), key, value).expire(_name(task_id), self._ttl_s, nx=True)

        await self._redis.run(commands)


@cache
def _adapter(shape: type) -> TypeAdapter[Outcome]:
    either: Any = Failure | shape | None
    return TypeAdapter(either)


def _holds_text(outcome: Outcome) -> bool:
    """An option's letter is not text, and neither is a failure that Demur has put in its own words."""

    def hide(answer: str) -> str:
        return answer if len(answer) == 1 else NOT_STORED

    return isinstance(outcome, Observation) and outcome.without_text(hide) != outcome


def _name(task_id: str) -> str:
    return f"demur:signals:{task_id}"


def _size(entries: dict[str, str]) -> int:
    return sum(_BYTES_PER_ENTRY + len(value) for value in entries.values())
