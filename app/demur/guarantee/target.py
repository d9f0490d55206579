"""What a guarantee is to promise. The gateway needs this, and none of the arithmetic that certifies it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """With probability 1 − `delta`, at most a share `max_error` of the accepted answers are wrong."""

    max_error: float
    delta: float = 0.05


def fewest_accepted(max_error: float, level: float) -> int:
    """How many accepted answers, none of them wrong, it takes to pass at this level."""
    return math.ceil(math.log(level) / math.log1p(-max_error))
