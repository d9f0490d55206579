"""The main model's own probabilities of the tokens that it wrote. They come with its reply, at no extra call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from demur.core.evidence import Observation
from demur.core.failures import Cause, Failure
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.validation import Probability
from demur.signals.base import Prior, Query, Signal

# Servers write -9999, or less, for a token that they did not rank. One of those must not swamp a long reply.
_FLOOR = -20.0
# Rounding can leave a certain token's value just above zero.
_CEILING = 1e-3
_MARGIN = 1e-4


@dataclass(frozen=True)
class TokenProbabilities(Observation):
    """`mean` is the geometric mean over the reply's tokens, and `least` the least likely token's."""

    mean: Probability
    least: Probability

    @classmethod
    def of(cls, log_probabilities: Sequence[object]) -> "TokenProbabilities | None":
        """None unless every value is a log-probability: a server may give logits, or nulls, in their place."""
        values = [each for each in log_probabilities if isinstance(each, int | float) and each <= _CEILING]
        if not values or len(values) < len(log_probabilities):
            return None
        kept = [min(0.0, max(_FLOOR, each)) for each in values]
        return cls(math.exp(fmean(kept)), math.exp(min(kept)))

    def support(self, answer: str, reading: Reading = "answer") -> float:
        return self.mean

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        return logit(self.mean, _MARGIN), logit(self.least, _MARGIN)


class LogprobsSignal(Signal[TokenProbabilities]):
    name = "logprobs"
    observation = TokenProbabilities
    priors = {"logprobs": Prior(0.4, 0.3), "logprobs_least": Prior(0.2, 0.3)}
    cacheable = False

    async def observe(self, query: Query) -> Failure:
        """It is asked for only when the reply came without it, and then it can't be had."""
        detail = "no log-probabilities came with the answer: they need /v1/chat/completions, and a server that has them"
        return Failure(self.name, Cause.UNREADABLE, detail)


LOGPROBS = LogprobsSignal()
