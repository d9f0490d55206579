"""The figures of grounding on answers that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.grounding_data import PUBLIC_SETS, RAGTRUTH, SETS, Example
from bench.grounding_planted import PLANTED
from demur.core.arrays import Bools, Floats
from demur.core.case import Part
from demur.fitting.metrics import METRICS, bootstrap, interval, measure
from demur.guarantee.certifying import Curve, Grid, certify
from demur.guarantee.target import Target
from demur.policies.grounded import THRESHOLD
from demur.signals.grounding.signal import Grounding

_SPLITS = 200
_SHARE_THAT_LAYS_THRESHOLDS = 0.2


@dataclass(frozen=True)
class Scored:
    """`grounded` is None where the language was refused."""

    example: Example
    parts: Sequence[Part]
    grounded: Grounding | None

    @property
    def confidence(self) -> float:
        """A refused answer is never accepted. One that claims nothing counts as a toss-up, so that none is left out."""
        if self.grounded is None:
            return 0.0
        return 0.5 if self.grounded.confidence is None else self.grounded.confidence

    def sentences(self) -> list[tuple[float, bool]]:
        """Each part's confidence and label. A wrong part that was taken to claim nothing counts as missed."""
        supports = self.grounded.parts if self.grounded else ()
        labelled = [
            (support, bool(self.example.is_right(part))) for part, support in zip(self.parts, supports, strict=False)
        ]
        return [
            (1.0 if support.confidence is None else support.confidence, is_right)
            for support, is_right in labelled
            if support.confidence is not None or not is_right
        ]


def report(answers: Sequence[Scored]) -> None:
    def of(*names: str) -> list[Scored]:
        return [answer for answer in answers if answer.example.dataset in names]

    print(f"At a threshold of {THRESHOLD}:\n")
    print("| Set | Answers | AUROC (95%) | ECE | Balanced accuracy | Accepted | Wrong among them |")
    for name in SETS:
        print(_row(name, of(name)))
    print(_row("all public sets", of(*PUBLIC_SETS)))

    print()
    for names in (RAGTRUTH, *((name,) for name in RAGTRUTH)):
        scores, correct = map(
            np.array, zip(*(each for answer in of(*names) for each in answer.sentences()), strict=True)
        )
        print(f"Sentences of {', '.join(names)}: AUROC {measure(scores, correct, 'auroc'):.3f} on {len(scores)}")
    for name in PLANTED:
        stopped = [answer for answer in of(name) if answer.confidence < THRESHOLD]
        blamed = sum(not min(answer.sentences())[1] for answer in stopped)
        print(f"A changed {name}: {len(stopped)} of {len(of(name))} stopped, {blamed} with that sentence the weakest")
    for max_error in (0.1, 0.2):
        print(_certified(of(*PUBLIC_SETS), max_error))
    unjudged = [answer for answer in answers if answer.grounded is None or answer.grounded.confidence is None]
    print(
        f"{len(unjudged)} answers had no confidence, {sum(not each.grounded for each in unjudged)} for their language"
    )


def _arrays(answers: Sequence[Scored]) -> tuple[Floats, Bools]:
    return np.array([each.confidence for each in answers]), np.array([each.example.correct for each in answers])


def _row(name: str, answers: Sequence[Scored]) -> str:
    scores, correct = _arrays(answers)
    replicates = bootstrap({name: scores}, correct, [answer.example.source for answer in answers])[name]
    auroc, ece = replicates[:, METRICS.index("auroc")], replicates[0, METRICS.index("ece")]
    low, high = interval(auroc[1:]) or (np.nan, np.nan)
    accepted = scores >= THRESHOLD
    balanced = (accepted[correct].mean() + (~accepted[~correct]).mean()) / 2
    return (
        f"| {name} | {len(answers)} | {auroc[0]:.3f} ({low:.2f} to {high:.2f}) | {ece:.3f} | {balanced:.0%} "
        f"| {accepted.mean():.0%} | {(~correct[accepted]).mean():.0%} |"
    )


def _certified(answers: Sequence[Scored], max_error: float) -> str:
    """The guarantee's own procedure, over many draws: some answers lay the thresholds, and the others test them."""
    scores, correct = _arrays(answers)
    chance, shares = np.random.default_rng(0), []
    for _ in range(_SPLITS):
        lays = chance.random(len(scores)) < _SHARE_THAT_LAYS_THRESHOLDS
        curve = Curve.of(Grid.of(scores[lays]), scores[~lays], correct[~lays])
        place = certify(curve, Target(max_error))
        shares.append(0.0 if place is None else curve.accepted[place] / curve.labels)
    return (
        f"At a certified {max_error:.0%} error: {np.mean(shares):.0%} accepted on average, "
        f"median {np.median(shares):.0%}; certified in {np.mean(np.array(shares) > 0):.0%} of {_SPLITS} draws"
    )
