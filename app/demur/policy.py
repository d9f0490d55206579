"""From evidence to a decision. Serving and evaluation both run this code, and it does no I/O."""

from dataclasses import dataclass
from typing import Literal

from demur.evidence import Evidence
from demur.methods import Mixture, Score

Reason = Literal["low_confidence", "answer_disputed", "signal_unavailable"]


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
        if evidence.disputed and not score.complete:
            return Ruling(score, bar, "answer_disputed")
        if not score.complete:
            if self.fallback_threshold is None:
                return Ruling(score, bar, "signal_unavailable")
            # An outage must not lower the bar that a caller asked for.
            bar = max(self.fallback_threshold, threshold or 0.0)
            return Ruling(score, bar, None if score.confidence >= bar else "signal_unavailable")
        return Ruling(score, bar, None if score.confidence >= bar else "low_confidence")
