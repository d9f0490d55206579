"""The one place that chooses a request's policy."""

from collections.abc import Collection

from demur.core.case import Case
from demur.core.evidence import SignalName
from demur.core.stamps import Stamp, differences
from demur.policies.defaults import Defaults
from demur.policies.policy import Policy
from demur.signals.registry import KINDS


def choose_policy(
    case: Case,
    stamp: Stamp,
    *,
    live: Policy | None,
    configured: Policy | None,
    defaults: Defaults,
    distrusted: Collection[SignalName] = (),
) -> Policy:
    """The one that the ledger has live, or else the file that the configuration names, or else the default.

    `stamp` is that of the models and prompts in use. `distrusted` are the judges that have failed the screen.
    """
    for policy in (live, configured):
        if policy and _knows(policy, case, stamp):
            return policy
    return defaults.for_case(case, frozenset(distrusted))


def _knows(policy: Policy, case: Case, stamp: Stamp) -> bool:
    """A fitted policy knows only the forms of request and the signals that it was fitted on."""
    return (
        case.form in policy.forms
        and not differences(policy.stamp, stamp)
        and all(KINDS[name.kind].applies(case) for name in policy.signals)
    )
