"""The stack: a method that is fitted on labels. Pure arithmetic, shared by serving and evaluation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from demur.core.evidence import Evidence, SignalSet
from demur.core.methods import Reading
from demur.core.odds import logistic
from demur.policies.method import Score, fall_back
from demur.policies.mixture import ALPHA, Mixture
from demur.signals import registry
from demur.signals.clearing import uncleared
from demur.signals.surrogate.signal import SURROGATE


@dataclass(frozen=True)
class Stack:
    """A logistic model over the signals, whose confidence is the probability that the answer is right."""

    signals: SignalSet
    intercept: float
    weights: Mapping[str, float]
    reading: Reading = "answer"
    name: Literal["stacked"] = "stacked"

    def score(self, evidence: Evidence) -> Score | None:
        """Nothing is put in for a missing signal: what is left goes through the plain mixture instead."""
        plain = self._plain_mixture.score(evidence)
        if self.signals.missing_from(evidence):
            return fall_back(
                plain, evidence, (name for name in self.signals if name not in self._plain_mixture.signals)
            )
        found = registry.features(evidence, self.signals, self.reading)
        log_odds = math.fsum([self.intercept, *(weight * found[name] for name, weight in self.weights.items())])
        contradicted = [each.confidence or 0.0 for each in uncleared(evidence.only(self.signals)) if each.contradicted]
        confidence = min([logistic(log_odds), *contradicted])
        if plain is None:
            return Score(confidence, self.name, complete=True)
        return Score(confidence, self.name, complete=True, linguistic=plain.linguistic, surrogate=plain.surrogate)

    @cached_property
    def _plain_mixture(self) -> Mixture:
        return Mixture(self.signals.sources(SURROGATE.name), ALPHA, self.reading)
