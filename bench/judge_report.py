"""The tables of `bench.judges`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench.intervals import auroc_replicates, share, with_interval
from bench.judge_data import Example
from demur.core.arrays import Floats
from demur.core.decision import Decision
from demur.fitting.metrics import measure


@dataclass(frozen=True)
class Decided:
    """`decision` is None where no signal was left. `calls` are those to the judge, who may have objected."""

    example: Example
    decision: Decision | None
    calls: int
    is_objected_to: bool = False

    @property
    def confidence(self) -> float:
        return self.decision.confidence if self.decision else 0.0

    @property
    def is_accepted(self) -> bool:
        return self.decision is not None and not self.decision.abstain

    def signal(self, name: str) -> float:
        """One that is missing counts as a toss-up, so that no answer is left out."""
        value = getattr(self.decision.signals, name) if self.decision else None
        return 0.5 if value is None else float(value)


def auroc(scores: ArrayLike, correct: ArrayLike) -> float:
    return measure(np.array(scores, float), np.array(correct, bool), "auroc")


def by_set(answers: Sequence[Decided]) -> list[str]:
    lines = ["| Set | Answers | AUROC | Judge alone | Checker alone | Right accepted | Wrong accepted |"]
    for name, members in _sets(answers).items():
        ranked = ["", "", ""]
        if len({each.example.correct for each in members}) == 2:
            correct = [each.example.correct for each in members]
            alone = (auroc([each.signal(by) for each in members], correct) for by in ("linguistic", "grounding"))
            ranked = [with_interval(_aurocs(members)), *(f"{each:.3f}" for each in alone)]
        lines.append(_row(name, len(members), *ranked, *_accepted(members)))
    return [*lines, ""]


def savings(always: Sequence[Decided], in_doubt: Sequence[Decided]) -> list[str]:
    lines = ["| Under `in_doubt` | Calls saved | Change of AUROC | Right accepted | Wrong accepted |"]
    for (name, before), after in zip(_sets(always).items(), _sets(in_doubt).values(), strict=True):
        calls = sum(each.calls for each in before)
        saved = share(calls - sum(each.calls for each in after), calls)
        has_both = len({each.example.correct for each in before}) == 2
        change = with_interval(_aurocs(after) - _aurocs(before)) if has_both else ""
        lines.append(_row(name, saved, change, *_accepted(after)))
    return [*lines, ""]


def compared(title: str, base: Sequence[Decided], others: Mapping[str, Sequence[Decided]]) -> list[str]:
    """The same answers, decided in other ways."""
    lines = [f"| {len(base)} answers | AUROC | Change | Right accepted | Wrong accepted |"]
    for name, answers in {title: base, **others}.items():
        change = "" if answers is base else with_interval(_aurocs(answers) - _aurocs(base))
        lines.append(_row(name, with_interval(_aurocs(answers)), change, *_accepted(answers)))
    return [*lines, ""]


def _sets(answers: Sequence[Decided]) -> dict[str, list[Decided]]:
    sets: dict[str, list[Decided]] = {}
    for each in answers:
        sets.setdefault(each.example.dataset, []).append(each)
    return sets


def _aurocs(answers: Sequence[Decided]) -> Floats:
    scores = np.array([each.confidence for each in answers])
    correct = np.array([each.example.correct for each in answers])
    return auroc_replicates(scores, correct, [each.example.source for each in answers])


def _accepted(answers: Sequence[Decided]) -> list[str]:
    sides = ([each.is_accepted for each in answers if each.example.correct == label] for label in (True, False))
    return [share(sum(side), len(side)) for side in sides]


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
