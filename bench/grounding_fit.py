"""Fit the grounding weights on labels of two kinds: of single sentences where there are any, and of whole answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from bench.grounding_data import Example
from bench.grounding_planted import PLANTED
from demur.core.arrays import Floats
from demur.signals.grounding.features import Features
from demur.signals.grounding.weights import Weights

_RIDGE = 3.0
# Keeps a feature that is seldom present from being blown up into a large one.
_MIN_SCALE = 0.25
# The small sets stand for whole kinds of traffic, and would be drowned by the large ones.
_SET_WEIGHTS = {"edits": 2.0, "chats": 1.5, "forms": 3.0}


@dataclass(frozen=True)
class Examined:
    """An answer with the features of each of its claims, and whether each is right where the labels say."""

    example: Example
    features: Sequence[Features]
    labels: Sequence[bool | None]

    @property
    def weight(self) -> float:
        """Planted errors teach what a wrong sentence looks like, and nothing about how often an answer is wrong."""
        return 0.0 if self.example.dataset in PLANTED else _SET_WEIGHTS.get(self.example.dataset, 1.0)


def fit(answers: Sequence[Examined]) -> Weights:
    answers = [answer for answer in answers if answer.features]
    names = list(answers[0].features[0])
    values = np.array([[claim[name] for name in names] for answer in answers for claim in answer.features])
    centre, scale = values.mean(0), np.maximum(values.std(0), _MIN_SCALE)
    loss = _Loss(answers, np.column_stack([np.ones(len(values)), (values - centre) / scale]))

    start = np.r_[2.0, np.zeros(len(names) + 1)]
    intercept, *standardised, per_claim = minimize(loss, start, jac=True, method="L-BFGS-B").x
    weights = np.array(standardised) / scale
    return Weights(
        intercept=round(float(intercept - weights @ centre), 3),
        part=dict(zip(names, weights.round(3).tolist(), strict=True)),
        per_claim=round(float(per_claim), 3),
    )


class _Loss:
    """The negative log-likelihood of `Weights` and its gradient. The last parameter is `per_claim`."""

    def __init__(self, answers: Sequence[Examined], design: Floats) -> None:
        self._design = design
        counts = [len(answer.features) for answer in answers]
        self._owners = np.repeat(np.arange(len(answers)), counts)
        self._log_counts = np.array([math.log(count) for count in counts])
        self._answer_labels = np.array([answer.example.correct for answer in answers], float)
        self._answer_weights = np.array([answer.weight for answer in answers])
        labels = [label for answer in answers for label in answer.labels]
        self._claim_labels = np.array([label is True for label in labels], float)
        self._claim_weights = np.array([label is not None for label in labels], float)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        weights, per_claim = parameters[:-1], parameters[-1]
        claim_odds = self._design @ weights
        log_joint = np.minimum(np.bincount(self._owners, log_expit(claim_odds)), -1e-9)
        some_wrong = -np.expm1(log_joint)
        answer_odds = log_joint - np.log(some_wrong) + per_claim * self._log_counts

        claim_loss, by_claim = _log_loss(claim_odds, self._claim_labels, self._claim_weights)
        answer_loss, by_answer = _log_loss(answer_odds, self._answer_labels, self._answer_weights)
        by_claim += (by_answer / some_wrong)[self._owners] * expit(-claim_odds)
        penalised = np.r_[0.0, weights[1:]]
        by_weight = self._design.T @ by_claim + _RIDGE * penalised
        gradient = np.r_[by_weight, by_answer @ self._log_counts]
        return claim_loss + answer_loss + _RIDGE / 2 * float(penalised @ penalised), gradient


def _log_loss(log_odds: Floats, labels: Floats, weights: Floats) -> tuple[float, Floats]:
    """The loss, and its derivative by each of the log-odds."""
    likelihoods = labels * log_expit(log_odds) + (1 - labels) * log_expit(-log_odds)
    return -float(weights @ likelihoods), weights * (expit(log_odds) - labels)
