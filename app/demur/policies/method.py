"""A method makes one confidence out of several signals."""

from dataclasses import dataclass
from typing import Protocol

from demur.core.evidence import Evidence, SignalSet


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
    def needs(self, *, has_options: bool) -> SignalSet: ...

    def score(self, evidence: Evidence) -> Score | None:
        """None when the evidence holds nothing that this method can use."""
