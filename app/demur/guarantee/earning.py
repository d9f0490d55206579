"""One look: from a model's audits to a certified policy, or to the reason why there is none yet.

Each audit is one draw from the traffic, so a repeated question counts each time, as it does for the alarm.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from demur.core.arrays import Bools
from demur.core.errors import NotCertifiedError
from demur.core.forms import Form
from demur.core.records import Record
from demur.fitting.fitting import Request, fit_parts, scores_under
from demur.fitting.split import FEWEST_OF_A_FORM, Split, one_of_each
from demur.guarantee.alarm import alarm_at
from demur.guarantee.attempt import Attempt, curve_of
from demur.guarantee.certifying import Curve, certify, p_value
from demur.guarantee.looks import FITTED_EVERY, PlannedLook, plan
from demur.guarantee.target import Target
from demur.policies.policy import Policy

_LOOKS_FORESEEN = 8


@dataclass(frozen=True)
class Outcome:
    """`attempt` is None where nothing could be fitted. `audits_needed` is a guess, made after a failure."""

    attempt: Attempt | None
    note: str
    audits_needed: int | None = None

    def certified(self, target: Target) -> Policy | None:
        return self.attempt.certified(target) if self.attempt else None


def look_at(audits: Sequence[Record], request: Request, target: Target, look: PlannedLook) -> Outcome:
    """`audits` are the look's own, in the order drawn. One that was skipped or erased must be marked wrong."""
    notes: list[str] = []
    try:
        fit = fit_parts(_split(audits), request, notes.append)
    except NotCertifiedError as error:
        return Outcome(None, " ".join([*notes, str(error)]))
    attempt = Attempt.of(fit, replace(target, delta=look.delta), aims_delta=True)
    if attempt.passed is None:
        needed = _audits_needed(attempt.curve, target, look)
        outlook = "" if needed else " More audits are unlikely to help: allow more error, or add a stronger signal."
        return Outcome(attempt, " ".join([*notes, f"No threshold passed.{outlook}"]), needed)
    attempt = _unless_carried_by_repeats(attempt, target)
    if attempt.passed is None:
        return Outcome(attempt, " ".join([*notes, "The audits repeat too few questions to certify on."]))
    return Outcome(attempt, " ".join([*notes, "A threshold passed."]))


def unless_broken_since(outcome: Outcome, later: Sequence[Record], target: Target) -> Outcome:
    """The alarm watches only what a policy decides. So audits that came after its look's are held against it here."""
    policy = outcome.certified(target)
    if outcome.attempt is None or policy is None or not is_shown_broken(policy, later, target):
        return outcome
    failed = replace(outcome.attempt, passes=np.zeros_like(outcome.attempt.passes))
    return Outcome(failed, "A threshold passed, but later audits show that it no longer holds.")


def is_shown_broken(policy: Policy, audits: Sequence[Record], target: Target) -> bool:
    """Whether they would have raised the alarm, had it decided them. One that waits counts as right."""
    wrong = np.array([each.correct is False for each in audits], bool)[covered(policy, audits)]
    return alarm_at(wrong, target.max_error, target.delta) is not None


def covered(policy: Policy, audits: Sequence[Record]) -> Bools:
    """Which of these answers it would accept with its guarantee."""
    in_form = np.array([each.form in policy.forms for each in audits], bool)
    accepted: Bools = in_form & (scores_under(policy, audits) >= policy.threshold)
    return accepted


def rests_on(policy: Policy, audits: Sequence[Record], chosen: Sequence[bool]) -> bool:
    """Whether any of the `chosen` among a look's audits was held back from fitting, and is accepted by its policy."""
    held_back = np.arange(len(audits)) % FITTED_EVERY > 0
    return bool((np.array(chosen) & held_back & covered(policy, audits)).any())


def _split(audits: Sequence[Record]) -> Split:
    """An audit's place decides its part, and the fitting part alone decides which forms are covered."""
    answered = [each for each in audits[::FITTED_EVERY] if each.audit is None]
    forms = _forms_to_cover(answered)
    typical = [each for each in answered if each.form in forms]
    held_back = (each for place, each in enumerate(audits) if place % FITTED_EVERY)
    certifying = [each for each in held_back if each.form in forms]
    return Split([each for each in typical if each.evidence.observations], typical, certifying)


def _forms_to_cover(audits: Sequence[Record]) -> set[Form | None]:
    """The commonest, and other common ones that are judged as it is: against sources, or without any."""
    counts = Counter(each.form for each in audits)
    if not counts:
        return set()
    checked = {form for form in counts if form and form.extras & {"context", "call"}}
    ((commonest, _),) = counts.most_common(1)
    common = {form for form, count in counts.items() if count * (FITTED_EVERY - 1) >= FEWEST_OF_A_FORM}
    return {commonest} | {form for form in common if (form in checked) == (commonest in checked)}


def _unless_carried_by_repeats(attempt: Attempt, target: Target) -> Attempt:
    """A burst of one easy question must not earn a promise, so a threshold has to pass on distinct questions too.

    That only takes passes away, so it needs none of δ.
    """
    distinct = one_of_each(attempt.fit.parts.certifying)
    if len(distinct) == len(attempt.fit.parts.certifying):
        return attempt
    once_each = curve_of(attempt.fit.policy, distinct, attempt.curve.grid)
    still_pass = p_value(once_each.wrong, once_each.accepted, target.max_error) <= target.delta
    return replace(attempt, passes=attempt.passes & still_pass)


def _audits_needed(curve: Curve, target: Target, last: PlannedLook) -> int | None:
    if not curve.labels:
        return None
    for look in islice((each for each in plan(target) if each.audits > last.audits), _LOOKS_FORESEEN):
        foreseen = curve.with_labels(curve.labels * look.audits / last.audits)
        if certify(foreseen, replace(target, delta=look.delta)) is not None:
            return look.audits
    return None
