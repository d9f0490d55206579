"""What a kind of signal has to say for itself. The cache, ledger, records, stack, screen and metrics ask only this."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from demur.core.evidence import Evidence, Observation, SignalName
from demur.core.failures import Failure
from demur.core.methods import DEFAULT_SAMPLES, Reading
from demur.core.parts import Part
from demur.core.task import Task
from demur.models.base import Surrogate
from demur.models.upstream import Upstream
from demur.signals.checking import CheckingModel
from demur.signals.main_model.asking import ChatModel
from demur.signals.parts import PartFinding

Found = TypeVar("Found", bound=Observation)

# A stated 1.0 is a round number, not a certainty.
STATED_MARGIN = 0.01


class Prior(NamedTuple):
    """What a feature is expected to weigh before there are labels, in log-odds per standard deviation of the feature.

    A few hundred labels bend it, and many thousands forget it.
    """

    mean: float
    spread: float


@dataclass(frozen=True, slots=True)
class Setup:
    """The models that signals can ask about one main model's answers, and the operator's instructions to them."""

    main: ChatModel | None
    instructions: str | None
    surrogates: Mapping[str, Upstream[Surrogate]]
    model_named: Callable[[str], ChatModel]
    own_surrogates: tuple[str, ...]  # those that this model's configuration names
    checker: CheckingModel | None = None
    samples: int = DEFAULT_SAMPLES

    def require_main(self) -> ChatModel:
        assert self.main is not None, "without a main model, nothing is wanted of one"
        return self.main

    def require_checker(self) -> CheckingModel:
        assert self.checker is not None, "without a checker, no signal that needs one applies"
        return self.checker


@dataclass(frozen=True, slots=True)
class Query:
    """One request for a signal. `source` says which model is to give it, for a kind that several can give."""

    task: Task
    evidence: Evidence
    setup: Setup
    source: str = ""
    draws: int = 1

    @property
    def answer(self) -> str:
        return self.evidence.answer


@dataclass(frozen=True, slots=True)
class Subject:
    """What an explanation is about. `parts` is empty unless some signal judged them."""

    task: Task
    answer: str
    parts: Sequence[Part]
    threshold: float


class Signal(Protocol[Found]):
    """A kind of evidence. It keeps no state. A subclass gives the three attributes, `observe` and `confidence`."""

    name: str
    observation: type[Found]
    # By the name of each feature that it gives the stack. Policy files hold these names.
    priors: Mapping[str, Prior]
    cacheable: bool = True
    # Its explanation points at something, such as a sentence or a rival, and so comes first.
    is_specific: bool = False

    async def observe(self, query: Query) -> Found | Failure:
        """Raise UpstreamError when a model fails. Return a Failure, in Demur's own words, for a finding that asking
        again would only repeat."""

    def confidence(self, found: Found, answer: str, reading: Reading) -> float:
        """The observation as one number from 0 to 1, which is higher where the answer is more likely to be right."""

    def features(self, found: Found, answer: str, reading: Reading) -> Mapping[str, float]:
        return {self.name: logit(self.confidence(found, answer, reading), STATED_MARGIN)}

    def ceiling(self, found: Found) -> float:
        """The highest confidence that other signals may raise the answer to."""
        return 1.0

    def parts(self, found: Found) -> Sequence[PartFinding]:
        """One for each of the answer's parts, if it judges them."""
        return ()

    def explain(self, found: Found, source: str, subject: Subject) -> str:
        """One sentence."""
        return f"The {self.named(source)} signal gives {self.confidence(found, subject.answer, 'answer'):.0%}."

    def applies(self, task: Task, setup: Setup) -> bool:
        return True

    def needs_answer(self, task: Task) -> bool:
        """If not, it is asked while the main model is still answering."""
        return True

    def sources(self, setup: Setup) -> Sequence[str]:
        """Who gives it when the configuration names the kind alone."""
        return [""]

    def upstream(self, source: str, setup: Setup) -> Upstream[Any] | None:
        """The model that it calls, if it calls one."""
        return None

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        """What would change what its numbers mean. The keys begin with "KIND SOURCE": see `stamps.part_behind`."""
        return {}

    def align(self, found: Found, task: Task, answer: str) -> Found:
        """Restate the observation in terms of the answer, once that is known, so that policies need no task."""
        return found

    def label(self, source: str) -> str:
        """Its name in the screen's results."""
        return str(self.named(source))

    def named(self, source: str = "") -> SignalName:
        return SignalName(self.name, source)

    def found_in(self, evidence: Evidence, source: str = "") -> Found | None:
        return cast(Found | None, evidence.observations.get(self.named(source)))

    def by_source(self, evidence: Evidence) -> dict[str, Found]:
        own = {name.source: each for name, each in evidence.observations.items() if name.kind == self.name}
        return cast(dict[str, Found], own)


def logit(probability: float, margin: float) -> float:
    kept = min(max(probability, margin), 1 - margin)
    return math.log(kept / (1 - kept))
