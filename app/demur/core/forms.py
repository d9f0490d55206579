"""The sort of a request. Those of one form are scored alike, so a fitted policy is for the forms of its records."""

from dataclasses import dataclass
from typing import Literal, Self, cast, get_args

# Where the answer and its confidence came from: both from the main model, the answer from the caller, or both.
Origin = Literal["generated", "followed_up", "stated"]
Kind = Literal["options", "classes", "free_text"]
Extra = Literal["chat", "context", "json", "call", "images"]


@dataclass(frozen=True, slots=True)
class Form:
    origin: Origin
    kind: Kind
    extras: frozenset[Extra] = frozenset()

    @classmethod
    def parse(cls, stored: str) -> Self:
        """Release 0.1 had a word of its own for a context that came as a list."""
        origin, _, rest = stored.replace("passages", "context").partition(", ")
        kind, *extras = rest.split(", ")
        return cls(cast(Origin, origin), cast(Kind, kind), frozenset(cast(list[Extra], extras)))

    def __str__(self) -> str:
        return ", ".join([self.origin, self.kind, *(each for each in get_args(Extra) if each in self.extras)])

    @property
    def is_exam(self) -> bool:
        """One question with options, and at most a context."""
        return self.kind != "free_text" and self.extras <= {"context"}
