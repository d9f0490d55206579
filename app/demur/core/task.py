"""A task is what the model was asked: messages, passages, and options if there are any."""

import hashlib
import json
import string
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

LETTERS = string.ascii_uppercase
MAX_OPTIONS = 200

MessageRole = Literal["system", "developer", "user", "assistant", "tool"]
# The ways in which a request can go beyond a question, one context and an answer in text.
Trait = Literal["chat", "passages", "json"]


@dataclass(frozen=True, slots=True)
class Message:
    role: MessageRole
    text: str


@dataclass(frozen=True, slots=True)
class Passage:
    """Its text is kept as it was sent, since offsets count in it. `id` is the caller's own."""

    text: str
    id: str | None = None


@dataclass(frozen=True)
class Task:
    """`options` maps each label to its text. A label is a letter or, past 26 options, the text itself."""

    messages: tuple[Message, ...]
    passages: tuple[Passage, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    traits: tuple[Trait, ...] = ()

    @classmethod
    def single(cls, question: str, options: Mapping[str, str] | None = None, context: str | None = None) -> "Task":
        """The simplest task: one question, perhaps with options and one passage."""
        passages = (Passage(context),) if context and context.strip() else ()
        return cls((Message("user", question),), passages, options or {})

    @property
    def question(self) -> str:
        """What the user said last."""
        return next((each.text for each in reversed(self.messages) if each.role == "user"), "")

    @property
    def context(self) -> str | None:
        """The passages as one text."""
        return "\n\n".join(each.text.strip() for each in self.passages) or None

    @property
    def history(self) -> tuple[Message, ...]:
        """The conversation, less the question where that is its last message."""
        ends_with_question = bool(self.messages) and self.messages[-1].role == "user"
        return self.messages[:-1] if ends_with_question else self.messages

    @property
    def all_passages(self) -> tuple[Passage, ...]:
        """What an answer can be checked against: the passages, and then the results of tools."""
        return (*self.passages, *(Passage(each.text) for each in self.messages if each.role == "tool"))

    @cached_property
    def id(self) -> str:
        """The same for a repeated task. Stored records depend on it, so it must never change."""
        identity: list[object] = [self.question, dict(self.options), self.context]
        if self.history:
            identity.append([(each.role, each.text) for each in self.messages])
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]

    @cached_property
    def lettered(self) -> bool:
        return bool(self.options) and all(len(label) == 1 and label in LETTERS for label in self.options)

    @property
    def has_twins(self) -> bool:
        return len({tuple(text.split()) for text in self.options.values()}) < len(self.options)

    def text_of(self, answer: str) -> str:
        return self.options.get(answer, answer)

    def same_answer(self, one: str, other: str) -> bool:
        """Options that repeat a text are one answer. Their case counts: Co is not CO."""
        if self.options:
            return self.text_of(one).split() == self.text_of(other).split()
        return _bare(one) == _bare(other)

    def pool(self, probabilities: Mapping[str, float], answer: str) -> dict[str, float]:
        """Gather the probability of a repeated option on one letter: the answer's, or else the first."""
        pooled = dict.fromkeys(probabilities, 0.0)
        for label, probability in probabilities.items():
            keeper = next(each for each in (answer, *probabilities) if self.same_answer(each, label))
            pooled[keeper] = min(1.0, pooled[keeper] + probability)
        return pooled


def _bare(free_text: str) -> list[str]:
    return unicodedata.normalize("NFC", free_text).casefold().strip().strip("\"'“”").rstrip(".!").split()
