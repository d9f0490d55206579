"""From evidence to a decision. Serving and evaluation both run this code, and it does no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from demur.evidence import CORRECT, Evidence

Reading = Literal["answer", "top"]
Reason = Literal["low_confidence", "answer_disputed", "signal_unavailable"]

TIEBREAK_ALPHA = 0.001


def read_surrogate(probabilities: Mapping[str, float], answer: str, reading: Reading) -> float:
    """A verdict has one reading only: being sure that an answer is wrong is no confidence in it."""
    if CORRECT in probabilities:
        return probabilities[CORRECT]
    return max(probabilities.values()) if reading == "top" else probabilities[answer]


def mix(linguistic: float, surrogate: float, alpha: float) -> float:
    return (1 - alpha) * linguistic + alpha * surrogate


@dataclass(frozen=True, slots=True)
class Score:
    confidence: float
    method: str
    alpha: float | None = None
    linguistic: float | None = None
    surrogate: float | None = None


@dataclass(frozen=True, slots=True)
class Mixture:
    surrogate: str
    alpha: float
    reading: Reading = "answer"

    def score(self, evidence: Evidence) -> Score | None:
        """Mix the two signals, or pass on the only one there is."""
        linguistic = evidence.stated_confidence
        if (probabilities := evidence.surrogates.get(self.surrogate)) is None:
            return None if linguistic is None else Score(linguistic, "linguistic", linguistic=linguistic)
        surrogate = read_surrogate(probabilities, evidence.answer, self.reading)
        if linguistic is None:
            return Score(surrogate, "surrogate", surrogate=surrogate)
        method = "tiebreak" if self.alpha == TIEBREAK_ALPHA else "mixture"
        return Score(mix(linguistic, surrogate, self.alpha), method, self.alpha, linguistic, surrogate)


@dataclass(frozen=True, slots=True)
class Ruling:
    """`reason` is why the answer is not accepted, or None when it is."""

    score: Score
    threshold: float
    reason: Reason | None


@dataclass(frozen=True, slots=True)
class Policy:
    method: Mixture
    threshold: float
    fallback_threshold: float | None = None

    def decide(self, evidence: Evidence, threshold: float | None = None) -> Ruling | None:
        """Rule on an answer, or give None when it has no signal at all. `threshold` is the caller's own."""
        if (score := self.method.score(evidence)) is None:
            return None
        bar = self.threshold if threshold is None else threshold
        if evidence.disputed:
            return Ruling(score, bar, "answer_disputed")
        if evidence.failures:
            if self.fallback_threshold is None:
                return Ruling(score, bar, "signal_unavailable")
            # An outage must not lower the bar that a caller asked for.
            bar = max(self.fallback_threshold, threshold or 0.0)
            return Ruling(score, bar, None if score.confidence >= bar else "signal_unavailable")
        return Ruling(score, bar, None if score.confidence >= bar else "low_confidence")
