"""Who is calling, and what they may see."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["score", "review", "operate"]


@dataclass(frozen=True, slots=True)
class Caller:
    """A service without keys has one caller, with no name and every role."""

    name: str = ""
    roles: frozenset[Role] = frozenset(get_args(Role))
    requests_per_minute: int | None = None

    @property
    def sees_every_decision(self) -> bool:
        """An application sees only its own."""
        return "review" in self.roles or "operate" in self.roles

    def signature(self, person: str | None, nameless: str) -> str:
        """Who to record: a name that the caller gives is only its word, so the key's goes with it."""
        if person and self.name:
            return f"{person} ({self.name})"
        return person or self.name or nameless


# Demur's own work, such as a command run by the operator.
SERVICE = Caller()
