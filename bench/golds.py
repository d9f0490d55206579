"""How often Demur's label of a free-text answer is the one that people gave it.

    python -m bench.golds equivalence.jsonl --cache supports.jsonl

Each line has an `id`, a `question`, a list of `gold` answers, an `answer`, and whether people found it the `same`.
Questions are split in two by a hash of their id. Rules and thresholds were chosen on the first half alone.
"""

import argparse
import asyncio
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from scipy.stats import binomtest

from demur.core.task import Task
from demur.models.checker import ENGLISH_ENCODER, Entailment, Pair
from demur.models.embedded.checker import EmbeddedChecker
from demur.offline.grading import grade_with
from demur.signals.checking import CheckingModel


class KeptChecker:
    """The default checker, with its results kept in a file so that a run can be resumed."""

    languages = ("en",)

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_bytes().splitlines() if path.exists() else []
        self._kept = {Pair(premise, hypothesis): supports for premise, hypothesis, supports in map(json.loads, lines)}
        self._checker = EmbeddedChecker(ENGLISH_ENCODER)

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        missing = [pair for pair in pairs if pair not in self._kept]
        for pair, result in zip(missing, await self._checker.judge(missing), strict=True):
            self._keep(pair, result.supports)
        return [Entailment(self._kept[pair], 0.0) for pair in pairs]

    def _keep(self, pair: Pair, supports: float) -> None:
        self._kept[pair] = supports
        with self._path.open("a") as file:
            print(json.dumps([pair.premise, pair.hypothesis, supports]), file=file)


def share(count: int, total: int) -> str:
    interval = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.1%} ({interval.low:.1%} to {interval.high:.1%})"


async def labels_of(row: dict[str, Any], checker: CheckingModel) -> dict[str, bool]:
    task, answer, golds = Task.single(row["question"]), row["answer"], row["gold"]
    return {
        "the same text": any(task.same_answer(answer, gold) for gold in golds),
        "containment": any(gold.lower() in answer.lower() for gold in golds),
        "rules": (await grade_with(None, answer, golds, task)).correct,
        "rules and the checker": (await grade_with(checker, answer, golds, task)).correct,
    }


async def report(rows: list[dict[str, Any]], checker: CheckingModel) -> None:
    labels = [await labels_of(row, checker) for row in rows]
    wrong = [each for each, row in zip(labels, rows, strict=True) if not row["same"]]
    print(f"  {len(rows)} answers, {len(wrong)} of them wrong")
    for method in labels[0]:
        agreeing = sum(each[method] == row["same"] for each, row in zip(labels, rows, strict=True))
        passed = sum(each[method] for each in wrong)
        print(f"  {method}: agrees on {share(agreeing, len(rows))}; calls right {share(passed, len(wrong))} of wrong")


async def main(arguments: argparse.Namespace, rows: list[dict[str, Any]]) -> None:
    checker = cast(CheckingModel, KeptChecker(arguments.cache))
    for half, name in enumerate(("For tuning", "Held out")):
        if half == 0 or not arguments.tuning_only:
            print(name)
            await report([row for row in rows if hashlib.sha256(row["id"].encode()).digest()[0] % 2 == half], checker)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--tuning-only", action="store_true", help="Leave the held-out half unseen.")
    parsed = parser.parse_args()
    asyncio.run(main(parsed, [json.loads(line) for line in parsed.answers.read_bytes().splitlines()]))
