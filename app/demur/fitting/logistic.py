"""Fitting the stack: a logistic regression that starts from sensible weights, so that it needs few labels."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.evidence import SignalSet
from demur.core.methods import Reading
from demur.fitting.sample import Sample
from demur.policies.stack import Stack
from demur.signals import registry
from demur.signals.base import Prior
from demur.signals.opinion import OPINION

_INTERCEPT_SPREAD = 5.0
# Keeps a feature that hardly varies from being blown up into a large one.
_MIN_SCALE = 0.2
_MAX_STEPS = 100


class Design:
    """The features of a sample, with NaN for those of a missing signal."""

    def __init__(self, sample: Sample, signals: SignalSet, reading: Reading) -> None:
        self._sample, self._signals, self._reading = sample, signals, reading
        rows = [registry.features(record.evidence, signals, reading) for record in sample.records]
        self._names = np.array(list({name: None for row in rows for name in row}), str)
        names = self._names.tolist()
        self._values = np.array([[row.get(name, np.nan) for name in names] for row in rows], float)
        self._present = ~np.isnan(self._values)
        self._priors = registry.priors(signals)
        self._first_stage = np.isin(self._names, list(registry.priors(signals.without(OPINION.name))))
        self.complete: Bools = self._present.all(1)

    def fit(self, *, with_opinions: bool) -> Stack:
        columns = self._first_stage | with_opinions
        intercept, weights = self._fit(self._present[:, columns].all(1), columns)
        signals = self._signals if with_opinions else self._signals.without(OPINION.name)
        named = dict(zip(self._names[columns].tolist(), weights.tolist(), strict=True))
        return Stack(signals, intercept, named, self._reading)

    def out_of_fold(self, opinion_share: float = 1.0, seed: int = 0) -> Floats:
        """With a share under 1, opinions count only for that share of answers: those that are least sure without."""
        scores, rows = np.full(len(self._sample), np.nan), self._present.any(1)
        if not self._sample.can_fit(rows):
            return scores
        for fit_on, score_on in self._sample.folds(rows, seed):
            predicted = self._predict(fit_on, self._present)
            if opinion_share < 1:
                first = self._predict(fit_on, self._present & self._first_stage)
                predicted = np.where(first >= doubt_below(first[fit_on], opinion_share), first, predicted)
            scores[score_on] = predicted[score_on]
        return scores

    def _predict(self, fit_on: Bools, usable: Bools) -> Floats:
        """Each set of signals that occurs gets a stack of its own, so that no missing one is made up."""
        predicted = np.full(len(usable), np.nan)
        for columns in usable[:1] if (usable == usable[0]).all() else np.unique(usable, axis=0):
            rows, examples = (usable == columns).all(1), fit_on & self._present[:, columns].all(1)
            if columns.any() and examples.any():
                intercept, weights = self._fit(examples, columns)
                predicted[rows] = _logistic(intercept + (self._values[np.ix_(rows, columns)] * weights).sum(1))
        return predicted

    def _fit(self, rows: Bools, columns: Bools) -> tuple[float, Floats]:
        priors = {name: self._priors[name] for name in self._names[columns].tolist()}
        return fit_logistic(self._values[np.ix_(rows, columns)], self._sample.correct[rows], priors)


def doubt_below(confidences: Floats, share: float) -> float:
    """The confidence under which this share of answers lies."""
    known = confidences[~np.isnan(confidences)]
    return float(np.quantile(known, share)) if len(known) else 1.0


def fit_logistic(values: Floats, correct: Bools, priors: Mapping[str, Prior]) -> tuple[float, Floats]:
    """The most probable intercept and weights, by Newton's method. `priors` has one for each column, by its name."""
    # The same feature from several sources shares one prior mean.
    sharing = Counter(name.partition(":")[0] for name in priors)
    prior = np.array([0.0, *(each.mean / sharing[name.partition(":")[0]] for name, each in priors.items())])
    precision = np.array([_INTERCEPT_SPREAD, *(each.spread for each in priors.values())]) ** -2.0
    centre, scale = values.mean(0), np.maximum(values.std(0), _MIN_SCALE)
    design = np.column_stack([np.ones(len(values)), (values - centre) / scale])

    weights = np.zeros(len(prior))
    for _ in range(_MAX_STEPS):
        predicted = _logistic(design @ weights)
        slope = design.T @ (predicted - correct) + precision * (weights - prior)
        step = np.linalg.solve((design.T * (predicted * (1 - predicted))) @ design + np.diag(precision), slope)
        weights -= step / max(1.0, np.abs(step).max())  # a full step from far away can overshoot
        if np.abs(step).max() < 1e-9:
            break
    unscaled = weights[1:] / scale
    return float(weights[0] - unscaled @ centre), unscaled


def _logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
