"""A route is what Demur does for one name that callers use: whom to ask, and what to decide by."""

from dataclasses import dataclass
from functools import cached_property

from demur.core.case import Case
from demur.core.evidence import SignalSet
from demur.core.stamps import RETRIES, Stamp
from demur.policies.defaults import Defaults
from demur.policies.policy import Policy
from demur.signals import registry
from demur.signals.base import Setup


@dataclass(frozen=True)
class Route:
    """A route without a main model has no `name`. `label` stands for it in metrics."""

    name: str | None
    label: str
    setup: Setup
    defaults: Defaults
    # Those that every decision gathers, whether or not its policy uses them.
    listed: SignalSet
    configured: Policy | None = None
    defers_unmatched: bool = False
    retries: str = "0"  # how many, by whom and in what words

    @property
    def usual_signals(self) -> SignalSet:
        return self.defaults.configured | self.listed | (self.configured.signals if self.configured else SignalSet())

    @cached_property
    def stamp(self) -> Stamp:
        return registry.stamp(self.usual_signals, self.setup) | {RETRIES: self.retries}

    def everything_for(self, case: Case) -> SignalSet:
        """What an audit gathers."""
        fitted = self.configured.signals if self.configured and case.form in self.configured.forms else SignalSet()
        return fitted | self.defaults.for_an_audit(case) | self.listed
