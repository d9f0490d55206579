"""Tells an upstream that has stopped answering from one that was not given enough time."""

from collections import deque

_REMEMBERED_CALLS = 32


class SilenceWatch:
    """Times are seconds on any one clock."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._durations: deque[float] = deque(maxlen=_REMEMBERED_CALLS)
        self._last_reply = float("-inf")
        self._newest_answered = float("-inf")  # when that call started

    def answered(self, started: float, now: float) -> None:
        self._durations.append(now - started)
        self._last_reply = now
        self._newest_answered = max(self._newest_answered, started)

    def is_silent(self, started: float, now: float) -> bool:
        """Whether it has answered nobody for too long, while the call that began at `started` waited."""
        return now - max(started, self._last_reply) >= self._patience_s

    def has_passed_over(self, started: float, now: float) -> bool:
        """Whether that call has waited too long while much later ones were answered, so that no queue explains it."""
        return now - started >= self._patience_s and self._newest_answered - started >= self._patience_s / 2

    @property
    def _patience_s(self) -> float:
        """Twice its slowest recent call. The upper limit is within what a request leaves for its models."""
        if not self._durations:
            return self._timeout_s / 2
        return min(max(2 * max(self._durations), 0.25 * self._timeout_s), 0.7 * self._timeout_s)
