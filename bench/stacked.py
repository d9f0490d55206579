"""The stack against the paper's mixture, and Demur's certified threshold against MAPIE's.

python -m bench.stacked RECORDS.jsonl
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from mapie.risk_control import BinaryClassificationController

from demur.core.arrays import Bools, Floats
from demur.core.errors import NotCertifiedError
from demur.core.records import by_model
from demur.fitting import fitting, tuning
from demur.fitting.logistic import Design
from demur.fitting.metrics import measure
from demur.fitting.sample import Sample
from demur.guarantee.attempt import Attempt
from demur.guarantee.target import Target
from demur.offline.evaluation import Evaluation, Options
from demur.offline.files.records import read_records
from demur.signals.formats import signal_set

TARGET = Target(max_error=0.05)


def quality(sample: Sample, scores: Floats, seed: int) -> tuple[float, float, float]:
    """AUROC as the mean of the folds' own, AUROC with the folds pooled, and ECE."""
    folds = [rows for _, rows in sample.folds(~np.isnan(scores), seed)]
    by_fold = np.nanmean([measure(scores[rows], sample.correct[rows], "auroc") for rows in folds])
    return float(by_fold), measure(scores, sample.correct, "auroc"), measure(scores, sample.correct, "ece")


def compare_methods(samples: list[Sample], surrogate: str, opinion: str, seeds: int) -> None:
    rows: dict[str, list[tuple[float, float, float]]] = {}
    for sample in samples:
        said, top = sample.scores("linguistic"), sample.scores("surrogate", [surrogate], "top")
        one, every, second = (
            Design(sample, signals, "answer")
            for signals in (
                signal_set(linguistic=True, surrogates=[surrogate]),
                signal_set(linguistic=True, surrogates=sample.surrogates),
                signal_set(linguistic=True, surrogates=[surrogate], opinions=[opinion]),
            )
        )
        for seed in range(seeds):
            paper = tuning.mixture(sample, said, top, seed=seed)
            assert paper is not None
            for name, scores in {
                "stated confidence": said,
                f"the paper's mixture, {surrogate}": paper.scores,
                f"stacked, {surrogate}": one.out_of_fold(seed=seed),
                "stacked, all surrogates": every.out_of_fold(seed=seed),
                f"stacked, {surrogate} and {opinion}": second.out_of_fold(seed=seed),
                "the same, opinion on a third": second.out_of_fold(1 / 3, seed),
            }.items():
                rows.setdefault(name, []).append(quality(sample, scores, seed))
    print(f"{'':45}AUROC  pooled ECE")
    for name, measured in rows.items():
        print(f"{name:45}" + "  ".join(f"{each:.3f}" for each in np.mean(measured, 0)))


def shuffle_labels(samples: list[Sample], surrogate: str, opinion: str) -> None:
    chance = np.random.default_rng(0)
    aurocs: dict[str, list[float]] = {}
    for sample in samples * 3:
        labels = chance.permutation(sample.correct).tolist()
        shuffled = Sample([replace(each, correct=label) for each, label in zip(sample.records, labels, strict=True)])
        scores = Evaluation(shuffled, Options((surrogate,), (opinion,))).scores
        for name in ("mixture", "regression", "stacked"):
            aurocs.setdefault(name, []).append(measure(scores[name], shuffled.correct, "auroc"))
    print("\nAUROC with labels shuffled:", ", ".join(f"{name} {np.mean(each):.3f}" for name, each in aurocs.items()))


def mapie_accepts(scores: Floats, correct: Bools) -> float:
    controller = BinaryClassificationController(
        lambda given: np.column_stack([1 - given, given]), "precision", 1 - TARGET.max_error, 1 - TARGET.delta
    )
    with warnings.catch_warnings(action="ignore"):
        threshold = controller.calibrate(scores, correct.astype(int)).best_predict_param
    return 0.0 if threshold is None else np.mean(scores >= threshold)


def accepted_shares(sample: Sample, request: fitting.Request) -> tuple[float, float]:
    try:
        result = fitting.fit(sample.records, request, notify=lambda note: None, to_certify=True)
    except NotCertifiedError:
        return 0.0, 0.0
    held_back = Sample(result.parts.certifying)
    scores = np.nan_to_num(fitting.scores_under(result.policy, held_back.records), nan=-1)
    certified = Attempt.of(result, TARGET).certified(TARGET)
    ours = np.mean(scores >= certified.threshold) if certified else 0.0
    return float(ours), mapie_accepts(scores, held_back.correct)


def compare_certificates(samples: list[Sample], surrogate: str, opinion: str, splits: int) -> None:
    print(f"\nAccepted at {TARGET.max_error:.0%} error, {splits} splits{'':14}Demur  MAPIE")
    for name, opinions in (("without the opinion", ()), ("with the opinion", (opinion,))):
        requests = [fitting.Request((surrogate,), opinions, seed=seed) for seed in range(splits)]
        ours, mapies = np.mean([accepted_shares(sample, request) for sample in samples for request in requests], 0)
        print(f"{name:45}{ours:.1%}  {mapies:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("--surrogate", default="llama-2-70b")
    parser.add_argument("--opinion", default="gemma-4-31b")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--splits", type=int, default=50)
    arguments = parser.parse_args()

    samples = [Sample(records) for records in by_model(read_records(arguments.records, print)).values()]
    compare_methods(samples, arguments.surrogate, arguments.opinion, arguments.seeds)
    shuffle_labels(samples, arguments.surrogate, arguments.opinion)
    compare_certificates(samples, arguments.surrogate, arguments.opinion, arguments.splits)


if __name__ == "__main__":
    main()
