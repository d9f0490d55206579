"""What to deploy: the policy that `demur fit` would make of some records, and how it does on answers it never saw."""

from dataclasses import dataclass, replace

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.errors import NotCertifiedError
from demur.core.evidence import Evidence
from demur.core.records import Notify
from demur.fitting import fitting, tuning
from demur.fitting.logistic import Design
from demur.fitting.metrics import METRICS, bootstrap, interval, thresholds_at
from demur.fitting.sample import Sample
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy
from demur.signals.surrogate.signal import SURROGATE

COVERAGES = (0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Recommendation:
    """`scores` are out of fold. `thresholds` holds the one that `--coverage` would set for each of COVERAGES."""

    request: fitting.Request
    policy: Policy
    scores: Floats
    thresholds: dict[float, float]

    @property
    def alpha(self) -> float | None:
        method = self.policy.method
        return method.alpha if isinstance(method, Mixture) and method.mixes else None


def recommend(
    sample: Sample, request: fitting.Request, best_surrogate: str | None, seed: int, notify: Notify
) -> Recommendation | None:
    """The cheapest set-up that is not shown to rank answers worse than all the signals do.

    Each surrogate is a server to run. So it tries none, then only the `best_surrogate`. Named ones are all kept.
    """
    fullest = _fitted(sample, request, seed, notify)
    if fullest is None or request.surrogates or not (used := fullest.policy.signals.sources(SURROGATE.name)):
        return fullest
    cheaper = [replace(request, without_surrogates=True)]
    cheaper += [replace(request, surrogates=(best_surrogate,))] if best_surrogate and len(used) > 1 else []
    for each in cheaper:
        found = _fitted(sample, each, seed, lambda _: None)
        if found and not _is_shown_worse(found.scores, fullest.scores, sample, seed):
            notify("More surrogates are not shown to rank answers better, so it does without them.")
            return found
    return fullest


def _is_shown_worse(scores: Floats, others: Floats, sample: Sample, seed: int) -> bool:
    both = ~np.isnan(scores + others)
    pair = {"one": np.where(both, scores, np.nan), "other": np.where(both, others, np.nan)}
    aurocs = {
        name: each[1:, METRICS.index("auroc")]
        for name, each in bootstrap(pair, sample.correct, sample.questions, seed).items()
    }
    gap = interval(aurocs["one"] - aurocs["other"]) if aurocs else None
    return gap is None or gap[1] < 0


def _fitted(sample: Sample, request: fitting.Request, seed: int, notify: Notify) -> Recommendation | None:
    """`seed` deals the folds that measure the policy."""
    if not sample.can_fit(np.ones(len(sample), bool)):
        return None
    try:
        fit = fitting.fit(sample.records, request, notify)
    except NotCertifiedError as error:
        notify(str(error))
        return None
    typical = fitting.scores_under(fit.policy, fit.parts.typical or fit.parts.fitting)
    thresholds = thresholds_at(typical, np.array(COVERAGES)).tolist()
    scores = _out_of_fold(sample, fit.policy, request, seed)
    return Recommendation(request, fit.policy, scores, dict(zip(COVERAGES, thresholds, strict=True)))


def outcome(scores: Floats, correct: Bools, threshold: float) -> dict[str, float | None]:
    """The share of answers that a threshold accepts, and the share of those that are wrong."""
    accepted = scores >= threshold
    error = float(1 - correct[accepted].mean()) if accepted.any() else None
    counts = {"answers": len(scores), "accepted": int(accepted.sum()), "wrong": int((accepted & ~correct).sum())}
    return {"threshold": threshold, "coverage": float(accepted.mean()), "error": error, **counts}


def _confidence(policy: Policy, evidence: Evidence) -> float | None:
    score = policy.score(evidence)
    return score.confidence if score and score.complete else None


def _out_of_fold(sample: Sample, policy: Policy, request: fitting.Request, seed: int) -> Floats:
    """NaN where the policy would abstain for want of a signal."""
    served, method = sample.column(lambda evidence: _confidence(policy, evidence)), policy.method
    if not isinstance(method, Mixture):
        scores = Design(sample, policy.signals, request.reading).out_of_fold(request.opinion_share, seed)
        return np.where(np.isnan(served), np.nan, scores)
    if not method.mixes or method.alpha == TIEBREAK_ALPHA:
        return served
    said = sample.scores("sc_hybrid" if method.draws_samples else "linguistic")
    mixed = tuning.mixture(sample, said, sample.scores("surrogate", method.surrogates, request.reading), seed=seed)
    return mixed.scores if mixed else served
