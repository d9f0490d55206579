"""What is known about one answer: the signals that were observed, and those that were asked for but failed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator

from demur.core.failures import Cause, Failure
from demur.core.findings import Finding, PartScore
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.task import Task
from demur.core.validation import Probability

# The two outcomes of a surrogate that judges one proposed answer instead of choosing among letters.
CORRECT, INCORRECT = "correct", "incorrect"
# Stands where text was, in what is stored without text.
NOT_STORED = "[not stored]"

# Gives the stand-in for an answer that is not to be stored.
HideAnswer = Callable[[str], str]


class SignalName(NamedTuple):
    """A kind of signal and, where several models can give that kind, the configured name of the one that does."""

    kind: str
    source: str = ""

    @classmethod
    def parse(cls, written: str) -> "SignalName":
        kind, _, source = written.partition(":")
        return cls(kind, source)

    def __str__(self) -> str:
        return f"{self.kind}:{self.source}" if self.source else self.kind


@dataclass(frozen=True, slots=True)
class Statement:
    """A model's answer and the confidence that it stated. None stands for "not stated"."""

    answer: str | None
    confidence: Probability | None

    def without_text(self, hide: HideAnswer) -> Self:
        return replace(self, answer=self.answer and hide(self.answer))

    def aligned(self, task: Task, answer: str) -> Self:
        """An option that repeats the answer's text counts as the answer."""
        is_twin = task.lettered and task.same_answer(self.answer or "", answer)
        return replace(self, answer=answer) if is_twin else self


def _as_part_score(stored: Any) -> Any:
    """Release 0.1 stored a bare confidence for a part."""
    return stored if isinstance(stored, dict | PartScore) else PartScore(stored)


@dataclass(frozen=True)
class Observation:
    """What a signal found. Each kind of signal has a subclass with its own fields, which gives at least `support`."""

    # One for each of the answer's parts, if the signal judges them.
    parts: tuple[Annotated[PartScore, BeforeValidator(_as_part_score)], ...] = field(default=(), kw_only=True)
    findings: tuple[Finding, ...] = field(default=(), kw_only=True)

    @property
    def draws(self) -> int:
        """How many independent replies it holds."""
        return 1

    def support(self, answer: str, reading: Reading = "answer") -> float:
        """One number from 0 to 1, which is higher where the answer is more likely to be right."""
        raise NotImplementedError

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        """What a stack weighs, in the order of the signal's `priors`."""
        return [logit(self.support(answer, reading))]

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        """One sentence."""
        return f"The {name} signal gives {self.support(answer):.0%}."

    def aligned(self, task: Task, answer: str) -> Self:
        """In terms of the answer, once that is known, so that policies need no task."""
        return self

    def without_text(self, hide: HideAnswer) -> Self:
        """Only numbers are kept. A subclass that knows a string to be harmless has to say so here."""
        return replace(self, **{each.name: _numbers_in(getattr(self, each.name), hide) for each in fields(self)})


def _numbers_in(value: Any, hide: HideAnswer) -> Any:
    match value:
        case None | int() | float() | PartScore():
            return value
        case Finding():
            return replace(value, message=NOT_STORED)
        case Statement():
            return value.without_text(hide)
        case tuple() | list():
            return type(value)(_numbers_in(each, hide) for each in value)
        case Mapping():
            return {}  # its keys may be text
        case _:
            return NOT_STORED


@dataclass(frozen=True, slots=True)
class Evidence:
    """A signal that is in neither `observations` nor `failures` was not asked for, or does not apply.

    An empty `answer` is one that the main model has still to give.
    """

    answer: str
    observations: Mapping[SignalName, Observation] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    broken_rules: tuple[Finding, ...] = ()

    @property
    def disputed(self) -> bool:
        return self.failed_for(Cause.ANSWER_DISPUTED)

    def failed_for(self, cause: Cause) -> bool:
        return any(failure.cause == cause for failure in self.failures)

    def failure_of(self, name: SignalName) -> Failure | None:
        own = (each for each in self.failures if each.signal == name.kind and name.source in ("", each.source))
        return next(own, None)

    def draws(self, name: SignalName) -> int:
        return self.observations[name].draws if name in self.observations else 0

    def support(self, name: SignalName, reading: Reading = "answer") -> float | None:
        """One signal as one number, or None where the evidence lacks it."""
        return self.observations[name].support(self.answer, reading) if name in self.observations else None

    def only(self, signals: "SignalSet") -> "Evidence":
        return replace(self, observations={name: each for name, each in self.observations.items() if name in signals})

    def merged_with(self, others: Iterable["Evidence"]) -> "Evidence":
        answer, observations, failures = self.answer, dict(self.observations), list(self.failures)
        for other in others:
            answer = answer or other.answer
            observations.update(other.observations)
            failures.extend(other.failures)
        failures.sort(key=lambda failure: failure.signal)
        return Evidence(answer, observations, tuple(failures), self.broken_rules)

    def without_text(self, hide: HideAnswer) -> "Evidence":
        observations = {name: each.without_text(hide) for name, each in self.observations.items()}
        failures = tuple(map(without_detail, self.failures))
        return Evidence(hide(self.answer), observations, failures, _numbers_in(self.broken_rules, hide))


def without_detail(failure: Failure) -> Failure:
    """An upstream's message may quote the task."""
    return Failure(failure.signal, failure.cause, NOT_STORED, failure.source)


@dataclass(frozen=True, slots=True)
class SignalSet:
    """Signals to ask for, each with the number of draws that is wanted. That is 1 for all but samples."""

    draws: Mapping[SignalName, int] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Iterable[SignalName]) -> "SignalSet":
        return cls(dict.fromkeys(names, 1))

    def __iter__(self) -> Iterator[SignalName]:
        return iter(self.draws)

    def __contains__(self, name: SignalName) -> bool:
        return name in self.draws

    def __len__(self) -> int:
        return len(self.draws)

    def __or__(self, other: "SignalSet") -> "SignalSet":
        return SignalSet({name: max(self.draws.get(name, 0), other.draws.get(name, 0)) for name in (*self, *other)})

    def sources(self, kind: str) -> tuple[str, ...]:
        return tuple(name.source for name in self if name.kind == kind)

    def without(self, kind: str) -> "SignalSet":
        return SignalSet({name: draws for name, draws in self.draws.items() if name.kind != kind})

    def missing_from(self, evidence: Evidence) -> "SignalSet":
        shortfalls = {name: draws - evidence.draws(name) for name, draws in self.draws.items()}
        return SignalSet({name: shortfall for name, shortfall in shortfalls.items() if shortfall > 0})
