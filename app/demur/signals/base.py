"""What a kind of signal has to say for itself. Its `Observation` says the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast

from demur.core.case import Case
from demur.core.evidence import Evidence, Observation, SignalName
from demur.core.failures import Failure
from demur.core.methods import DEFAULT_SAMPLES, Grounded
from demur.core.task import Task
from demur.models.base import Surrogate
from demur.models.upstream import Upstream
from demur.signals.checking import CheckingModel
from demur.signals.main_model.asking import ChatModel

Found = TypeVar("Found", bound=Observation)

Role = Literal["main model", "opinion", "surrogate", "checker", "nobody"]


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
    checker: CheckingModel
    grounded: Grounded = "auto"
    samples: int = DEFAULT_SAMPLES

    def require_main(self) -> ChatModel:
        assert self.main is not None, "without a main model, nothing is wanted of one"
        return self.main

    def sources(self, role: Role) -> Sequence[str]:
        """Who gives a signal when the configuration names only its kind. An opinion is always named."""
        if role == "opinion" or (role == "main model" and self.main is None):
            return ()
        return self.own_surrogates if role == "surrogate" else ("",)

    def upstream(self, role: Role, source: str) -> Upstream[Any] | None:
        match role:
            case "main model":
                return self.require_main().upstream
            case "opinion":
                return self.model_named(source).upstream
            case "surrogate":
                return self.surrogates[source]
            case "checker":
                return self.checker.upstream
            case "nobody":
                return None


@dataclass(frozen=True, slots=True)
class Query:
    """One request for a signal. `source` says which model is to give it, for a kind that several can give."""

    case: Case
    evidence: Evidence
    setup: Setup
    source: str = ""
    draws: int = 1

    @property
    def task(self) -> Task:
        return self.case.task

    @property
    def answer(self) -> str:
        return self.evidence.answer


class Signal(Generic[Found]):
    """A kind of evidence. It keeps no state. A subclass gives the first three attributes, and `observe`."""

    name: str
    observation: type[Found]
    # By the name of each feature that it gives a stack. Policy files hold these names.
    priors: Mapping[str, Prior]
    asks: Role = "nobody"
    cacheable: bool = True

    async def observe(self, query: Query) -> Found | Failure | None:
        """Raise UpstreamError when a model fails. Return a Failure, in Demur's own words, for one that asking again
        would only repeat, and None where the signal turns out not to apply."""
        raise NotImplementedError

    def applies(self, case: Case) -> bool:
        return True

    def needs_answer(self, task: Task) -> bool:
        """If not, it is asked while the main model is still answering."""
        return True

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        """What would change what its numbers mean. The keys begin with "KIND SOURCE": see `stamps.part_behind`."""
        return {}

    def named(self, source: str = "") -> SignalName:
        return SignalName(self.name, source)

    def found_in(self, evidence: Evidence, source: str = "") -> Found | None:
        return cast(Found | None, evidence.observations.get(self.named(source)))
