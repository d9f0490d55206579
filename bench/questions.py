"""The MMLU questions and the records that go with them."""

import json
import zlib

import numpy as np
from sklearn.metrics import roc_auc_score

LETTERS = "ABCD"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def halves(rows):
    """Split by a hash of the question's id, so that a choice made on the first half can be checked on the other."""
    return [[row for row in rows if zlib.crc32(row["id"].encode()) % 2 == half] for half in (0, 1)]


class Answers:
    """The recorded answers to some questions, a row for each. `question` and `option` are indices."""

    def __init__(self, rows, records):
        places = {row["id"]: place for place, row in enumerate(rows)}
        self.records = [record for record in records if record["id"] in places]
        self.question = np.array([places[record["id"]] for record in self.records])
        self.option = np.array([LETTERS.index(record["answer"]) for record in self.records])
        self.right = np.array([record["answer"] == record["gold"] for record in self.records])
        self.stated = np.array([record["stated_confidence"] for record in self.records])
        models = np.array([record["model"] for record in self.records])
        self._by_model = [models == model for model in np.unique(models)]

    def auroc(self, scores):
        """The mean over the models that answered."""
        return np.mean([roc_auc_score(self.right[rows], scores[rows]) for rows in self._by_model])

    def accepted(self, scores, threshold):
        kept = scores >= threshold
        return f"≥ {threshold} accepts {kept.mean():.0%}, {1 - self.right[kept].mean():.1%} of them wrong"
