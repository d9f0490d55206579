"""Whether a build may pass: by the share accepted, or against an earlier run's decisions, row by row."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binomtest

from demur.core.errors import InputError
from demur.core.stamps import fingerprint
from demur.offline.checking.results import Result
from demur.offline.files.questions import Item
from demur.offline.shares import Share
from demur.runtime.files import read_lines

# The chance that noise alone fails a build.
_LEVEL = 0.05


class Verdict(NamedTuple):
    passes: bool
    why: str


@dataclass
class Outcomes:
    """Whether each row was accepted. A row is known by its question and id or, as ids may be new, its question."""

    by_id: dict[tuple[str, int], bool] = field(default_factory=dict)
    by_question: dict[tuple[str, int], bool] = field(default_factory=dict)
    _repeats: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, path: Path) -> "Outcomes":
        outcomes = cls()
        for number, line in enumerate(read_lines(path), 1):
            try:
                if line.strip():
                    outcomes.add(json.loads(line))
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{path}, line {number}", "it is not a line that `demur check --out` wrote") from None
        return outcomes

    def add(self, line: dict[str, Any]) -> None:
        question = line["question_id"]
        for key, rows in ((f"{question} {line['id']}", self.by_id), (question, self.by_question)):
            self._repeats[key] += 1
            rows[key, self._repeats[key]] = not line["abstain"]


def as_line(item: Item, result: Result) -> dict[str, Any]:
    """A decision under its row's id. One that is lacking is never an acceptance."""
    unchecked = {"abstain": True, "confidence": None, "reason": "not_checked", "explanation": result.not_checked}
    decision = result.decision.model_dump(mode="json") if result.decision else unchecked
    about = {"id": item.id, "row": item.row.place, "question_id": fingerprint(item.last_asked), "correct": item.correct}
    return about | decision | about


def enough_accepted(accepted: int, answers: int, least: float) -> Verdict:
    passes = accepted >= least * answers - 1e-9
    return Verdict(passes, f"Accepted: {Share(accepted, answers)}. --min-accepted asks for {100 * least:g}%.")


def no_worse_than(baseline: Outcomes, now: Outcomes) -> Verdict:
    """Only rows whose decision has changed say anything. With noise alone, as many would change each way."""
    ways = (baseline.by_id, now.by_id), (baseline.by_question, now.by_question)
    pairs = max((list(_paired(*each)) for each in ways), key=len)
    if 2 * len(pairs) < len(now.by_id):
        raise InputError(
            "--baseline", f"it has only {len(pairs):,} of these {len(now.by_id):,} questions: make it anew"
        )
    lost, gained = pairs.count((True, False)), pairs.count((False, True))
    chance = binomtest(lost, lost + gained, alternative="greater").pvalue if lost else 1.0
    why = (
        f"Of {len(pairs):,} rows that the baseline has too, {lost:,} are newly doubted and {gained:,} newly "
        f"accepted. Noise alone would do that, or worse, with a chance of {chance:.2g}."
    )
    return Verdict(chance >= _LEVEL, why)


def _paired(old: dict[tuple[str, int], bool], new: dict[tuple[str, int], bool]) -> Iterator[tuple[bool, bool]]:
    return ((old[key], is_accepted) for key, is_accepted in new.items() if key in old)
