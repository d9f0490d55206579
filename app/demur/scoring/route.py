"""A route is what Demur does for one name that callers use: whom to ask, and how to decide."""

from dataclasses import dataclass, field
from functools import cached_property

from demur.core.evidence import SignalSet
from demur.core.stamps import Stamp
from demur.policies.policy import Policy
from demur.signals import registry
from demur.signals.base import Setup


@dataclass(frozen=True)
class Route:
    """A route without a main model has no `name`. `label` stands for it in metrics."""

    name: str | None
    label: str
    setup: Setup
    policy: Policy
    # Every signal that is configured. An audit gathers them all, so that a later fit can choose among them.
    everything: SignalSet
    # Those that every decision gathers, whether or not its policy uses them.
    always: SignalSet = field(default_factory=SignalSet)

    @cached_property
    def stamp(self) -> Stamp:
        return registry.stamp(self.everything, self.setup)
