"""What is known about one answer: its signals, and those that were asked for but failed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

# The two outcomes of a surrogate that judges one proposed answer instead of choosing among letters.
CORRECT, INCORRECT = "correct", "incorrect"
# The answer of an opinion that finds a free-text answer wrong.
REJECTED = "[rejected]"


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


@dataclass(frozen=True, slots=True)
class Failure:
    signal: str
    cause: str
    detail: str
    source: str | None = None  # the model or surrogate, by its configured name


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
    opinions: Mapping[str, Statement] = field(default_factory=dict)
    samples: tuple[Statement, ...] = ()
    failures: tuple[Failure, ...] = ()

    @property
    def has_signal(self) -> bool:
        return self.stated_confidence is not None or bool(self.surrogates or self.opinions or self.samples)

    @property
    def disputed(self) -> bool:
        return any(failure.cause == Cause.ANSWER_DISPUTED for failure in self.failures)

    def failed(self, signal: str, source: str | None = None) -> bool:
        return any(each.signal == signal and source in (None, each.source) for each in self.failures)


@dataclass(frozen=True, slots=True)
class Wants:
    """Signals to ask for. It is false when it names none."""

    linguistic: bool = False
    surrogates: tuple[str, ...] = ()
    opinions: tuple[str, ...] = ()
    samples: int = 0

    def __bool__(self) -> bool:
        return bool(self.linguistic or self.surrogates or self.opinions or self.samples)

    def __or__(self, other: "Wants") -> "Wants":
        return Wants(
            self.linguistic or other.linguistic,
            tuple(dict.fromkeys(self.surrogates + other.surrogates)),
            tuple(dict.fromkeys(self.opinions + other.opinions)),
            max(self.samples, other.samples),
        )

    def unmet_by(self, evidence: Evidence) -> "Wants":
        return Wants(
            self.linguistic and evidence.stated_confidence is None,
            tuple(name for name in self.surrogates if name not in evidence.surrogates),
            tuple(name for name in self.opinions if name not in evidence.opinions),
            max(0, self.samples - len(evidence.samples)),
        )
