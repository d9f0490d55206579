"""Remembers signals, and lets identical calls in flight share one. Failures are never remembered."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import TTLCache
from pydantic import BaseModel, ValidationError

from demur.config import Config
from demur.core.errors import UnavailableError
from demur.runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from demur.runtime.redis import OptionalRedis

MAX_LOCAL_BYTES = 8 * 2**20
_BYTES_PER_ENTRY = 400  # what a dictionary and a key cost besides the value


class Signal(BaseModel):
    def may_be_kept(self, *, with_text: bool) -> bool:
        return True


S = TypeVar("S", bound=Signal)


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Any]
    waiters: int = 0


class SignalCache:
    """Entries are grouped by question, so that erasing a decision can drop them all.

    With Redis nothing is kept in the process, or one gateway could not make the others forget.
    """

    def __init__(self, config: Config, telemetry: Telemetry, redis: "OptionalRedis | None" = None) -> None:
        self._ttl_s = config.cache_ttl_s
        self._with_text = config.ledger.store_text
        self._telemetry = telemetry
        self._redis = redis
        self._local: TTLCache[str, dict[str, str]] = TTLCache(MAX_LOCAL_BYTES, self._ttl_s, getsizeof=_size)
        self._flights: dict[str, _Flight] = {}

    async def obtain(self, question_id: str, key: str, shape: type[S], ask: Callable[[], Awaitable[S]]) -> S:
        """`key` stands for everything that could change the signal."""
        if flight := self._flights.get(key):
            self._telemetry.cache_gave("joined")
        else:
            flight = self._flights[key] = _Flight(asyncio.create_task(self._fetch(question_id, key, shape, ask)))
        flight.waiters += 1
        try:
            signal: S = await asyncio.shield(flight.task)
            return signal
        finally:
            flight.waiters -= 1
            if self._flights.get(key) is flight and (flight.task.done() or not flight.waiters):
                del self._flights[key]
                flight.task.cancel()

    async def forget(self, question_id: str) -> None:
        self._local.pop(question_id, None)
        if (
            self._redis
            and await self._redis.run(lambda pipeline: pipeline.delete(_name(question_id)), insist=True) is None
        ):
            raise UnavailableError(
                "Redis can't be reached to clear the cached signals, so nothing was erased. Try again."
            )

    async def _fetch(self, question_id: str, key: str, shape: type[S], ask: Callable[[], Awaitable[S]]) -> S:
        if not self._ttl_s:
            return await ask()
        if stored := await self._get(question_id, key):
            with suppress(ValidationError):
                signal = shape.model_validate_json(stored)
                self._telemetry.cache_gave("hit")
                return signal
        self._telemetry.cache_gave("miss")
        signal = await ask()
        if signal.may_be_kept(with_text=self._with_text):
            await self._put(question_id, key, signal.model_dump_json())
        return signal

    async def _get(self, question_id: str, key: str) -> Any:
        if self._redis is None:
            return self._local.get(question_id, {}).get(key)
        replies = await self._redis.run(lambda pipeline: pipeline.hget(_name(question_id), key))
        return replies and replies[0]

    async def _put(self, question_id: str, key: str, value: str) -> None:
        if self._redis is None:
            entries = self._local.get(question_id, {}) | {key: value}
            self._local[question_id] = entries if _size(entries) < MAX_LOCAL_BYTES / 16 else {key: value}
            return

        def commands(pipeline: Any) -> None:
            pipeline.hset(_name(question_id), key, value).expire(_name(question_id), self._ttl_s, nx=True)

        await self._redis.run(commands)


def _name(question_id: str) -> str:
    return f"demur:signals:{question_id}"


def _size(entries: dict[str, str]) -> int:
    return sum(_BYTES_PER_ENTRY + len(value) for value in entries.values())
