"""A checker: a model that says whether one text supports another. Nothing here imports PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

DEFAULT_CHECKER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"


@dataclass(frozen=True)
class Pair:
    """The evidence, and the sentence that is judged by it."""

    premise: str
    hypothesis: str


@dataclass(frozen=True)
class Entailment:
    """Two probabilities. What they leave of 1 is the chance that the premise says neither.

    A model with only two labels, as the default is, does not tell contradiction from silence: its `contradicts` is 0.
    """

    supports: float
    contradicts: float


class Checker(Protocol):
    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        """One result for each pair, in their order."""

    async def check(self) -> None:
        """Return when the checker is ready to judge, or raise the reason why it can't."""
