"""How well the sources support each part of the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from demur.core.case import Case
from demur.core.evidence import Evidence, Observation, SignalName
from demur.core.failures import Cause, Failure
from demur.core.findings import PartScore
from demur.core.methods import Reading
from demur.core.task import Task
from demur.core.validation import Probability
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.grounding.checking import find_contradictions, find_support, weigh_options
from demur.signals.grounding.languages import UnknownLanguageError
from demur.signals.grounding.weights import WEIGHTS_VERSION, Weights, answer_confidence

# An operator's own weights, by the name of their head.
Tuned = Mapping[str, Weights]


@dataclass(frozen=True)
class Grounding(Observation):
    """`confidence` is None where the answer claims nothing."""

    confidence: Probability | None

    @classmethod
    def of(cls, parts: Sequence[PartScore]) -> "Grounding":
        confidences = [each.confidence for each in parts if each.confidence is not None]
        return cls(answer_confidence(confidences) if confidences else None, parts=tuple(parts))

    def reweighed(self, tuned: Tuned) -> "Grounding":
        """A part that the sources contradict stays as it is."""
        if not any(each.head in tuned for each in self.parts):
            return self
        return Grounding.of(
            [
                replace(each, confidence=tuned[each.head].part_confidence(each.features))
                if each.features and each.head in tuned and not each.contradicted
                else each
                for each in self.parts
            ]
        )

    def support(self, answer: str = "", reading: Reading = "answer") -> float:
        """The chance that nothing in the answer is unsupported, which is certain of one that claims nothing."""
        return 1.0 if self.confidence is None else self.confidence

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        if self.confidence is None:
            return "The answer claims nothing that the sources could support or contradict."
        return f"The checker finds it {self.confidence:.0%} likely that the sources support the answer."


class GroundingSignal(Signal[Grounding]):
    name = "grounding"
    observation = Grounding
    priors = {"grounding": Prior(1.0, 0.3)}
    asks = "checker"

    async def observe(self, query: Query) -> Grounding | Failure | None:
        case, checker = query.case, query.setup.checker
        try:
            if case.checking == "support":
                return Grounding.of(await find_support(case, checker))
            parts = await (weigh_options if case.task.options else find_contradictions)(case, checker)
        except UnknownLanguageError as error:
            failure = Failure(self.name, Cause.UNKNOWN_LANGUAGE, str(error), checker.upstream.name)
            return failure if case.checking == "support" else None
        return Grounding.of(parts) if parts else None

    def applies(self, case: Case) -> bool:
        return case.checking != "nothing"

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {
            "grounding": setup.checker.upstream.model,
            "grounding prompt": WEIGHTS_VERSION,
            "grounding settings": ", ".join(setup.checker.languages),
        }


GROUNDING = GroundingSignal()


def reweighed(evidence: Evidence, tuned: Tuned) -> Evidence:
    if not (tuned and (found := GROUNDING.found_in(evidence))):
        return evidence
    return replace(evidence, observations={**evidence.observations, GROUNDING.named(): found.reweighed(tuned)})
