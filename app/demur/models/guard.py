"""The timeout, retries, concurrency limit, circuit breaker and measurements around the calls to one upstream."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol, TypeVar

from demur.core.errors import DemurError, UnavailableError, UpstreamError
from demur.core.failures import Cause
from demur.models.base import Usage
from demur.models.retries import with_retries
from demur.models.silence import SilenceWatch
from demur.runtime.breaker import Breaker
from demur.runtime.fairness import FairSlots, current_caller
from demur.runtime.telemetry import Telemetry


class _Metered(Protocol):
    @property
    def usage(self) -> Usage: ...


Result = TypeVar("Result")
Metered = TypeVar("Metered", bound=_Metered)

MAX_WAITING = 512  # for each caller
# Causes that say the upstream itself is unwell. The others say something about one request.
_SICKNESS = {Cause.TIMEOUT, Cause.UNREACHABLE, Cause.SERVER_ERROR, Cause.BAD_RESPONSE}


@dataclass(slots=True, eq=False)
class _Call:
    started: float
    has_ended: bool = False  # by itself, and not by being called off


# The calls made for the `within` that the running code is inside.
_own_calls: ContextVar[list[_Call]] = ContextVar("own_calls")


class Guard:
    """Only an upstream's own failure counts against it: never a caller who left, or who left it too little time."""

    def __init__(self, upstream: str, slots: FairSlots, timeout_s: float, telemetry: Telemetry) -> None:
        self.upstream = upstream
        self._slots = slots
        self._timeout_s = timeout_s
        self._telemetry = telemetry
        telemetry.expect_upstream(upstream)
        self._breaker = Breaker()
        self._silence = SilenceWatch(timeout_s)
        self._under_way: set[_Call] = set()
        self._found_silent = False  # and it has not answered since

    @property
    def _is_stalled(self) -> bool:
        now = time.monotonic()
        return self._found_silent or any(self._silence.is_silent(call.started, now) for call in self._under_way)

    async def call(self, ask: Callable[[], Awaitable[Metered]]) -> Metered:
        async with self.slot():
            if not self._breaker.allows():
                raise UpstreamError(Cause.CIRCUIT_OPEN, "it has kept failing, and is being left alone for a moment")
            result = await self._watch(ask)
        self._telemetry.upstream_used(self.upstream, result.usage.input_tokens, result.usage.output_tokens)
        return result

    def slot(self) -> AbstractAsyncContextManager[None]:
        """One of the upstream's slots, in the caller's turn, and no more: for a call that is the caller's own."""
        caller = current_caller.get()
        if not self._slots.has_room(caller) and self._slots.waiting_for(caller) >= MAX_WAITING:
            # Abstaining would pass the overload on to the reviewers.
            raise UnavailableError(f"Too many calls are waiting for {self.upstream}. Try again.", reason="overload")
        return self._slots.take(caller)

    async def within(self, deadline: float, work: Callable[[], Awaitable[Result]]) -> Result:
        """Do work that calls this upstream, and call it off at a request's deadline, on the event loop's clock.

        Running out of time is an `UpstreamError` if the upstream is to blame, and otherwise an `UnavailableError`.
        """
        calls: list[_Call] = []
        if asyncio.get_running_loop().time() >= deadline:
            raise self._out_of_time(calls)
        outer = _own_calls.set(calls)
        try:
            async with asyncio.timeout_at(deadline):
                return await work()
        except TimeoutError:
            raise self._out_of_time(calls) from None
        finally:
            _own_calls.reset(outer)

    async def _watch(self, ask: Callable[[], Awaitable[Result]]) -> Result:
        call = _Call(time.monotonic())
        self._under_way.add(call)
        _own_calls.get([]).append(call)
        try:
            result = await with_retries(ask, self._timeout_s)
        except UpstreamError as error:
            call.has_ended = True
            if error.cause in _SICKNESS:
                self._breaker.failed()
            raise
        finally:
            self._under_way.remove(call)
            self._telemetry.upstream_took(self.upstream, time.monotonic() - call.started)
        call.has_ended = True
        self._found_silent = False
        self._silence.answered(call.started, time.monotonic())
        self._breaker.succeeded()
        return result

    def _out_of_time(self, calls: list[_Call]) -> DemurError:
        now, unanswered = time.monotonic(), [call.started for call in calls if not call.has_ended]
        if any(self._silence.is_silent(started, now) for started in unanswered):
            self._found_silent = True
            self._breaker.failed()
        if self._is_stalled or any(self._silence.has_passed_over(started, now) for started in unanswered):
            return UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline")
        # This is no outage, and nothing for a reviewer.
        return UnavailableError(
            f"The request's deadline left too little time for {self.upstream}, which has not failed. "
            "Try again, with fewer items at once, or raise timeout_s.",
            reason="overload",
        )
