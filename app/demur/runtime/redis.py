"""What gateways share through Redis. All of it may be lost, so no caller waits for it or fails with it."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.client import Pipeline

from demur.runtime.breaker import Breaker
from demur.runtime.telemetry import Telemetry

logger = logging.getLogger(__name__)

TIMEOUT_S = 0.25


class OptionalRedis:
    def __init__(self, url: str, telemetry: Telemetry) -> None:
        self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url, max_connections=32))
        self._breaker = Breaker()
        self._telemetry = telemetry

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def run(self, commands: Callable[[Pipeline], object]) -> list[Any] | None:
        """The replies to some commands, or None if Redis fails, or has been failing."""
        return await self._try(commands) if self._breaker.allows() else None

    async def delete(self, name: str) -> bool:
        """Whether it is surely gone. It is tried even when Redis has been failing."""
        # A Redis that is full refuses whatever is part of a transaction, but still deletes.
        return await self._try(lambda pipeline: pipeline.delete(name), transaction=False) is not None

    async def _try(self, commands: Callable[[Pipeline], object], *, transaction: bool = True) -> list[Any] | None:
        try:
            async with asyncio.timeout(TIMEOUT_S), self._redis.pipeline(transaction) as pipeline:
                commands(pipeline)
                replies = await pipeline.execute()
        except Exception as error:  # a garbled reply can make the client's parser raise almost anything
            self._breaker.failed()
            self._telemetry.upstream_failed("redis", "timeout" if isinstance(error, TimeoutError) else "unreachable")
            logger.warning("Redis failed (%s); carrying on without it.", type(error).__name__)
            return None
        self._breaker.succeeded()
        return replies
