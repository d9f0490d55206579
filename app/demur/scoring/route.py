"""A route is what Demur does for one name that callers use: whom to ask, and how to decide."""

from dataclasses import dataclass, field
from functools import cached_property

from demur.core.evidence import SignalSet
from demur.core.stamps import Stamp
from demur.core.task import Task
from demur.policies.policy import Policy
from demur.scoring.unfitted import Unfitted
from demur.signals import formats, registry
from demur.signals.base import Setup
from demur.signals.grounding.signal import GROUNDING
from demur.signals.surrogate.rivals import RIVALS
from demur.signals.surrogate.signal import SURROGATE


@dataclass(frozen=True)
class Route:
    """A route without a main model has no `name`. `label` stands for it in metrics."""

    name: str | None
    label: str
    setup: Setup
    unfitted: Unfitted
    # Every signal that is configured. An audit gathers them all, so that a later fit can choose among them.
    configured: SignalSet
    # Those that every decision gathers, whether or not its policy uses them.
    listed: SignalSet = field(default_factory=SignalSet)
    fitted: Policy | None = None
    defers_unmatched: bool = False

    @property
    def policy(self) -> Policy:
        """The one to describe the route by."""
        return self.fitted or self.unfitted.usual

    def policy_for(self, task: Task) -> Policy:
        """A policy that was fitted on answers from passages, say, has nothing to go on for a task without any."""
        if self.fitted and self.can_apply(self.fitted, task):
            return self.fitted
        return self.unfitted.for_task(task)

    def always_for(self, task: Task) -> SignalSet:
        """A plain question costs the calls that it is configured to. For a chat, rivals are looked for unasked."""
        if task.traits and RIVALS.applies(task, self.setup):
            return self.listed | SignalSet.of(map(RIVALS.named, self.setup.own_surrogates))
        return self.listed

    def everything_for(self, task: Task) -> SignalSet:
        configured, unfitted = self.configured, self.unfitted.for_task(task).signals
        if GROUNDING.applies(task, self.setup):  # the unfitted policy knows which surrogates can read the passages
            configured = configured.without(SURROGATE.name)
        return self.policy_for(task).signals | configured | unfitted | self.always_for(task)

    @cached_property
    def stamp(self) -> Stamp:
        unfitted = self.unfitted.free_text.signals | self.unfitted.short_passages.signals
        rivals = SignalSet.of(map(RIVALS.named, self.setup.own_surrogates))
        return registry.stamp(self.policy.signals | self.configured | self.listed | unfitted | rivals, self.setup)

    def can_apply(self, policy: Policy, task: Task) -> bool:
        return all(
            registry.KINDS[name.kind].applies(task, self.setup) for name in formats.without_own_field(policy.signals)
        )
