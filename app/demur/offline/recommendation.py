"""What to deploy: the policy that `demur fit` would make of some records, and how it does on answers it never saw."""

from dataclasses import dataclass

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.errors import NotCertifiedError
from demur.core.evidence import Evidence
from demur.core.records import Notify
from demur.fitting import fitting, tuning
from demur.fitting.logistic import Design
from demur.fitting.metrics import thresholds_at
from demur.fitting.sample import Sample
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy

COVERAGES = (0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Recommendation:
    """`scores` are out of fold. `thresholds` holds the one that `--coverage` would set for each of COVERAGES."""

    policy: Policy
    scores: Floats
    thresholds: dict[float, float]

    @property
    def alpha(self) -> float | None:
        method = self.policy.method
        return method.alpha if isinstance(method, Mixture) and method.mixes else None


def recommend(sample: Sample, request: fitting.Request, seed: int, notify: Notify) -> Recommendation | None:
    """`seed` deals the folds that measure the choice. It has no say in the choice itself."""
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
    return Recommendation(fit.policy, scores, dict(zip(COVERAGES, thresholds, strict=True)))


def outcome(scores: Floats, correct: Bools, threshold: float) -> dict[str, float | None]:
    """The share of answers that a threshold accepts, and the share of those that are wrong."""
    accepted = scores >= threshold
    error = float(1 - correct[accepted].mean()) if accepted.any() else None
    return {"threshold": threshold, "coverage": float(accepted.mean()), "error": error}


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
