"""What a check found, added up as the rows pass by."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from demur.fitting import metrics
from demur.offline.checking.results import Result
from demur.offline.files.questions import Item
from demur.offline.shares import Share
from demur.offline.wording import figure

WORST_SHOWN = 5
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Doubted(NamedTuple):
    confidence: float
    place: str
    explanation: str


class _Labelled(NamedTuple):
    """`is_stopped` if no threshold would accept it."""

    question: str
    correct: bool
    confidence: float
    is_accepted: bool
    is_stopped: bool


class ThresholdRow(NamedTuple):
    threshold: str
    right_accepted: Share
    wrong_accepted: Share


@dataclass
class Summary:
    answers: int = 0
    accepted: int = 0
    doubted: int = 0
    not_checked: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)  # by kind, the answers that have one
    worst: list[Doubted] = field(default_factory=list)
    _labelled: list[_Labelled] = field(default_factory=list)

    def add(self, item: Item, result: Result) -> None:
        self.answers += 1
        if (decision := result.decision) is None:
            self.not_checked[result.not_checked or ""] += 1
            return
        self.accepted += not decision.abstain
        self.doubted += decision.abstain
        self.findings.update({each.kind for each in decision.findings})
        if decision.abstain:
            doubted = Doubted(decision.confidence, item.row.place, decision.explanation)
            self.worst = heapq.nsmallest(WORST_SHOWN, [*self.worst, doubted])
        if item.correct is not None:
            has_grounds = any(each.kind != "unsupported" for each in decision.findings)
            is_stopped = decision.abstain and (has_grounds or decision.reason != "low_confidence")
            self._labelled.append(_Labelled(item.id, item.correct, decision.confidence, result.is_accepted, is_stopped))

    @property
    def headline(self) -> str:
        unchecked = f", and {self.not_checked.total():,} could not be checked" if self.not_checked else ""
        return f"Of {self.answers:,} answers, {self.doubted:,} are doubted and {self.accepted:,} accepted{unchecked}."

    @property
    def auroc(self) -> str | None:
        """None unless the labels hold both right and wrong answers."""
        questions, correct = [each.question for each in self._labelled], [each.correct for each in self._labelled]
        if len(set(correct)) < 2:
            return None
        scores = {"": np.array([each.confidence for each in self._labelled])}
        aurocs = metrics.bootstrap(scores, np.array(correct), questions)[""][:, metrics.METRICS.index("auroc")]
        return f"{figure(float(aurocs[0]), metrics.interval(aurocs[1:]))} on {len(correct):,} labelled answers"

    @property
    def thresholds(self) -> list[ThresholdRow]:
        """Empty without labels."""
        if not self._labelled:
            return []
        rows = [self._row("as decided", [each.is_accepted for each in self._labelled])]
        for threshold in THRESHOLDS:
            accepted = [each.confidence >= threshold and not each.is_stopped for each in self._labelled]
            rows.append(self._row(f"{threshold:g}", accepted))
        return rows

    def _row(self, name: str, accepted: list[bool]) -> ThresholdRow:
        counts = Counter(zip((each.correct for each in self._labelled), accepted, strict=True))
        right, wrong = (Share(counts[side, True], counts[side, True] + counts[side, False]) for side in (True, False))
        return ThresholdRow(name, right, wrong)
