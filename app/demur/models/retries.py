"""Trying a call again. Every call passes here, and a retry library's set-up took a tenth of the gateway's time."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from demur.core.errors import UpstreamError
from demur.core.failures import Cause

Result = TypeVar("Result")

# Before each retry, the most to wait where the server does not say how long.
_LONGEST_WAITS_S = (0.25, 0.5)


async def with_retries(ask: Callable[[], Awaitable[Result]], timeout_s: float) -> Result:
    """No retry starts in the second half of the time, where the request's deadline would hide the real cause."""
    half_time = time.monotonic() + timeout_s / 2
    try:
        async with asyncio.timeout(timeout_s):
            for longest_s in _LONGEST_WAITS_S:
                try:
                    return await ask()
                except UpstreamError as error:
                    wait_s = random.uniform(0, longest_s) if error.retry_after_s is None else error.retry_after_s
                    if not error.transient or time.monotonic() + wait_s >= half_time:
                        raise
                await asyncio.sleep(wait_s)
            return await ask()
    except TimeoutError:
        raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None
