"""From one model's records to a policy: screen the signals, choose the method, then set or certify the threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.errors import NotCertifiedError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.methods import MethodName, Reading
from demur.core.records import Record
from demur.fitting import tuning
from demur.fitting.logistic import Design, doubt_below
from demur.fitting.metrics import measure
from demur.fitting.sample import Sample
from demur.fitting.screen import classify, count_cells, screen
from demur.fitting.split import FITTING_SHARE, Split, split
from demur.guarantee.certifying import Curve, Grid, passes, thresholds_at
from demur.guarantee.target import Target
from demur.offline.files.rows import Notify
from demur.policies import defaults
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy, SecondLook
from demur.signals import registry
from demur.signals.formats import signal_set
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

# A signal that more records than this lack would make the policy abstain too often.
_MAX_MISSING = 0.2
_LOSS_MARGIN = 1e-3


@dataclass(frozen=True)
class Request:
    """With a `target` the threshold is certified. Otherwise it is set for a `coverage`, or left at the default."""

    surrogates: tuple[str, ...] = ()  # none means all
    opinions: tuple[str, ...] = ()
    opinion_share: float = 1.0
    reading: Reading = "answer"
    target: Target | None = None
    coverage: float | None = None
    seed: int = 0
    aims_delta: bool = False  # let the fitting records say where in the curve δ is best spent


@dataclass(frozen=True)
class Fit:
    """`losses` are the candidates' cross-validated log losses. `passes` marks the certified places in `curve`."""

    policy: Policy
    parts: Split
    losses: dict[str, float]
    curve: Curve | None = None
    passes: Bools | None = None

    @property
    def passed(self) -> int | None:
        """The place of the policy's own threshold, if any was certified."""
        return None if self.curve is None or self.passes is None else self.curve.grid.most_lenient(self.passes)

    @property
    def stricter_thresholds(self) -> list[float]:
        """The round ones that were certified too."""
        if self.curve is None or self.passes is None:
            return []
        certified = self.curve.thresholds[self.passes & self.curve.grid.is_round]
        return sorted(certified[certified > self.policy.threshold].tolist())

    def keeping(self, places: Bools) -> "Fit":
        """With only these of its passes, and the most lenient of them as the threshold."""
        kept = replace(self, passes=places if self.passes is None else self.passes & places)
        if kept.curve is None or kept.passed is None:
            return kept
        return replace(kept, policy=replace(self.policy, threshold=float(kept.curve.thresholds[kept.passed])))


def fit(records: Sequence[Record], request: Request, notify: Notify) -> Fit:
    return fit_parts(split(records, FITTING_SHARE if request.target else 1.0, request.seed, notify), request, notify)


def fit_parts(parts: Split, request: Request, notify: Notify) -> Fit:
    if not parts.fitting:
        raise NotCertifiedError("There are too few labelled records to fit a policy.")
    sample = Sample(parts.fitting)
    typical = parts.typical or parts.fitting
    policy, losses = _choose(sample, _trusted_signals(sample, request, notify), typical, request)
    if request.target is None:
        if request.coverage is not None:
            (threshold,) = thresholds_at(scores_under(policy, typical), np.array([request.coverage]))
            policy = replace(policy, threshold=float(threshold))
        return Fit(policy, parts, losses)

    # The policy and the grid are frozen here, before any certifying record is looked at.
    grid = Grid.of(scores_under(policy, typical))
    preview = curve_of(policy, typical, grid) if request.aims_delta else None
    curve = curve_of(policy, parts.certifying, grid)
    return Fit(policy, parts, losses, curve).keeping(passes(curve, request.target, preview))


def curve_of(policy: Policy, records: Sequence[Record], grid: Grid) -> Curve:
    correct = np.array([record.correct for record in records], bool)
    return Curve.of(grid, scores_under(policy, records), correct)


def scores_under(policy: Policy, records: Sequence[Record]) -> Floats:
    """Confidences as the service gives them, with NaN where it would abstain at any threshold.

    An erased audit has no signals left to say whether it would be accepted, so it is taken to be.
    """

    def confidence(evidence: Evidence) -> float:
        score = policy.score(evidence)
        return score.confidence if score and score.complete else np.nan

    # Simulations give thousands of records the same few objects, which are scored once.
    distinct = {id(record.evidence): record.evidence for record in records}
    scores = {key: confidence(evidence) for key, evidence in distinct.items()}
    return np.array([1.0 if record.audit == "erased" else scores[id(record.evidence)] for record in records], float)


def _trusted_signals(sample: Sample, request: Request, notify: Notify) -> SignalSet:
    named = signal_set(surrogates=request.surrogates, opinions=request.opinions)
    # An opinion costs a call to a second model, so it is used only when it is named.
    unasked = sample.signals.without(OPINION.name)
    if request.surrogates:
        unasked = unasked.without(SURROGATE.name)
    # A disputed answer has no stated confidence, yet abstaining on it is no fault of the signal.
    disputed = sum(record.evidence.disputed for record in sample.records)

    def trusted(name: SignalName) -> bool:
        column, label = sample.confidences(name, request.reading), registry.label(name)
        present = ~np.isnan(column)
        missing = (~present).sum() - (disputed if name == LINGUISTIC.named() else 0)
        if not present.any() or missing > _MAX_MISSING * len(sample):
            notify(f"The signal {label} is left out: only {present.sum()} of {len(sample)} fitting records have it.")
            return False
        if fault := _fault(column[present], sample.correct[present]):
            notify(f"The signal {label} is left out: the screen finds it {fault} on the fitting records.")
            return False
        return True

    def fewest_draws(name: SignalName) -> int:
        return min(filter(None, (record.evidence.draws(name) for record in sample.records)))

    signals = SignalSet({name: fewest_draws(name) for name in registry.in_order(unasked | named) if trusted(name)})
    if not signals:
        raise NotCertifiedError("No signal is left to fit on. `demur screen` shows why; a stronger surrogate may help.")
    return signals


def _fault(values: Floats, correct: Bools) -> str | None:
    if classify(count_cells(values, correct))[0] == "invalid":
        return "invalid"
    # A signal can be so thoroughly inverted that a cell is empty, and the screen gives no tier.
    suspect = measure(values, correct, "auroc") < 0.5
    return (
        "inverted"
        if suspect and "inverted" in screen(values, correct, list(map(str, range(len(values))))).flags
        else None
    )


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
        return Policy(mixture[0], defaults.THRESHOLD), losses

    policy = Policy(design.fit(with_opinions=False), defaults.THRESHOLD)
    if signals.sources(OPINION.name):
        below = doubt_below(scores_under(policy, typical), request.opinion_share) if request.opinion_share < 1 else None
        policy = replace(policy, second_look=SecondLook(design.fit(with_opinions=True), below))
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
