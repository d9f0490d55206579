"""Turn features into confidences, with the weights that `bench/grounding.py` fitted."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from demur.core.odds import logistic

# Raise this when the parts, the search or the features change.
_METHOD = 2


@dataclass(frozen=True)
class Weights:
    """`part` holds a logistic regression's weight for each feature.

    They are fitted, not chosen: a claim that names a true-or-false field is the riskier even where it seems to agree.

    Errors come in company, so a long answer is right more often than the product of its parts' chances would say.
    `per_claim` makes up for that.
    """

    intercept: float
    part: Mapping[str, float]
    per_claim: float

    def part_confidence(self, features: Mapping[str, float]) -> float:
        return logistic(self.intercept + sum(weight * features[name] for name, weight in self.part.items()))

    def answer_confidence(self, confidences: Sequence[float]) -> float:
        """An answer is right if all its parts are, and never deserves more trust than the weakest of them."""
        log_odds = _joint_log_odds(confidences) + self.per_claim * math.log(len(confidences))
        return min(logistic(log_odds), *confidences)


def _joint_log_odds(confidences: Sequence[float]) -> float:
    """The log-odds that all are right, if they were independent."""
    joint = min(max(math.prod(confidences), 1e-100), 1 - 1e-9)
    return math.log(joint / (1 - joint))


_FITTED = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))["weights"]
WEIGHTS = Weights(**_FITTED)
WEIGHTS_VERSION = f"{_METHOD}-{hashlib.sha256(json.dumps(_FITTED, sort_keys=True).encode()).hexdigest()[:8]}"
