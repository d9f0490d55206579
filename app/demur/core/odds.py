"""Probabilities and log-odds."""

import math

# A stated 1.0 is a round number, not a certainty.
STATED_MARGIN = 0.01


def logit(probability: float, margin: float = STATED_MARGIN) -> float:
    kept = min(max(probability, margin), 1 - margin)
    return math.log(kept / (1 - kept))


def logistic(log_odds: float) -> float:
    """In a form that can't overflow."""
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
