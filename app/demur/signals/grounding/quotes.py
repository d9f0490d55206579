"""Recognise a claim that is plainly quoted, so that the checker need not be asked."""

import re

from demur.signals.grounding.claims import Claim
from demur.signals.grounding.search import Evidence
from demur.signals.grounding.words import NEGATION

_MIN_QUOTED_WORDS = 5
_QUALIFIER = re.compile(
    r"\b(?:if|unless|only|except|whether|when|may|might|could|myth|false|untrue|wrong\w*|incorrect\w*|den(?:y|ie[sd])"
    r"|claim\w*|alleg\w+|rumou?r\w*|doubt\w*|believe\w*|think|thought|formerly|previously|until|before)\b|\?",
    re.IGNORECASE,
)


def is_quoted(claim: Claim, evidence: Evidence) -> bool:
    """Whether a sentence of the passages says the claim word for word, with nothing around it that takes it back."""
    quoted = _as_written(claim.statement)
    if claim.is_short or claim.background or not evidence.units or len(quoted.split()) < _MIN_QUOTED_WORDS:
        return False
    before, found, after = _as_written(evidence.units[0].text).partition(quoted)
    # Words before a quote may change its subject, as in "The son of | the king died".
    return bool(found) and not before and not (NEGATION.search(after) or _QUALIFIER.search(after))


def _as_written(sentence: str) -> str:
    return sentence.lower().removesuffix(".").replace(", ", " ") + " "
