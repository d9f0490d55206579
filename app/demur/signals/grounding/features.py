"""What can be measured of a claim against its evidence, by its words and by the checker.

A checker misses a detail that was slipped into a long sentence, and word overlap misses a meaning that was turned
round. Each covers for the other.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

from demur.cases.words import content_of, figures_of, initials_of, names_of, terms_of
from demur.core.case import Part
from demur.signals.grounding.conflicts import Conflicts, Flags, coverage
from demur.signals.grounding.passages import Unit
from demur.signals.grounding.search import Excerpt

Features = dict[str, float]

# Words that begin alike, such as "Britain" and "British", count as one.
_PREFIX_LETTERS = 5
_MAX_ACRONYM_LETTERS = 4
_SMALLEST_PROBABILITY = 1e-4


class Vocabulary:
    """All that the passages and the question say. What an answer has beyond it, it brought along itself."""

    def __init__(self, units: Sequence[Unit], question: str) -> None:
        rest = " ".join([question, *dict.fromkeys(heading for unit in units for heading in unit.headings)])
        self._terms = terms_of(rest).union(*(unit.terms for unit in units))
        self._prefixes = {term[:_PREFIX_LETTERS] for term in self._terms if term.isalpha()}
        self._initials = " ".join(initials_of(unit.text) for unit in units)
        self.flags = Flags(units)

    def lacks(self, term: str) -> bool:
        return term not in self._terms and not (term.isalpha() and term[:_PREFIX_LETTERS] in self._prefixes)

    def lacks_name(self, name: str) -> bool:
        return self.lacks(name) and not (len(name) <= _MAX_ACRONYM_LETTERS and name in self._initials)


def word_features(part: Part, evidence: Excerpt, vocabulary: Vocabulary) -> Features:
    content, figures = content_of(part.asserted), figures_of(part.asserted)
    pairs = set(pairwise(content))
    flags = vocabulary.flags.mentions_in(part.asserted)
    return {
        "coverage": max((coverage(part.claim or "", unit) for unit in evidence.units), default=0.0),
        "new_words": sum(map(vocabulary.lacks, content)) / (len(content) + 1),
        "new_pairs": len(pairs.difference(pairwise(content_of(evidence.premise)))) / (len(pairs) + 1),
        "new_number": float(any(map(vocabulary.lacks, figures))),
        "new_name": float(any(map(vocabulary.lacks_name, names_of(part.asserted)))),
        "numbers": math.log1p(len(figures)),
        "agreeing_flag": flags.agreeing,
        "against_flag": flags.against,
        "unknown_flag": flags.unknown,
    }


def checker_features(supports: float, conflicts: Conflicts, *, is_short: bool) -> Features:
    """A difference in wording counts as far as the checker doubts the claim too, since "not open" may mean "closed"."""
    bounded = min(max(supports, _SMALLEST_PROBABILITY), 1 - _SMALLEST_PROBABILITY)
    log_odds = math.log(bounded / (1 - bounded))
    doubt = 1 - supports
    return {
        "supports": log_odds,
        # A word or two give the other features little to go on.
        "supports_short": log_odds if is_short else 0.0,
        "changed_number": doubt if conflicts.number else 0.0,
        "changed_name": doubt if conflicts.name else 0.0,
        "changed_negation": doubt if conflicts.negation else 0.0,
    }
