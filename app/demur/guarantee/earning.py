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
from demur.core.records import Record
from demur.fitting import fitting
from demur.fitting.fitting import Fit, Request, scores_under
from demur.fitting.split import FEWEST_OF_A_FORM, Split, form_of_record, one_of_each
from demur.guarantee.certifying import Curve, certify, p_value
from demur.guarantee.looks import FITTED_EVERY, PlannedLook, plan
from demur.guarantee.target import Target
from demur.policies.policy import Policy
from demur.signals.grounding.signal import GROUNDING

_LOOKS_FORESEEN = 8


@dataclass(frozen=True)
class Attempt:
    """`fit` is None where nothing could be fitted. `audits_needed` is a guess, made after a failure."""

    fit: Fit | None
    note: str
    audits_needed: int | None = None

    @property
    def certified(self) -> bool:
        return self.fit is not None and self.fit.passed is not None


def attempt(audits: Sequence[Record], request: Request, target: Target, look: PlannedLook) -> Attempt:
    """`audits` are the look's own, in the order drawn. One that was skipped or erased must be marked wrong."""
    parts = _split(audits)
    notes: list[str] = []
    request = replace(request, target=replace(target, delta=look.delta), aims_delta=True)
    try:
        fit = fitting.fit_parts(parts, request, notes.append)
    except NotCertifiedError as error:
        return Attempt(None, " ".join([*notes, str(error)]))
    assert fit.curve is not None
    if fit.passed is None:
        needed = _audits_needed(fit.curve, target, look)
        outlook = "" if needed else " More audits are unlikely to help: allow more error, or add a stronger signal."
        return Attempt(fit, " ".join([*notes, f"No threshold passed.{outlook}"]), needed)
    fit = _unless_carried_by_repeats(fit, target)
    if fit.passed is None:
        return Attempt(fit, " ".join([*notes, "The audits repeat too few questions to certify on."]))
    return Attempt(fit, " ".join([*notes, "A threshold passed."]))


def covered(policy: Policy, audits: Sequence[Record]) -> Bools:
    """Which of these answers it would accept with its guarantee."""
    in_form = np.array([form_of_record(each) in policy.forms for each in audits], bool)
    accepted: Bools = in_form & (scores_under(policy, audits) >= policy.threshold)
    return accepted


def _split(audits: Sequence[Record]) -> Split:
    """An audit's place decides its part, and the fitting part alone decides which forms are covered."""
    answered = [each for each in audits[::FITTED_EVERY] if each.audit is None]
    forms = _forms_to_cover(answered)
    typical = [each for each in answered if form_of_record(each) in forms]
    held_back = (each for place, each in enumerate(audits) if place % FITTED_EVERY)
    certifying = [each for each in held_back if form_of_record(each) in forms]
    return Split([each for each in typical if each.evidence.observations], typical, certifying)


def _forms_to_cover(audits: Sequence[Record]) -> set[str | None]:
    """The commonest, and other common ones that are judged as it is: against passages, or without any."""
    counts = Counter(map(form_of_record, audits))
    if not counts:
        return set()
    grounded = {form_of_record(each) for each in audits if GROUNDING.found_in(each.evidence)}
    ((commonest, _),) = counts.most_common(1)
    common = {form for form, count in counts.items() if count * (FITTED_EVERY - 1) >= FEWEST_OF_A_FORM}
    return {commonest} | {form for form in common if (form in grounded) == (commonest in grounded)}


def _unless_carried_by_repeats(fit: Fit, target: Target) -> Fit:
    """A burst of one easy question must not earn a promise, so a threshold has to pass on distinct questions too.

    That only takes passes away, so it needs none of δ.
    """
    distinct = one_of_each(fit.parts.certifying)
    if len(distinct) == len(fit.parts.certifying):
        return fit
    assert fit.curve is not None
    once_each = fitting.curve_of(fit.policy, distinct, fit.curve.grid)
    return fit.keeping(p_value(once_each.wrong, once_each.accepted, target.max_error) <= target.delta)


def _audits_needed(curve: Curve, target: Target, last: PlannedLook) -> int | None:
    if not curve.labels:
        return None
    for look in islice((each for each in plan(target) if each.audits > last.audits), _LOOKS_FORESEEN):
        foreseen = curve.with_labels(curve.labels * look.audits / last.audits)
        if certify(foreseen, replace(target, delta=look.delta)) is not None:
            return look.audits
    return None
