"""The timeout, retries, concurrency limit, circuit breaker and measurements around the calls to one upstream."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from demur.core.errors import UnavailableError, UpstreamError
from demur.core.failures import Cause
from demur.models.base import Usage
from demur.models.retries import with_retries
from demur.runtime.breaker import Breaker
from demur.runtime.fairness import FairSlots, current_caller
from demur.runtime.telemetry import Telemetry


class _Metered(Protocol):
    @property
    def usage(self) -> Usage: ...


Result = TypeVar("Result", bound=_Metered)

MAX_WAITING = 512  # for each caller
# Causes that say the upstream itself is unwell. The others say something about one request.
_SICKNESS = {Cause.TIMEOUT, Cause.UNREACHABLE, Cause.SERVER_ERROR, Cause.BAD_RESPONSE}


class Guard:
    """A request's deadline is not kept here: it cancels the call. So a call that had little time, because its request
    had little left, is not held against the upstream. One that has run for half of `timeout_s` is."""

    def __init__(self, upstream: str, slots: FairSlots, timeout_s: float, telemetry: Telemetry) -> None:
        self.upstream = upstream
        self._slots = slots
        self._timeout_s = timeout_s
        self._telemetry = telemetry
        telemetry.expect_upstream(upstream)
        self._breaker = Breaker()
        self._starts: dict[object, float] = {}  # of the calls under way, the oldest first
        self._stalled = False

    @property
    def is_stalled(self) -> bool:
        """Whether a wait that ends now with no reply is the upstream's fault."""
        oldest = next(iter(self._starts.values()), None)
        return self._stalled or (oldest is not None and self._is_overdue(oldest))

    async def call(self, ask: Callable[[], Awaitable[Result]]) -> Result:
        caller = current_caller.get()
        if self._slots.waiting_for(caller) >= MAX_WAITING:
            # Abstaining would pass the overload on to the reviewers.
            raise UnavailableError(f"Too many calls are waiting for {self.upstream}. Try again.", reason="overload")
        async with self._slots.take(caller):
            if not self._breaker.allows():
                raise UpstreamError(Cause.CIRCUIT_OPEN, "it has kept failing, and is being left alone for a moment")
            return await self._watch(ask)

    async def _watch(self, ask: Callable[[], Awaitable[Result]]) -> Result:
        call, started = object(), time.monotonic()
        self._starts[call] = started
        try:
            result = await with_retries(ask, self._timeout_s)
        except UpstreamError as error:
            self._stalled = error.cause == Cause.TIMEOUT
            if error.cause in _SICKNESS:
                self._breaker.failed()
            raise
        except asyncio.CancelledError:
            if self._is_overdue(started):
                self._stalled = True
                self._breaker.failed()
            raise
        finally:
            del self._starts[call]
            self._telemetry.upstream_took(self.upstream, time.monotonic() - started)
        self._stalled = False
        self._breaker.succeeded()
        self._telemetry.upstream_used(self.upstream, result.usage.input_tokens, result.usage.output_tokens)
        return result

    def _is_overdue(self, started: float) -> bool:
        return time.monotonic() - started >= self._timeout_s / 2
