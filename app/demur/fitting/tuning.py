"""The paper's fitted methods, scored out of fold."""

from dataclasses import dataclass

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.fitting.metrics import METRICS, Ranking
from demur.fitting.sample import Sample
from demur.policies.mixture import ALPHA, mix

ALPHAS = tuple(step / 10 for step in range(11))
# A data set smaller than this is pooled with the other small ones, or the choice of α would be noise.
MIN_DATASET = 100


@dataclass(frozen=True)
class Mixed:
    """`alpha` is the one to use. Out of fold, each score comes from the α that the other folds chose."""

    scores: Floats
    alpha: float
    chosen: str
    sweep: Floats  # a row of METRICS for each of ALPHAS, in sample


def dataset_groups(sample: Sample, rows: Bools) -> list[Bools]:
    """The data sets that count equally in the choice of α."""
    names, sizes = np.unique(sample.datasets[rows], return_counts=True)
    groups = [rows & (sample.datasets == name) for name in names[sizes >= MIN_DATASET]]
    small = rows & np.isin(sample.datasets, names[sizes < MIN_DATASET])
    if small.sum() >= MIN_DATASET or not groups:
        groups.append(small)
    else:
        groups[int(np.argmin([group.sum() for group in groups]))] |= small
    return groups


def sweep(sample: Sample, said: Floats, surrogate: Floats, groups: list[Bools]) -> Floats:
    """METRICS at each α, averaged over the groups."""
    measured = [
        [Ranking(mix(said[group], surrogate[group], alpha), sample.correct[group]).metrics()[0] for alpha in ALPHAS]
        for group in groups
        if group.any()
    ]
    return np.asarray(np.ma.masked_invalid(measured).mean(0).filled(np.nan))


def best_alpha(swept: Floats) -> float:
    return ALPHAS[int(swept[:, METRICS.index("auc")].round(12).argmax())]


def mixture(
    sample: Sample,
    said: Floats,
    surrogate: Floats,
    *,
    alpha: float | None = None,
    in_sample: bool = False,
    seed: int = 0,
) -> Mixed | None:
    rows = ~np.isnan(said + surrogate)
    if not rows.any():
        return None
    # The folds keep these groups. Grouped anew, a data set just over MIN_DATASET would be pooled in every fold, and
    # the folds would measure another rule, and another α, than the one that is used.
    groups = dataset_groups(sample, rows)
    swept = sweep(sample, said, surrogate, groups)
    if alpha is not None:
        return Mixed(mix(said, surrogate, alpha), alpha, "given", swept)
    if not sample.can_fit(rows):
        return Mixed(mix(said, surrogate, ALPHA), ALPHA, "default", swept)
    if in_sample:
        return Mixed(mix(said, surrogate, best_alpha(swept)), best_alpha(swept), "in sample", swept)
    scores = np.full(len(sample), np.nan)
    for fit_on, score_on in sample.folds(rows, seed):
        alpha_of_fold = best_alpha(sweep(sample, said, surrogate, [group & fit_on for group in groups]))
        scores[score_on] = mix(said[score_on], surrogate[score_on], alpha_of_fold)
    return Mixed(scores, best_alpha(swept), "out of fold", swept)


def regression(sample: Sample, sources: list[Floats], seed: int = 0) -> Floats:
    """An unconstrained least-squares fit of correctness. Its scores can leave the range from 0 to 1."""
    design = np.column_stack([np.ones(len(sample)), *sources])
    rows, scores = ~np.isnan(design).any(1), np.full(len(sample), np.nan)
    if sample.can_fit(rows):
        for fit_on, score_on in sample.folds(rows, seed):
            weights = np.linalg.lstsq(design[fit_on], sample.correct[fit_on].astype(float))[0]
            # Unlike a matrix product, this gives equal rows the very same score, so that ties stay ties.
            scores[score_on] = (design[score_on] * weights).sum(1)
    return scores
