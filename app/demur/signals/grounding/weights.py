"""Turn features into confidences, with the weights that `python -m training` fitted."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from demur.core.odds import logistic
from demur.core.stamps import fingerprint
from demur.models.checker import heads_version

WEIGHTS_FILE = Path(__file__).with_suffix(".json")

# Raise this when the parts, the search or the features change.
_METHOD = 6
# Errors come in company, so a long answer is right more often than the product of its parts' chances would say.
PER_CLAIM = 0.2


@dataclass(frozen=True)
class Weights:
    """A logistic regression's weight for each feature of a part.

    They are fitted, not chosen: a claim that names a true-or-false field is the riskier even where it seems to agree.
    """

    intercept: float
    part: Mapping[str, float]

    def part_confidence(self, features: Mapping[str, float]) -> float:
        return logistic(self.intercept + sum(weight * features.get(name, 0.0) for name, weight in self.part.items()))


def answer_confidence(confidences: Sequence[float]) -> float:
    """An answer is right if all its parts are, and never deserves more trust than the weakest of them."""
    log_odds = _joint_log_odds(confidences) + PER_CLAIM * math.log(len(confidences))
    return min(logistic(log_odds), *confidences)


def _joint_log_odds(confidences: Sequence[float]) -> float:
    """The log-odds that all are right, if they were independent."""
    joint = min(max(math.prod(confidences), 1e-100), 1 - 1e-9)
    return math.log(joint / (1 - joint))


_FITTED = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))["weights"]
# By the name of the head whose marks they weigh.
WEIGHTS = {head: Weights(**each) for head, each in _FITTED.items()}
WEIGHTS_VERSION = f"{_METHOD}-{fingerprint([_FITTED, heads_version()])}"
