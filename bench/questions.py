"""The MMLU questions and the records that go with them."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

LETTERS = "ABCD"
Row = dict[str, Any]


def lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def halves(rows: list[Row]) -> list[list[Row]]:
    """Split by a hash of the question's id, so that a choice made on the first half can be checked on the other."""
    return [[row for row in rows if zlib.crc32(row["id"].encode()) % 2 == half] for half in (0, 1)]


class Answers:
    """The recorded answers to some questions, a row for each. `question` and `option` are indices."""

    def __init__(self, rows: list[Row], records: list[Row]) -> None:
        places = {row["id"]: place for place, row in enumerate(rows)}
        self.records = [record for record in records if record["id"] in places]
        self.question = np.array([places[record["id"]] for record in self.records])
        self.option = np.array([LETTERS.index(record["answer"]) for record in self.records])
        self.right = np.array([record["answer"] == record["gold"] for record in self.records])
        self.stated = np.array([record["stated_confidence"] for record in self.records])
        models = np.array([record["model"] for record in self.records])
        self._by_model = [models == model for model in np.unique(models)]

    def auroc(self, scores: NDArray[np.float64]) -> float:
        """The mean over the models that answered."""
        return float(np.mean([roc_auc_score(self.right[rows], scores[rows]) for rows in self._by_model]))

    def accepted(self, scores: NDArray[np.float64], threshold: float) -> str:
        kept = scores >= threshold
        return f"≥ {threshold} accepts {kept.mean():.0%}, {1 - self.right[kept].mean():.1%} of them wrong"
