"""Recognise a claim that is plainly quoted, so that the checker need not be asked."""

import re

from demur.cases.words import NEGATION
from demur.core.case import Part
from demur.signals.grounding.search import Excerpt

_MIN_QUOTED_WORDS = 5
_QUALIFIER = re.compile(
    r"\b(?:if|unless|only|except|whether|when|may|might|could|myths?|false|untrue|wrong\w*|incorrect\w*|den(?:y|ie[sd])"
    r"|claim\w*|alleg\w+|rumou?r\w*|doubt\w*|believe\w*|think|thought|formerly|previously|until|before)\b|\?",
    re.IGNORECASE,
)


def is_quoted(part: Part, evidence: Excerpt) -> bool:
    """Whether the claim is a whole sentence of the passages, under no heading that takes it back.

    Part of one won't do, as the rest may change its subject or set a condition.
    """
    quoted = _as_written(part.claim or "")
    if part.is_short or part.background or not evidence.units or len(quoted.split()) < _MIN_QUOTED_WORDS:
        return False
    strongest = evidence.units[0]
    if quoted != _as_written(strongest.text):
        return False
    headings = " ".join(strongest.headings)
    return not (NEGATION.search(headings) or _QUALIFIER.search(headings))


def _as_written(sentence: str) -> str:
    return sentence.lower().removesuffix(".").replace(", ", " ")
