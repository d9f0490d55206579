"""Why a signal that was asked for is not there."""

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    CIRCUIT_OPEN = "circuit_open"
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
    ANSWER_UNMATCHED = "answer_unmatched"
    UNKNOWN_LANGUAGE = "unknown_language"
    # An audit's further signal, which is asked for after the decision, and has not come.
    NOT_GATHERED = "not_gathered"


# The model did reply, and was paid for it. Asking again would most likely buy the same reply.
SETTLED_CAUSES = frozenset(
    {Cause.REFUSED, Cause.UNREADABLE, Cause.ANSWER_DISPUTED, Cause.ANSWER_UNMATCHED, Cause.UNKNOWN_LANGUAGE}
)


@dataclass(frozen=True, slots=True)
class Failure:
    signal: str
    cause: str
    detail: str
    source: str | None = None  # the model or surrogate, by its configured name
