"""From one model's records to a policy: screen the signals, choose the method, and set the threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.core.arrays import Floats
from demur.core.errors import NotCertifiedError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.failures import Cause
from demur.core.methods import MethodName, Reading
from demur.core.records import Notify, Record
from demur.core.stamps import part_behind
from demur.fitting import tuning
from demur.fitting.checker_tuning import tune_checker
from demur.fitting.logistic import Design, doubt_below
from demur.fitting.metrics import thresholds_at
from demur.fitting.sample import MIN_TO_FIT, Sample
from demur.fitting.screen import fault_of, label_of
from demur.fitting.split import FITTING_SHARE, Split, split
from demur.policies import defaults
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy, Stage
from demur.signals import registry
from demur.signals.formats import signal_set
from demur.signals.grounding.signal import GROUNDING, reweighed
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

# A signal that more records than this lack would make the policy abstain too often.
_MAX_MISSING = 0.2
_LOSS_MARGIN = 1e-3


@dataclass(frozen=True)
class Request:
    """The threshold is set for a `coverage`, or left at the default."""

    surrogates: tuple[str, ...] = ()  # none means all
    opinions: tuple[str, ...] = ()
    opinion_share: float = 1.0
    reading: Reading = "answer"
    coverage: float | None = None
    seed: int = 0
    without_surrogates: bool = False


@dataclass(frozen=True)
class Fit:
    """`losses` are the candidates' cross-validated log losses."""

    policy: Policy
    parts: Split
    losses: dict[str, float]


def fit(records: Sequence[Record], request: Request, notify: Notify, *, to_certify: bool = False) -> Fit:
    return fit_parts(split(records, FITTING_SHARE if to_certify else 1.0, request.seed, notify), request, notify)


def fit_parts(parts: Split, request: Request, notify: Notify) -> Fit:
    if not parts.fitting:
        raise NotCertifiedError("There are too few labelled records to fit a policy.")
    tuned = tune_checker(parts.fitting, request.seed, notify)
    fitting, typical = (
        [replace(each, evidence=reweighed(each.evidence, tuned)) for each in records] if tuned else records
        for records in (parts.fitting, parts.typical or parts.fitting)
    )
    sample = Sample(fitting)
    policy, losses = _choose(sample, _trusted_signals(sample, request, notify), typical, request)
    policy = replace(_bound_to(policy, parts), tuned=tuned)
    if request.coverage is not None:
        (threshold,) = thresholds_at(scores_under(policy, typical), np.array([request.coverage]))
        policy = replace(policy, threshold=float(threshold))
    return Fit(policy, parts, losses)


def _bound_to(policy: Policy, parts: Split) -> Policy:
    """With the forms and the stamp of its records. Where it does not weigh the checker, the checker keeps a veto."""
    counts = Counter(form for record in parts.fitting for form in record.forms)
    forms = frozenset(form for form, count in counts.items() if count >= min(MIN_TO_FIT, max(counts.values())))
    records = [*parts.fitting, *parts.certifying]
    made_with = {key: value for record in records for key, value in (record.stamp or {}).items()}
    is_checked = any(GROUNDING.found_in(record.evidence) for record in parts.fitting)
    only_exams = not is_checked and all(form.is_exam for record in records for form in record.forms)
    vetoes = SignalSet.of([] if only_exams or GROUNDING.named() in policy.signals else [GROUNDING.named()])
    stamp = part_behind(made_with, policy.signals | vetoes, only_exams=only_exams)
    return replace(policy, vetoes=vetoes, forms=forms, stamp=stamp)


def scores_under(policy: Policy, records: Sequence[Record]) -> Floats:
    """Confidences as the service gives them, with NaN where it would abstain at any threshold.

    Where that can't be told, the worst is taken to be so. An erased audit would be accepted. One whose signals were
    never gathered would be accepted if it is wrong, and not if it is right.
    """

    def is_taken_as_accepted(record: Record) -> bool:
        evidence = record.evidence
        if record.correct is False and evidence.failures and evidence.failed_for(Cause.NOT_GATHERED):
            return any(
                each and each.cause == Cause.NOT_GATHERED for each in map(evidence.failure_of, policy.due(evidence))
            )
        return record.audit == "erased"

    def confidence(evidence: Evidence) -> float:
        score = policy.score(evidence)
        return score.confidence if score and score.complete and not policy.stops(evidence) else np.nan

    # Simulations give thousands of records the same few objects, which are scored once.
    distinct = {id(record.evidence): record.evidence for record in records}
    scores = {key: confidence(evidence) for key, evidence in distinct.items()}
    return np.array([1.0 if is_taken_as_accepted(each) else scores[id(each.evidence)] for each in records], float)


def _trusted_signals(sample: Sample, request: Request, notify: Notify) -> SignalSet:
    named = signal_set(surrogates=request.surrogates, opinions=request.opinions)
    # An opinion costs a call to a second model, so it is used only when it is named.
    unasked = sample.signals.without(OPINION.name)
    if request.surrogates or request.without_surrogates:
        unasked = unasked.without(SURROGATE.name)
    # A disputed answer has no stated confidence, yet abstaining on it is no fault of the signal.
    disputed = sum(record.evidence.disputed for record in sample.records)

    def trusted(name: SignalName) -> bool:
        column, label = sample.confidences(name, request.reading), label_of(name)
        present = ~np.isnan(column)
        missing = (~present).sum() - (disputed if name == LINGUISTIC.named() else 0)
        if not present.any() or missing > _MAX_MISSING * len(sample):
            notify(f"The signal {label} is left out: only {present.sum()} of {len(sample)} fitting records have it.")
            return False
        if fault := fault_of(column[present], sample.correct[present]):
            notify(f"The signal {label} is left out: the screen finds it {fault} on the fitting records.")
            return False
        return True

    def fewest_draws(name: SignalName) -> int:
        return min(filter(None, (record.evidence.draws(name) for record in sample.records)))

    signals = SignalSet({name: fewest_draws(name) for name in registry.in_order(unasked | named) if trusted(name)})
    if not signals:
        raise NotCertifiedError("No signal is left to fit on. `demur screen` shows why; a stronger surrogate may help.")
    return signals


def _choose(
    sample: Sample, signals: SignalSet, typical: list[Record], request: Request
) -> tuple[Policy, dict[str, float]]:
    """The mixture or the stack, whichever has the lower log loss out of fold."""
    design, mixture = Design(sample, signals, request.reading), _mixture(sample, signals, request)
    losses = {}
    if sample.can_fit(design.complete):
        candidates = {"stacked": design.out_of_fold(request.opinion_share, request.seed)}
        if mixture:
            candidates[mixture[0].name] = mixture[1]
        for name, scores in candidates.items():
            likelihood = np.where(sample.correct, scores, 1 - scores)[design.complete]
            losses[name] = float(-np.nanmean(np.log(np.maximum(likelihood, _LOSS_MARGIN))))
    if mixture and min(losses, key=losses.__getitem__, default=None) != "stacked":
        return Policy((Stage(mixture[0]),), defaults.THRESHOLD), losses

    policy = Policy((Stage(design.fit(with_opinions=False)),), defaults.THRESHOLD)
    if signals.sources(OPINION.name):
        below = doubt_below(scores_under(policy, typical), request.opinion_share) if request.opinion_share < 1 else None
        policy = replace(policy, stages=(*policy.stages, Stage(design.fit(with_opinions=True), below)))
    return policy, losses


def _mixture(sample: Sample, signals: SignalSet, request: Request) -> tuple[Mixture, Floats] | None:
    """The paper's method for these signals, and its scores out of fold."""
    surrogates, samples = signals.sources(SURROGATE.name), signals.draws.get(SAMPLES.named(), 0)
    verbal: MethodName | None = "sc_hybrid" if samples else "linguistic" if LINGUISTIC.named() in signals else None
    method = Mixture(surrogates, 0.0, request.reading, verbal or "surrogate", samples)
    surrogate = sample.scores("surrogate", surrogates, request.reading)
    if verbal is None:
        return (method, surrogate) if surrogates else None
    said = sample.scores(verbal)
    if (mixed := tuning.mixture(sample, said, surrogate, seed=request.seed)) is None:
        return method, said
    # As a tiebreak the surrogate changes no order but that of ties, and lets a threshold fall inside them.
    alpha = mixed.alpha or TIEBREAK_ALPHA
    return replace(method, name="sc_mixture" if samples else "mixture", alpha=alpha), mixed.scores
