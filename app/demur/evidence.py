"""What is known about one answer: its signals, and those that were asked for but failed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

# The two outcomes of a surrogate that judges one proposed answer instead of choosing among letters.
CORRECT, INCORRECT = "correct", "incorrect"


class Cause(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    THROTTLED = "throttled"
    QUOTA_EXHAUSTED = "quota_exhausted"
    UNAUTHORIZED = "unauthorized"
    REJECTED = "rejected"
    SERVER_ERROR = "server_error"
    BAD_RESPONSE = "bad_response"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    UNREADABLE = "unreadable"
    LOW_MASS = "low_mass"
    ANSWER_DISPUTED = "answer_disputed"


@dataclass(frozen=True, slots=True)
class Failure:
    signal: str
    cause: str
    detail: str


@dataclass(frozen=True, slots=True)
class Statement:
    """A model's answer and the confidence that it stated. None stands for "not stated"."""

    answer: str | None
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Evidence:
    """A signal that is absent and has no entry in `failures` was not asked for."""

    answer: str
    stated_confidence: float | None = None
    surrogates: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()

    @property
    def disputed(self) -> bool:
        return any(failure.cause == Cause.ANSWER_DISPUTED for failure in self.failures)
