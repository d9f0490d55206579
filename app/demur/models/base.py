"""What signals need from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from demur.core.task import JsonSchema, Message
from demur.models.relay import Relay, Relayed


@dataclass(frozen=True, slots=True)
class Settings:
    """How a main model is to reply. All but the temperature are hints.

    `schema` is asked of a server that takes one. The reply may still be any text, so the prompt must ask for it too.
    The other two are for a model inside the gateway.
    `reply_start` is how the reply should begin: writing it for a small model keeps that model to the form.
    `shared_prefix` is the start that the last message has in common with other calls, and is worth caching.
    """

    temperature: float = 0.0
    reply_start: str = ""
    shared_prefix: str = ""
    schema: JsonSchema | None = None
    more_tokens: int = 0  # for a longer reply than the profile is meant for


@dataclass(frozen=True, slots=True)
class Prompt:
    """`fixed` is the same from one task to the next. It leads, so that a prefix cache can hold it."""

    fixed: str
    variable: str

    @property
    def text(self) -> str:
        return self.fixed + self.variable


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True, slots=True)
class Completion:
    """`context_full` says that it was `truncated` for want of room beside the prompt, and not by its own limit."""

    text: str
    usage: Usage
    truncated: bool = False
    refused: bool = False
    context_full: bool = False


@dataclass(frozen=True, slots=True)
class LetterScores:
    """Log-probabilities over the whole vocabulary, not yet normalised over the letters."""

    log_probabilities: Mapping[str, float]
    usage: Usage


class MainModel(Protocol):
    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion: ...

    async def relay(self, relay: Relay) -> Relayed:
        """Answer a caller's own request."""


class Surrogate(Protocol):
    async def score_letters(self, prompt: Prompt, letters: Sequence[str]) -> LetterScores: ...

    async def check(self) -> None:
        """Raise UpstreamError unless scoring can work."""
