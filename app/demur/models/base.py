"""What scoring needs from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from demur.signals.prompts import Prompt


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    usage: Usage
    truncated: bool = False
    refused: bool = False


@dataclass(frozen=True, slots=True)
class LetterScores:
    """Log-probabilities over the whole vocabulary, not yet normalised over the letters."""

    log_probabilities: Mapping[str, float]
    usage: Usage


class MainModel(Protocol):
    async def complete(self, prompt: Prompt, temperature: float = 0.0) -> Completion: ...


class Surrogate(Protocol):
    async def score_letters(self, prompt: Prompt, letters: Sequence[str]) -> LetterScores: ...

    async def check(self) -> None:
        """Raise UpstreamError unless scoring can work."""
