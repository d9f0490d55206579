"""A surrogate's option letters: their tokens, and the distribution over them."""

import math
from collections.abc import Mapping, Sequence

from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.task import LETTERS

# Ends every surrogate prompt. After the bracket nearly all of the next token's mass is on the letters.
LETTER_CUE = "Answer: ("

MIN_MASS = 0.1
# Above 1 by more than half-precision rounding can explain.
MAX_MASS = 1.05


def letter_ids(cue: Sequence[int], cue_with_each_letter: Sequence[Sequence[int]]) -> dict[str, int]:
    """The token of each letter as it follows the cue. On its own, a letter may be another token."""
    ids: dict[str, int] = {}
    for letter, tokens in zip(LETTERS, cue_with_each_letter, strict=True):
        if tokens[:-1] != cue or tokens[-1] in ids.values():
            raise UpstreamError(
                Cause.BAD_RESPONSE, f"this model has no token for {letter} alone, so it can't be a surrogate"
            )
        ids[letter] = tokens[-1]
    return ids


def normalise(log_probabilities: Mapping[str, float]) -> dict[str, float]:
    """Normalise over the letters, unless the mass that they hold shows the reading to be broken."""
    weights = {letter: math.exp(min(value, 1.0)) for letter, value in log_probabilities.items()}
    mass = math.fsum(weights.values())
    if not mass <= MAX_MASS:  # also catches NaN
        raise UpstreamError(
            Cause.BAD_RESPONSE,
            f"the letters' probabilities add up to {mass:.3g}; vLLM must run with --logprobs-mode raw_logprobs",
        )
    if mass < MIN_MASS:
        raise UpstreamError(
            Cause.LOW_MASS,
            f"the letters hold only {mass:.2%} of the next token's probability, "
            "so the model is not answering with a letter",
        )
    return {letter: weight / mass for letter, weight in weights.items()}
