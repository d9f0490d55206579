"""A task is what the model was asked: messages, passages, and any options, tools and schema."""

import hashlib
import json
import string
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

LETTERS = string.ascii_uppercase
MAX_OPTIONS = 200

MessageRole = Literal["system", "developer", "user", "assistant", "tool"]
JsonSchema = Mapping[str, Any]

_DIGEST = "sha256:"


@dataclass(frozen=True, slots=True)
class Message:
    """`images` are addresses or data URIs. Once stored, each is only its digest."""

    role: MessageRole
    text: str
    images: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Passage:
    """Its text is kept as it was sent, since offsets count in it. The rest are the caller's names for it."""

    text: str
    id: str | None = None
    title: str | None = None
    url: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.id, self.title, self.url) if name)


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str = ""
    parameters: JsonSchema | None = None


@dataclass(frozen=True)
class Task:
    """`options` maps each label to its text. A label is a letter or, past 26 options, the text itself.

    A search that found nothing gives one blank passage. `schema` is what a reply in JSON has to fit.
    """

    messages: tuple[Message, ...]
    passages: tuple[Passage, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()
    schema: JsonSchema | None = None

    @classmethod
    def single(cls, question: str, options: Mapping[str, str] | None = None, context: str | None = None) -> "Task":
        """The simplest task: one question, perhaps with options and one passage."""
        return cls((Message("user", question),), () if context is None else (Passage(context),), options or {})

    @property
    def question(self) -> str:
        """What the user said last."""
        return next((each.text.strip() for each in reversed(self.messages) if each.role == "user"), "")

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
        """What evidence counts as passages: those of the context, and then the results of tools."""
        return (*self.passages, *(Passage(each.text) for each in self.messages if each.role == "tool"))

    @property
    def images(self) -> list[str]:
        return [image for each in self.messages for image in each.images]

    @property
    def length(self) -> int:
        """In characters."""
        return sum(len(each.text) for each in self.messages) + sum(len(each.text) for each in self.passages)

    @cached_property
    def id(self) -> str:
        """The same for a repeated task. Stored records depend on it, so what a task lacks must never add to it."""
        identity: list[object] = [self.question, dict(self.options), self.context]
        if self.history:
            identity.append([(each.role, each.text) for each in self.messages])
        titles = [(each.title, each.url) for each in self.passages if each.title or each.url]
        if titles or self.images or self.tools or self.schema:
            identity.append([titles, list(map(_digest, self.images)), list(map(asdict, self.tools)), self.schema])
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]

    @cached_property
    def lettered(self) -> bool:
        return bool(self.options) and all(len(label) == 1 and label in LETTERS for label in self.options)

    @property
    def has_twins(self) -> bool:
        return len({tuple(text.split()) for text in self.options.values()}) < len(self.options)

    def without_images(self) -> "Task":
        if not self.images:
            return self
        messages = (replace(each, images=tuple(map(_digest, each.images))) for each in self.messages)
        return replace(self, messages=tuple(messages))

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


def _digest(image: str) -> str:
    return image if image.startswith(_DIGEST) else _DIGEST + hashlib.sha256(image.encode()).hexdigest()


def _bare(free_text: str) -> list[str]:
    return unicodedata.normalize("NFC", free_text).casefold().strip().strip("\"'“”").rstrip(".!").split()
