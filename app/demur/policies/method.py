"""A method makes one confidence out of several signals."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.methods import Reading


@dataclass(frozen=True, slots=True)
class Score:
    """`complete` is false when a signal that the method needs is missing, and the rest had to do."""

    confidence: float
    method: str
    complete: bool
    alpha: float | None = None
    linguistic: float | None = None
    surrogate: float | None = None


class Method(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def reading(self) -> Reading: ...

    @property
    def signals(self) -> SignalSet: ...

    def score(self, evidence: Evidence) -> Score | None:
        """None when the evidence holds nothing that this method can use."""


def fall_back(score: Score | None, evidence: Evidence, left_out: Iterable[SignalName]) -> Score | None:
    """A simpler score, for want of a signal. It is held down to each of those that came, and that it leaves out."""
    supports = {name: support for name in left_out if (support := evidence.support(name)) is not None}
    if not supports:
        return score and replace(score, complete=False)
    lowest = min(supports, key=supports.__getitem__)
    if score and score.confidence <= supports[lowest]:
        return replace(score, complete=False)
    return replace(
        score or Score(0, "", False), confidence=supports[lowest], method=lowest.kind, alpha=None, complete=False
    )
