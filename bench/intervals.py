"""Figures with their 95% intervals: by resampling sources for an AUROC, and Wilson's for a share."""

from collections.abc import Sequence

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.fitting.metrics import METRICS, bootstrap, interval
from demur.offline.shares import Share


def auroc_replicates(scores: Floats, correct: Bools, sources: Sequence[str]) -> Floats:
    """On the answers, and then on each resample. The same sources give the same resamples."""
    return bootstrap({"": scores}, correct, list(sources))[""][:, METRICS.index("auroc")]


def with_interval(replicates: Floats) -> str:
    low, high = interval(replicates[1:]) or (np.nan, np.nan)
    return f"{replicates[0]:.3f} ({low:.2f} to {high:.2f})"


def share(count: int, total: int) -> str:
    return str(Share(count, total))
