"""The deadline, retries and measurements around every call to one upstream."""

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

from demur.errors import UpstreamError
from demur.evidence import Cause
from demur.telemetry import Telemetry
from demur.upstreams.base import Completion, LetterScores

Result = TypeVar("Result", Completion, LetterScores)

MAX_ATTEMPTS = 3
_back_off = wait_random_exponential(multiplier=0.25, max=2)


class Guard:
    """The SDKs' own retries are off: they know no deadline, and they retry an exhausted quota."""

    def __init__(self, upstream: str, telemetry: Telemetry) -> None:
        self.upstream = upstream
        self._telemetry = telemetry

    async def call(self, ask: Callable[[], Awaitable[Result]], deadline: float) -> Result:
        """`deadline` is on the event loop's clock."""
        started = time.perf_counter()
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, UpstreamError) and error.transient),
            wait=_wait,
            stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(deadline - asyncio.get_running_loop().time()),
            reraise=True,
        )
        try:
            async with asyncio.timeout_at(deadline):
                async for attempt in retrying:
                    with attempt:
                        result = await ask()
        except TimeoutError:
            raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None
        finally:
            self._telemetry.upstream_took(self.upstream, time.perf_counter() - started)
        self._telemetry.upstream_used(self.upstream, result.usage.input_tokens, result.usage.output_tokens)
        return result


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    hint = error.retry_after_s if isinstance(error, UpstreamError) else None
    return _back_off(state) if hint is None else hint
