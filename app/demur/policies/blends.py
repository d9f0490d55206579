"""Methods that put further signals together with a mixture, where there are no labels to fit a stack on."""

from dataclasses import dataclass, replace
from statistics import fmean

from demur.core.evidence import Evidence, SignalSet
from demur.core.methods import Reading
from demur.policies import defaults
from demur.policies.method import Method, Score
from demur.policies.mixture import mix
from demur.signals import registry
from demur.signals.grounding.signal import GROUNDING


@dataclass(frozen=True, slots=True)
class Blend:
    """The mean of some signals, mixed into the first method's confidence. `name` is added to that method's."""

    first: Method
    signals: SignalSet
    weight: float
    name: str
    reading: Reading = "answer"

    def needs(self, *, has_options: bool) -> SignalSet:
        return self.first.needs(has_options=has_options) | self.signals

    def score(self, evidence: Evidence) -> Score | None:
        score = self.first.score(evidence)
        if score is None or not score.complete or self.signals.missing_from(evidence):
            return score and replace(score, complete=False)
        support = fmean(registry.confidence(evidence, name, self.reading) or 0.0 for name in self.signals)
        confidence = mix(score.confidence, support, self.weight)
        return replace(score, confidence=confidence, method=f"{score.method}+{self.name}")


@dataclass(frozen=True, slots=True)
class Grounded:
    """For answers from passages. Other signals can lower the confidence that grounding gives, and never raise it."""

    others: Method | None
    name: str = "grounding"
    reading: Reading = "answer"

    def needs(self, *, has_options: bool) -> SignalSet:
        own = SignalSet.of([GROUNDING.named()])
        return own if self.others is None else own | self.others.needs(has_options=has_options)

    def score(self, evidence: Evidence) -> Score | None:
        found = GROUNDING.found_in(evidence)
        others = None if self.others is None else self.others.score(evidence)
        if found is None:
            return others and replace(others, complete=False)
        support = min(GROUNDING.confidence(found, evidence.answer), GROUNDING.ceiling(found))
        if others is None:
            return Score(support, self.name, complete=self.others is None)
        confidence = min(support, mix(support, others.confidence, defaults.WEIGHT_BESIDE_GROUNDING))
        return replace(others, confidence=confidence, method=f"{self.name}+{others.method}")
