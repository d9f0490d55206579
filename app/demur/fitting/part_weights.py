"""Fit the weights that give a part its confidence, on labels of two kinds: of single parts, and of whole answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from demur.core.arrays import Floats
from demur.signals.grounding.features import Features
from demur.signals.grounding.weights import PER_CLAIM, Weights

# Keeps a feature that is seldom present from being blown up into a large one.
_MIN_SCALE = 0.25


@dataclass(frozen=True)
class LabelledAnswer:
    """The features of each part that says something, and whether each is right where that is known.

    `weight` is what the whole answer's label counts for, and `part_weight` each part's.
    """

    parts: Sequence[Features]
    labels: Sequence[bool | None]
    correct: bool
    weight: float = 1.0
    part_weight: float = 1.0


def fit_weights(answers: Sequence[LabelledAnswer], prior: Weights, ridge: float) -> Weights:
    """`ridge` says how firmly they are held to the `prior`, whose features they have."""
    answers = [answer for answer in answers if answer.parts]
    values = np.array([[part.get(name, 0.0) for name in prior.part] for answer in answers for part in answer.parts])
    centre, scale = values.mean(0), np.maximum(values.std(0), _MIN_SCALE)
    before = np.array(list(prior.part.values()))
    design = np.column_stack([np.ones(len(values)), (values - centre) / scale])
    loss = _Loss(answers, design, prior.intercept + values @ before, ridge)

    shift, *standardised = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    change = np.array(standardised) / scale
    return Weights(
        intercept=round(float(prior.intercept + shift - change @ centre), 3),
        part=dict(zip(prior.part, (before + change).round(3).tolist(), strict=True)),
    )


class _Loss:
    """The negative log-likelihood of a change to the weights, and its gradient."""

    def __init__(self, answers: Sequence[LabelledAnswer], design: Floats, prior_odds: Floats, ridge: float) -> None:
        self._design = design
        self._prior_odds = prior_odds
        self._ridge = ridge
        counts = [len(answer.parts) for answer in answers]
        self._owners = np.repeat(np.arange(len(answers)), counts)
        self._for_length = PER_CLAIM * np.log(counts)
        self._answer_labels = np.array([answer.correct for answer in answers], float)
        self._answer_weights = np.array([answer.weight for answer in answers])
        labels = [(label, answer.part_weight) for answer in answers for label in answer.labels]
        self._part_labels = np.array([label is True for label, _ in labels], float)
        self._part_weights = np.array([0.0 if label is None else weight for label, weight in labels])

    def __call__(self, change: Floats) -> tuple[float, Floats]:
        part_odds = self._prior_odds + self._design @ change
        log_joint = np.minimum(np.bincount(self._owners, log_expit(part_odds)), -1e-9)
        some_wrong = -np.expm1(log_joint)
        answer_odds = log_joint - np.log(some_wrong) + self._for_length

        part_loss, by_part = _log_loss(part_odds, self._part_labels, self._part_weights)
        answer_loss, by_answer = _log_loss(answer_odds, self._answer_labels, self._answer_weights)
        by_part += (by_answer / some_wrong)[self._owners] * expit(-part_odds)
        penalised = np.r_[0.0, change[1:]]
        gradient = self._design.T @ by_part + self._ridge * penalised
        return part_loss + answer_loss + self._ridge / 2 * float(penalised @ penalised), gradient


def _log_loss(log_odds: Floats, labels: Floats, weights: Floats) -> tuple[float, Floats]:
    """The loss, and its derivative by each of the log-odds."""
    likelihoods = labels * log_expit(log_odds) + (1 - labels) * log_expit(-log_odds)
    return -float(weights @ likelihoods), weights * (expit(log_odds) - labels)
