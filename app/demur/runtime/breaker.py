"""A circuit breaker: stop calling what keeps failing, and try it again now and then."""

import time

FAILURES_TO_OPEN = 5
PAUSE_S = 2.0


class Breaker:
    def __init__(self) -> None:
        self._failures = 0
        self._next_try = 0.0

    def allows(self) -> bool:
        """While it is open, one call is let through after each pause, even if the last such call still hangs."""
        if self._failures < FAILURES_TO_OPEN:
            return True
        if (now := time.monotonic()) < self._next_try:
            return False
        self._next_try = now + PAUSE_S
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self) -> None:
        self._failures += 1
        if self._failures == FAILURES_TO_OPEN:
            self._next_try = time.monotonic() + PAUSE_S
