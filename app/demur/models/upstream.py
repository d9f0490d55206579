"""An upstream is a configured model that Demur calls."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from demur.models.guard import Guard

Adapter = TypeVar("Adapter", covariant=True)


@dataclass(frozen=True, slots=True)
class Upstream(Generic[Adapter]):
    """`name` is the operator's name for it, and `model` its server's.

    `identity` is a fingerprint of the settings that could change its replies. `server` says where it is served.
    """

    name: str
    model: str
    adapter: Adapter
    guard: Guard
    identity: str
    server: str
