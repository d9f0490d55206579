"""Watching a guarantee, with a bound that stays valid however often it is looked at."""

import numpy as np

from demur.core.arrays import Bools, Floats

# Each bets that this share of what would have been right answers has turned wrong.
_STAKES = np.array([0.01, 0.03, 0.1, 0.3])[:, None]
_BISECTIONS = 20


def log_evidence(wrong: Bools, rate: float) -> Floats:
    """After each answer, the log of an e-process against "the chance of an error has never been above `rate`".

    It is an average of likelihood ratios, over the stakes and over the answer at which the trouble may have begun.
    The second lets it notice a change after a long good run. By Ville's inequality, if the rate holds, the chance that
    it ever reaches 1/δ is at most δ.
    """
    steps = np.where(wrong, np.log1p(_STAKES * (1 - rate) / rate), np.log1p(-_STAKES))
    so_far = steps.cumsum(1)
    # The weight of all starts from each answer on. It falls slowly, so that a late start is not much harder to see.
    still_to_come = 1 / np.log2(np.arange(len(wrong) + 1) + 2)
    weights = -np.diff(still_to_come)
    begun = so_far + np.logaddexp.accumulate(np.log(weights) - (so_far - steps), axis=1)
    return np.asarray(np.logaddexp(np.logaddexp.reduce(begun, 0) - np.log(len(_STAKES)), np.log(still_to_come[1:])))


def alarm_at(wrong: Bools, rate: float, delta: float) -> int | None:
    """How many of these answers it took to show that the rate has been exceeded, if they do."""
    rung = np.flatnonzero(log_evidence(wrong, rate) >= -np.log(delta))
    return int(rung[0]) + 1 if len(rung) else None


def error_lower_bound(wrong: Bools, delta: float) -> float:
    """The highest error rate that these answers, in their order, show to have been exceeded."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if alarm_at(wrong, middle, delta) else (low, middle)
    return low
