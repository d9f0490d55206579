"""The deadline, retries, concurrency limit, circuit breaker and measurements around the calls to one upstream."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_random_exponential,
)

from demur.core.errors import UnavailableError, UpstreamError
from demur.core.evidence import Cause
from demur.models.base import Completion, LetterScores
from demur.runtime.breaker import Breaker
from demur.runtime.telemetry import Telemetry

Result = TypeVar("Result", Completion, LetterScores)

MAX_ATTEMPTS = 3
MAX_WAITING = 512
# Causes that say the upstream itself is unwell. The others say something about one request.
_SICKNESS = {Cause.TIMEOUT, Cause.UNREACHABLE, Cause.SERVER_ERROR, Cause.BAD_RESPONSE}
_back_off = wait_random_exponential(multiplier=0.25, max=2)


class Guard:
    """The SDKs' own retries are off: they know no deadline, and they retry an exhausted quota."""

    def __init__(self, upstream: str, max_concurrency: int, telemetry: Telemetry) -> None:
        self.upstream = upstream
        self._telemetry = telemetry
        telemetry.expect_upstream(upstream)
        self._breaker = Breaker()
        self._slots = asyncio.Semaphore(max_concurrency)
        self._room = max_concurrency + MAX_WAITING

    async def call(self, ask: Callable[[], Awaitable[Result]], deadline: float) -> Result:
        """`deadline` is on the event loop's clock."""
        if not self._room:
            # Abstaining would pass the overload on to the reviewers.
            raise UnavailableError(f"Too many calls are waiting for {self.upstream}. Try again.", reason="overload")
        self._room -= 1
        try:
            async with asyncio.timeout_at(deadline):
                await self._slots.acquire()
            try:
                return await self._call_in_turn(ask, deadline)
            finally:
                self._slots.release()
        except TimeoutError:
            raise UpstreamError(Cause.TIMEOUT, "its turn did not come before the request's deadline") from None
        finally:
            self._room += 1

    async def _call_in_turn(self, ask: Callable[[], Awaitable[Result]], deadline: float) -> Result:
        if (left_s := deadline - asyncio.get_running_loop().time()) <= 0:
            raise TimeoutError
        if not self._breaker.allows():
            raise UpstreamError(Cause.CIRCUIT_OPEN, "it has kept failing, and is being left alone for a moment")
        started = time.perf_counter()
        try:
            result = await _with_retries(ask, left_s)
        except UpstreamError as error:
            if error.cause in _SICKNESS:
                self._breaker.failed()
            raise
        finally:
            self._telemetry.upstream_took(self.upstream, time.perf_counter() - started)
        self._breaker.succeeded()
        self._telemetry.upstream_used(self.upstream, result.usage.input_tokens, result.usage.output_tokens)
        return result


async def _with_retries(ask: Callable[[], Awaitable[Result]], left_s: float) -> Result:
    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, UpstreamError) and error.transient),
        wait=_wait,
        stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(left_s),
        reraise=True,
    )
    try:
        async with asyncio.timeout(left_s):
            async for attempt in retrying:
                with attempt:
                    result = await ask()
    except TimeoutError:
        raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None
    return result


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    hint = error.retry_after_s if isinstance(error, UpstreamError) else None
    return _back_off(state) if hint is None else hint
