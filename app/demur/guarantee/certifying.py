"""A threshold with a guarantee: with probability 1 − δ, at most a share r of the answers that it accepts are wrong."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtr, ndtri

from demur.core.arrays import Bools, Floats
from demur.fitting.metrics import thresholds_at
from demur.guarantee.target import Target, fewest_accepted

COVERAGES = np.linspace(0.02, 1, 50)
# Thresholds that a caller might ask for. They are tested on the way, so that a stricter one can keep the guarantee.
ROUND_THRESHOLDS = np.arange(1, 100) / 100
STARTS = (0.10, 0.25, 0.50, 0.75)
_LEAST_HOPE = 0.01
_MULTIPLES = (1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)


@dataclass(frozen=True)
class Grid:
    """The thresholds to test, from strict to lenient, each with the share that it was laid to accept."""

    thresholds: Floats
    coverages: Floats
    is_round: Bools

    @classmethod
    def of(cls, scores: Floats) -> "Grid":
        thresholds = np.r_[thresholds_at(scores, COVERAGES), ROUND_THRESHOLDS]
        coverages = np.r_[COVERAGES, (scores >= ROUND_THRESHOLDS[:, None]).sum(1) / max(len(scores), 1)]
        order = np.argsort(-thresholds, kind="stable")
        return cls(thresholds[order], coverages[order], order >= len(COVERAGES))

    def most_lenient(self, passed: Bools) -> int | None:
        """A round threshold may lie on a group of tied scores, so it is never a policy's own."""
        places = np.flatnonzero(passed & ~self.is_round)
        return int(places[-1]) if len(places) else None


@dataclass(frozen=True)
class Curve:
    """What each threshold of a grid does to `labels` answers."""

    grid: Grid
    accepted: Floats
    wrong: Floats
    labels: float

    @classmethod
    def of(cls, grid: Grid, scores: Floats, correct: Bools) -> "Curve":
        """A NaN score is an answer that is never accepted."""
        kept = scores >= grid.thresholds[:, None]
        return cls(grid, kept.sum(1) * 1.0, (kept & ~correct).sum(1) * 1.0, len(scores))

    @property
    def thresholds(self) -> Floats:
        return self.grid.thresholds

    def with_labels(self, labels: float) -> "Curve":
        """What a larger sample would probably show. Half an error is added, as seeing none proves little."""
        accepted = self.accepted * labels / self.labels
        return Curve(self.grid, accepted, accepted * (self.wrong + 0.5) / (self.accepted + 1), labels)


def p_value(wrong: ArrayLike, accepted: ArrayLike, max_error: float) -> Floats:
    """BinomialCDF(wrong; accepted, max_error), in a form that takes projected, fractional counts too."""
    right = np.subtract(accepted, wrong)
    return np.where(right > 0, betainc(np.maximum(right, 1e-9), np.add(wrong, 1), 1 - max_error), 1.0)


def passes(curve: Curve, target: Target, preview: Curve | None = None) -> Bools:
    """Which thresholds pass. They must have been laid without sight of these answers.

    Walks run from strict to lenient and stop at their first failure. Each has a part of δ, and one that reaches
    the next start hands its part on. This is the fallback procedure, so the chance of any false pass is at most δ.

    The parts are equal, unless a `preview` of the same thresholds on *other* answers shows which starts are hopeful.
    """
    starts = _starts(curve, target)
    hopes = np.ones(len(starts)) if preview is None else _hopes(preview, starts, curve.labels, target)
    parts = np.bincount(starts, target.delta * hopes / hopes.sum(), len(curve.thresholds))
    level, passed = 0.0, np.zeros(len(curve.thresholds), bool)
    for place, p in enumerate(p_value(curve.wrong, curve.accepted, target.max_error)):
        level += parts[place]
        if 0 < level >= p:
            passed[place] = True
        else:
            level = 0.0
    return passed


def certify(curve: Curve, target: Target) -> int | None:
    """The place in the curve of the most lenient threshold that passes."""
    return curve.grid.most_lenient(passes(curve, target))


def labels_needed(curve: Curve, target: Target) -> int | None:
    """Roughly how many answers like these would let some threshold pass, if any number would."""
    fewest = fewest_accepted(target.max_error, target.delta)
    for multiple in _MULTIPLES:
        if certify(curve.with_labels(labels := max(curve.labels, fewest) * multiple), target) is not None:
            return math.ceil(labels)
    return None


def _hopes(preview: Curve, starts: list[int], labels: float, target: Target) -> Floats:
    """Roughly the chance that each start passes on `labels` answers, by a normal approximation."""
    seen = preview.accepted[starts] + 1
    error, to_come = (preview.wrong[starts] + 0.5) / seen, seen * max(labels, 1) / max(preview.labels, 1)
    most_allowed = target.max_error + ndtri(target.delta) * np.sqrt(target.max_error * (1 - target.max_error) / to_come)
    spread = np.sqrt(error * (1 - error) * (1 / seen + 1 / to_come))
    return np.asarray(ndtr((most_allowed - error) / spread) + _LEAST_HOPE)


def _starts(curve: Curve, target: Target) -> list[int]:
    """A start that accepts too few answers would fail even without an error, so it moves up to where it can pass."""
    least = 1.1 * fewest_accepted(target.max_error, target.delta / len(STARTS)) / max(curve.labels, 1)
    coverages = {COVERAGES[np.searchsorted(COVERAGES, min(1.0, max(start, least)) - 1e-9)] for start in STARTS}
    return [int(np.argmax(curve.grid.coverages >= each - 1e-9)) for each in sorted(coverages)]
