"""When the service tries to certify, and how much of δ each try may use.

The plan is fixed before any label is seen, and its parts add up to less than δ. So, by the union bound, the chance
that *any* look certifies a bad threshold is at most δ, however many there are and though they reuse labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from demur.guarantee.target import Target, fewest_accepted

# One audit in this many is fitted on. The others certify.
FITTED_EVERY = 5

_SMALLEST_LOOK = 75
# Half of δ is spent by the time that this many errors would be allowed. Earlier looks have too few labels to accept
# much at any level, and later ones so many that a small part of δ costs them little.
_ERRORS_AT_HALF = 150


@dataclass(frozen=True, slots=True)
class PlannedLook:
    audits: int
    delta: float


def plan(target: Target) -> Iterator[PlannedLook]:
    """A look each time that the audits double, from the first number that could pass. It has no end."""
    # A false alarm, whose chance is at most δ, starts the plan again. δ(1 − δ)(1 + δ + δ² + …) is δ.
    budget = target.delta * (1 - target.delta)
    spent = 0.0
    for doublings in count():
        audits = _SMALLEST_LOOK * 2**doublings
        due = budget / (1 + (_ERRORS_AT_HALF / (audits * target.max_error)) ** 2)
        if spent or audits - audits // FITTED_EVERY >= fewest_accepted(target.max_error, due):
            yield PlannedLook(audits, due - spent)
            spent = due


def latest_look(target: Target, audits: int) -> PlannedLook | None:
    """The last that this many audits allow. Looks that were missed on the way are not made up."""
    latest = None
    for look in plan(target):
        if look.audits > audits:
            break
        latest = look
    return latest


def on_rescored_audits(look: PlannedLook, failed_setups: int) -> PlannedLook:
    """Set-ups that are tried one after another on the same verdicts share δ: 3/4, 1/8, 1/24, 1/48 and so on."""
    share = 3 / 4 if failed_setups == 0 else 1 / (4 * failed_setups * (failed_setups + 1))
    return PlannedLook(look.audits, share * look.delta)


def next_look(target: Target, audits: int) -> PlannedLook:
    return next(look for look in plan(target) if look.audits > audits)
