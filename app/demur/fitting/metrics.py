"""How well confidences tell right answers from wrong ones.

Every metric treats tied confidences as one group, so none depends on the order of the records. Each is computed
for many resamples at once: `counts[b, i]` is how often resample b holds answer i.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from demur.core.arrays import Bools, Floats, Ints

_UNDER_THE_LOWEST = 1e-3
METRICS = ("auc", "auc_randomized", "auroc", "ece")
RESAMPLES = 500
ECE_BINS = 10
_CELLS_AT_ONCE = 100_000  # keeps the working arrays in the processor's cache


class Ranking:
    """Answers in groups of equal confidence, the most confident first."""

    def __init__(self, scores: Floats, correct: Bools) -> None:
        self._order = np.argsort(-scores, kind="stable")
        ranked = scores[self._order]
        self._starts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
        self._correct = correct[self._order]
        self._confidence = ranked[self._starts]

    def groups(self, counts: Ints | None = None) -> tuple[Ints, Ints]:
        """For each resample and group, its answers and its right answers."""
        counts = np.ones((1, len(self._order)), np.int64) if counts is None else counts[:, self._order]
        if len(self._starts) == len(self._order):
            return counts, counts * self._correct
        return np.add.reduceat(counts, self._starts, 1), np.add.reduceat(counts * self._correct, self._starts, 1)

    def metrics(self, counts: Ints | None = None) -> Floats:
        """A row of METRICS for each resample. AUROC is NaN where only one class is present."""
        size, right = self.groups(counts)
        size_so_far, right_so_far = size.cumsum(1), right.cumsum(1)
        size_before, right_before = size_so_far - size, right_so_far - right
        total, total_right = size_so_far[:, -1], right_so_far[:, -1]
        rate = right / np.maximum(size, 1)

        auc = (size * right_so_far / np.maximum(size_so_far, 1)).sum(1)
        # With ties broken at random, the k-th of a group has the expected accuracy
        # (right_before + k·rate) / (size_before + k). Its sum over k is a difference of harmonic numbers.
        harmonic = np.r_[0, np.cumsum(1 / np.arange(1, total.max() + 1))]
        excess = (right_before - rate * size_before) * (harmonic[size_so_far] - harmonic[size_before])
        pairs_in_order = ((size - right) * (right_before + right / 2)).sum(1)
        with np.errstate(invalid="ignore"):
            return np.column_stack(
                [
                    auc / total,
                    (total_right + excess.sum(1)) / total,
                    pairs_in_order / (total_right * (total - total_right)),
                    self._calibration_gap(size, rate, size_so_far) / total,
                ]
            )

    def accuracy_at(self, coverage: Floats) -> Floats:
        """Expected accuracy among the most confident share of the answers, with ties broken at random."""
        (size,), (right,) = self.groups()
        accepted = np.maximum(1, np.ceil(coverage * size.sum() - 1e-9))
        return np.asarray(np.interp(accepted, np.r_[0, size.cumsum()], np.r_[0, right.cumsum()]) / accepted)

    def _calibration_gap(self, size: Ints, rate: Floats, size_so_far: Ints) -> Floats:
        """Sum over bins of equal count of |confidence − correctness|. A group that straddles bins is shared out."""
        gap = np.clip(self._confidence, 0, 1) - rate
        gap_so_far = (gap * size).cumsum(1)
        total, bins = size_so_far[:, -1:], np.arange(1, ECE_BINS + 1)
        # The larger bins are the least confident ones.
        edges = bins * (total // ECE_BINS) + np.maximum(0, bins - ECE_BINS + total % ECE_BINS)
        rows = np.arange(len(size))[:, None]
        apart = rows * (total.max() + 1)  # lets one search serve every resample
        group = np.searchsorted((size_so_far + apart).ravel(), edges + apart) - rows * size.shape[1]
        at_edges = gap_so_far[rows, group] - gap[rows, group] * (size_so_far[rows, group] - edges)
        return np.asarray(np.abs(np.diff(at_edges, prepend=0)).sum(1))


def measure(scores: Floats, correct: Bools, metric: str) -> float:
    return float(Ranking(scores, correct).metrics()[0, METRICS.index(metric)])


def resamples(questions: Sequence[str], seed: int) -> Iterator[Ints]:
    """The sample itself, then bootstrap resamples of it, a block at a time. A question's answers stay together."""
    distinct, question_of = np.unique(questions, return_inverse=True)
    chance, block = np.random.default_rng(seed), max(1, _CELLS_AT_ONCE // len(questions))
    yield np.ones((1, len(questions)), np.int64)
    for done in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - done)
        drawn = chance.integers(len(distinct), size=(rows, len(distinct))) + np.arange(rows)[:, None] * len(distinct)
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)[:, question_of]


def bootstrap(scores: dict[str, Floats], correct: Bools, questions: Sequence[str], seed: int = 0) -> dict[str, Floats]:
    """For each method, METRICS on the sample (row 0) and on each resample. A NaN score is an answer it lacks.

    The methods share the resamples, so the difference between two of them has an interval too.
    """
    present = {name: ~np.isnan(each) for name, each in scores.items()}
    rankings = {name: Ranking(scores[name][rows], correct[rows]) for name, rows in present.items() if rows.any()}
    blocks: dict[str, list[Floats]] = {name: [] for name in rankings}
    for counts in resamples(questions, seed):
        for name, ranking in rankings.items():
            blocks[name].append(ranking.metrics(counts[:, present[name]]))
    return {name: np.vstack(each) for name, each in blocks.items()}


def interval(replicates: Floats) -> tuple[float, float] | None:
    """The 95% percentile interval, unless most resamples leave the metric undefined."""
    defined = replicates[~np.isnan(replicates)]
    if len(defined) <= len(replicates) / 2:
        return None
    defined.sort()
    tail = round(0.025 * (len(defined) - 1))
    return float(defined[tail]), float(defined[-1 - tail])


def correlation(one: Floats | Bools, other: Floats | Bools) -> float | None:
    """Pearson's r over the rows where both are present, or None if either does not vary."""
    pairs = np.array([one, other], float)
    pairs = pairs[:, ~np.isnan(pairs).any(0)]
    if pairs.shape[1] < 2 or not np.ptp(pairs, axis=1).all():
        return None
    return float(np.corrcoef(pairs)[0, 1])


def defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def thresholds_at(scores: Floats, coverages: Floats) -> Floats:
    """For each coverage, a threshold that accepts at least that share. It lies between two scores, never on one,
    so that rounding in a signal can't tip a group of tied answers."""
    ranked = np.sort(scores[~np.isnan(scores)])[::-1]
    if not len(ranked):
        return np.zeros(len(coverages))
    last_accepted = ranked[np.clip(np.ceil(coverages * len(scores) - 1e-9).astype(int), 1, len(ranked)) - 1]
    next_lower = np.searchsorted(-ranked, -last_accepted, side="right")
    # Scores lower than any seen here are accepted only at full coverage.
    below = np.r_[ranked, max(0.0, ranked[-1] - _UNDER_THE_LOWEST)][next_lower]
    return np.where(coverages < 1, (last_accepted + below) / 2, 0.0)
