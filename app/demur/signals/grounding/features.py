"""What can be measured of a claim against its evidence, by its words and by the checker.

A checker misses a detail that was slipped into a long sentence, and word overlap misses a meaning that was turned
round. Each covers for the other.
"""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from demur.models.checker import Entailment
from demur.signals.grounding.claims import Claim
from demur.signals.grounding.passages import Unit
from demur.signals.grounding.search import Evidence, Index
from demur.signals.grounding.words import NEGATION, content_of, names_of, numbers_of, terms_of

Features = dict[str, float]

_MIN_QUOTED_WORDS = 5
_QUALIFIER = re.compile(
    r"\b(?:if|unless|only|except|whether|when|may|might|could|myth|false|untrue|wrong\w*|incorrect\w*|den(?:y|ie[sd])"
    r"|claim\w*|alleg\w+|rumou?r\w*|doubt\w*|believe\w*|think|thought|formerly|previously|until|before)\b|\?",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"\b(?:but|however|while|although|though|whereas)\b|;|, and (?=it|the|there|is|has|does)")
_SMALLEST_PROBABILITY = 1e-3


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


def word_features(claim: Claim, evidence: Evidence, index: Index, question: str) -> Features:
    asked = terms_of(question)
    nearby = terms_of(evidence.premise).union(*(unit.terms for unit in evidence.units))
    content = content_of(claim.asserted)
    numbers, names = numbers_of(claim.asserted), names_of(claim.asserted)

    def is_new(term: str) -> bool:
        return term not in index and term not in asked

    new = [term for term in content if is_new(term)]
    pairs, pairs_nearby = set(pairwise(content)), set(pairwise(content_of(evidence.premise)))
    return {
        "length": math.log1p(len(content)),
        "new_words": math.log1p(len(new)),
        "new_share": len(new) / (len(content) + 1),
        "new_run": math.log1p(max((len(list(run)) for new, run in groupby(content, is_new) if new), default=0)),
        "far_share": sum(term not in nearby for term in content) / (len(content) + 1),
        "new_pairs": len(pairs - pairs_nearby) / (len(pairs) + 1),
        "new_number": float(any(is_new(number) for number in numbers)),
        "far_number": float(bool(numbers - nearby)),
        "new_name": float(any(is_new(name) for name in names)),
        "far_name": float(bool(names - nearby - asked)),
        "short": float(claim.is_short),
        "data": float(any(unit.is_data for unit in evidence.units[:2])),
        **_flag_features(claim.asserted, evidence.units),
    }


def _flag_features(asserted: str, units: Sequence[Unit]) -> Features:
    """Whether the claim affirms what the data denies, or the reverse, or speaks of what the data leaves null."""
    against = unknown = False
    for clause in _CLAUSE_BREAK.split(asserted):
        terms = terms_of(clause)
        said = "no" if NEGATION.search(clause) else "yes"
        states = {unit.flag.state for unit in units if unit.flag and unit.flag.terms & terms}
        unknown |= "unknown" in states
        against |= bool(states - {said, "unknown"})
    return {"against_flag": float(against), "unknown_flag": float(unknown)}


def checker_features(verdict: Entailment, words: Features) -> Features:
    return {
        "supports": _log_odds(verdict.supports),
        "contradicts": verdict.contradicts,
    }


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _SMALLEST_PROBABILITY), 1 - _SMALLEST_PROBABILITY)
    return math.log(bounded / (1 - bounded))
