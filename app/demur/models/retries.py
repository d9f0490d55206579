"""Trying a call again. The SDKs' own retries are off: they know no deadline, and they retry an exhausted quota."""

import asyncio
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

from demur.core.errors import UpstreamError
from demur.core.failures import Cause

Result = TypeVar("Result")

MAX_ATTEMPTS = 3
_back_off = wait_random_exponential(multiplier=0.25, max=2)


async def with_retries(ask: Callable[[], Awaitable[Result]], timeout_s: float) -> Result:
    """No retry starts in the second half of the time, where the request's deadline would hide the real cause."""
    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, UpstreamError) and error.transient),
        wait=_wait,
        stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(timeout_s / 2),
        reraise=True,
    )
    try:
        async with asyncio.timeout(timeout_s):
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
