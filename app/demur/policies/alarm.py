"""Watching a guarantee, with a bound that stays valid however often it is looked at."""

import numpy as np
from scipy.special import logsumexp

from demur.core.arrays import Bools

# Each bets that this share of what would have been right answers has turned wrong.
_STAKES = np.array([0.01, 0.03, 0.1, 0.3])[:, None]
_BISECTIONS = 20


def log_evidence(wrong: Bools, rate: float) -> float:
    """The log of an e-process against "the chance of an error has never been above `rate`".

    It is an average of likelihood ratios, over the stakes and over the answer at which the trouble may have begun.
    The second lets it notice a change after a long good run. By Ville's inequality, if the rate holds, the chance that
    it ever reaches 1/δ is at most δ.
    """
    steps = np.where(wrong, np.log1p(_STAKES * (1 - rate) / rate), np.log1p(-_STAKES))
    since = steps[:, ::-1].cumsum(1)[:, ::-1]
    starts = np.arange(1, len(wrong) + 1)
    begun = logsumexp(since - np.log(starts * (starts + 1.0))) - np.log(len(_STAKES)) if len(wrong) else -np.inf
    return float(np.logaddexp(begun, -np.log(len(wrong) + 1)))  # the rest of the weight is on starts still to come


def error_lower_bound(wrong: Bools, delta: float) -> float:
    """The highest error rate that these answers, in their order, show to have been exceeded."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if log_evidence(wrong, middle) >= -np.log(delta) else (low, middle)
    return low
