"""Whether a build may pass: by the share accepted, or against an earlier run's decisions, row by row."""

import json
from collections import Counter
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


class _Outcome(NamedTuple):
    is_accepted: bool
    task: str


_Rows = dict[tuple[str, int], _Outcome]  # by a key, and by which of its repeats the row is
_Pair = tuple[_Outcome, _Outcome]


@dataclass
class Outcomes:
    """Whether each row was accepted. Between two runs, either its id or the words of its question may be new."""

    by_both: _Rows = field(default_factory=dict)
    by_question: _Rows = field(default_factory=dict)
    by_id: _Rows = field(default_factory=dict)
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

    def add(self, line: dict[str, Any], task: str = "") -> None:
        """`task` is the same for rows that ask the same of the same passages."""
        question, name, outcome = line["question_id"], f"id {line['id']}", _Outcome(not line["abstain"], task)
        for key, rows in ((f"{question} {name}", self.by_both), (question, self.by_question), (name, self.by_id)):
            self._repeats[key] += 1
            rows[key, self._repeats[key]] = outcome

    @property
    def rows(self) -> int:
        return len(self.by_both)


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
    """With noise alone, as many questions would get worse as better. Repeats of one change together, so count once."""
    pairs = _matched(baseline, now)
    changes = Counter[str]()
    for old, new in pairs:
        changes[new.task] += new.is_accepted - old.is_accepted
    worse, better = (sum(side * change > 0 for change in changes.values()) for side in (-1, 1))
    chance = binomtest(worse, worse + better, alternative="greater").pvalue if worse else 1.0
    lost = sum(old.is_accepted > new.is_accepted for old, new in pairs)
    gained = sum(old.is_accepted < new.is_accepted for old, new in pairs)
    once_each = "" if (worse, better) == (lost, gained) else f" Without repeats, that is {worse:,} and {better:,}."
    why = (
        f"Of {len(pairs):,} rows that are among the baseline's {baseline.rows:,}, {lost:,} are newly doubted and "
        f"{gained:,} newly accepted.{once_each} Noise alone would do that, or worse, with a chance of {chance:.2g}."
    )
    return Verdict(chance >= _LEVEL, why)


def _matched(baseline: Outcomes, now: Outcomes) -> list[_Pair]:
    """Ids alone come last, as they may be no more than the numbers of rows."""
    pairs = max(_paired(baseline.by_both, now.by_both), _paired(baseline.by_question, now.by_question), key=len)
    if 2 * len(pairs) < min(baseline.rows, now.rows):
        pairs = max(pairs, _paired(baseline.by_id, now.by_id), key=len)
    if 2 * len(pairs) < now.rows:
        raise InputError("--baseline", f"it has only {len(pairs):,} of these {now.rows:,} questions: make it anew")
    if 2 * len(pairs) < baseline.rows:
        raise InputError("--baseline", f"the log has only {len(pairs):,} of its {baseline.rows:,} rows: is it whole?")
    return pairs


def _paired(old: _Rows, new: _Rows) -> list[_Pair]:
    return [(old[key], outcome) for key, outcome in new.items() if key in old]
