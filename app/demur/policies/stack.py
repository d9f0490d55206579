"""The methods that go beyond the paper. Pure arithmetic, shared by serving and evaluation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from demur.core.evidence import Evidence, Wants
from demur.policies import defaults
from demur.policies.mixture import Mixture, Reading, Score, mix, opinion_support, read_surrogate, self_consistency

# A stated 1.0 is a round number. A surrogate's 0.9999 means something by its last digits.
_STATED_MARGIN = 0.01
_SURROGATE_MARGIN = 1e-6


def features(evidence: Evidence, signals: Wants, reading: Reading) -> dict[str, float]:
    """The stack's inputs, for those of `signals` that are present. Policy files hold these names."""
    found = {}
    if signals.linguistic and evidence.stated_confidence is not None:
        found["linguistic"] = _logit(evidence.stated_confidence, _STATED_MARGIN)
    if signals.samples and evidence.samples:
        found["samples"] = self_consistency(evidence, hybrid=True)
    for name in signals.surrogates:
        if probabilities := evidence.surrogates.get(name):
            found[f"surrogate:{name}"] = _logit(
                read_surrogate(probabilities, evidence.answer, reading), _SURROGATE_MARGIN
            )
            # How sure the surrogate is of anything tells how easy the question is.
            found[f"surrogate_top:{name}"] = _logit(max(probabilities.values()), _SURROGATE_MARGIN)
    for name in signals.opinions:
        if (opinion := evidence.opinions.get(name)) and opinion.confidence is not None:
            agrees, sureness = opinion.answer == evidence.answer, _logit(opinion.confidence, _STATED_MARGIN)
            found[f"opinion:{name}"] = 1.0 if agrees else -1.0
            found[f"opinion_agreeing:{name}"] = sureness if agrees else 0.0
            found[f"opinion_differing:{name}"] = 0.0 if agrees else sureness
    return found


@dataclass(frozen=True, slots=True)
class Stack:
    """A logistic model over the signals, whose confidence is the probability that the answer is right."""

    signals: Wants
    intercept: float
    weights: Mapping[str, float]
    reading: Reading = "answer"
    name: Literal["stacked"] = "stacked"

    def wants(self, *, has_options: bool) -> Wants:
        return self.signals

    def score(self, evidence: Evidence) -> Score | None:
        """Nothing is put in for a missing signal: what is left goes through the plain mixture instead."""
        plain = Mixture(self.signals.surrogates, defaults.ALPHA, self.reading).score(evidence)
        if self.signals.unmet_by(evidence):
            return plain and replace(plain, complete=False)
        found = features(evidence, self.signals, self.reading)
        log_odds = math.fsum([self.intercept, *(weight * found[name] for name, weight in self.weights.items())])
        confidence = 0.5 + 0.5 * math.tanh(log_odds / 2)  # the logistic function, in a form that can't overflow
        inputs = (plain.linguistic, plain.surrogate) if plain else (None, None)
        return Score(confidence, self.name, True, None, *inputs)


@dataclass(frozen=True, slots=True)
class Blend:
    """Opinions without a fitted policy: their mean support is mixed into the first method's confidence."""

    first: Mixture
    opinions: tuple[str, ...]
    weight: float

    def wants(self, *, has_options: bool) -> Wants:
        return self.first.wants(has_options=has_options) | Wants(opinions=self.opinions)

    def score(self, evidence: Evidence) -> Score | None:
        score = self.first.score(evidence)
        if score is None or not score.complete or Wants(opinions=self.opinions).unmet_by(evidence):
            return score and replace(score, complete=False)
        support = fmean([opinion_support(evidence.opinions[name], evidence) for name in self.opinions])
        return replace(score, confidence=mix(score.confidence, support, self.weight), method=f"{score.method}+opinions")


def _logit(probability: float, margin: float) -> float:
    kept = min(max(probability, margin), 1 - margin)
    return math.log(kept / (1 - kept))
