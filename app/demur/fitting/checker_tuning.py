"""Tune the checker's last layer on an operator's own verdicts and marks."""

from collections.abc import Iterable, Sequence

import numpy as np

from demur.core.records import Notify, Record
from demur.fitting.metrics import measure
from demur.fitting.part_weights import LabelledAnswer, fit_weights
from demur.fitting.sample import Sample
from demur.signals.grounding.signal import GROUNDING, Grounding, Tuned
from demur.signals.grounding.weights import WEIGHTS

_FEWEST_OF_EACH_VERDICT = 15
# A hundred labels move the weights that ship a little, and thousands can overturn them.
_RIDGE = 10.0
_GAIN_NEEDED = 0.01


def tune_checker(records: Sequence[Record], seed: int, notify: Notify) -> Tuned:
    """Nothing, unless that ranks the answers better out of fold than the weights that ship."""
    sample = Sample([each for each in records if any(part.features for part in _checked(each).parts)])
    if min(sample.correct.sum(), (~sample.correct).sum()) < _FEWEST_OF_EACH_VERDICT:
        return {}
    shipped = np.array([_checked(each).support() for each in sample.records])
    out_of_fold = shipped.copy()
    for fit_on, score_on in sample.folds(np.ones(len(sample), bool), seed):
        tuned = _tuned_on([sample.records[row] for row in np.flatnonzero(fit_on).tolist()])
        out_of_fold[score_on] = [
            _checked(sample.records[row]).reweighed(tuned).support() for row in np.flatnonzero(score_on).tolist()
        ]
    before, after = (measure(each, sample.correct, "auroc") for each in (shipped, out_of_fold))
    is_better = after >= before + _GAIN_NEEDED
    notify(
        f"Tuned on {len(sample)} labels, the checker has an AUROC of {after:.3f} out of fold, against {before:.3f}. "
        + ("The policy uses the tuned one." if is_better else "It is left as it ships.")
    )
    return _tuned_on(sample.records) if is_better else {}


def _checked(record: Record) -> Grounding:
    return GROUNDING.found_in(record.evidence) or Grounding(None)


def _tuned_on(records: Iterable[Record]) -> Tuned:
    by_head: dict[str, list[LabelledAnswer]] = {}
    for record in records:
        parts = {place: each for place, each in enumerate(_checked(record).parts) if each.features}
        heads = {each.head for each in parts.values()}
        if len(heads) == 1 and (head := heads.pop()) in WEIGHTS:
            features = [dict(each.features) for each in parts.values()]
            # A reviewer who marks one wrong part need not have looked for a second.
            labels = [True if record.correct else False if place in record.wrong_parts else None for place in parts]
            by_head.setdefault(head, []).append(LabelledAnswer(features, labels, bool(record.correct)))
    return {head: fit_weights(answers, WEIGHTS[head], _RIDGE) for head, answers in by_head.items()}
