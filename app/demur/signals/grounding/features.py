"""What can be measured of a claim against its evidence, by its words and by the checker.

A checker misses a detail that was slipped into a long sentence, and word overlap misses a meaning that was turned
round. Each covers for the other.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from demur.cases.comparing import StatedValues
from demur.cases.measures import currencies_in
from demur.cases.values import Value, values_in
from demur.cases.words import beginning_of, content_of, initials_of, names_of, terms_of
from demur.core.case import Part
from demur.core.odds import logistic
from demur.models.checker import Entailment, Marking
from demur.signals.grounding.conflicts import Conflicts, coverage
from demur.signals.grounding.flags import Flags
from demur.signals.grounding.passages import Unit
from demur.signals.grounding.search import Excerpt
from demur.signals.grounding.weeks import Week

Features = dict[str, float]
Stretch = tuple[int, int]

_MAX_ACRONYM_LETTERS = 4
_MOST_COUNTED = 20
_SMALLEST_PROBABILITY = 1e-4


class Vocabulary:
    """All that the passages and the question say. What an answer has beyond it, it brought along itself."""

    def __init__(self, units: Sequence[Unit], question: str) -> None:
        around = dict.fromkeys(each for unit in units for each in (*unit.headings, unit.also_known_by))
        rest = " ; ".join([question, *around])
        values = values_in(rest)
        self._terms = terms_of(rest, values).union(*(unit.terms for unit in units))
        self._beginnings = set(filter(None, map(beginning_of, self._terms)))
        self._initials = " ".join(initials_of(unit.text) for unit in units)
        beside_flags = frozenset[str]().union(*(unit.terms for unit in units if not unit.flag))
        self.flags = Flags((unit.flag for unit in units if unit.flag), beside_flags)
        self.week = Week(chain(around, (unit.text for unit in units)))
        currencies = currencies_in(" ".join([rest, *(unit.text for unit in units)]))
        self.values = StatedValues(chain(values, *(unit.values for unit in units)), currencies)

    def holds(self, text: str) -> bool:
        return not any(map(self.lacks, content_of(text))) and all(
            self.values.standing(each) == "stated" for each in values_in(text)
        )

    def lacks(self, term: str) -> bool:
        return term not in self._terms and beginning_of(term) not in self._beginnings

    def lacks_name(self, name: str) -> bool:
        return self.lacks(name) and not (len(name) <= _MAX_ACRONYM_LETTERS and name in self._initials)


@dataclass(frozen=True)
class AbsentWords:
    """Where a claim has words that its evidence lacks: those that are `elsewhere` in the sources, and `new` ones."""

    elsewhere: tuple[Stretch, ...] = ()
    new: tuple[Stretch, ...] = ()

    @classmethod
    def of(cls, claim: str, evidence: Excerpt, vocabulary: Vocabulary) -> "AbsentWords":
        if evidence.is_translated:
            return cls()
        shown = content_of(evidence.premise)
        known = {*shown, *filter(None, map(beginning_of, shown))}
        words = [(word.span(), term) for word in re.finditer(r"\w+", claim) for term in content_of(word[0])[:1]]
        absent = [(where, term) for where, term in words if known.isdisjoint([term, beginning_of(term)])]
        return cls(
            tuple(where for where, term in absent if not vocabulary.lacks(term)),
            tuple(where for where, term in absent if vocabulary.lacks(term)),
        )


def word_features(part: Part, values: Sequence[Value], evidence: Excerpt, vocabulary: Vocabulary) -> Features:
    content = content_of(part.asserted)
    pairs = set(pairwise(content))
    flags, week = vocabulary.flags.mentions_in(part.asserted), vocabulary.week.mentions_in(part.asserted)
    new_values = [each for each in values if vocabulary.values.standing(each) != "stated"]
    overlap = {
        "coverage": max((coverage(part.claim or "", unit) for unit in evidence.units), default=0.0),
        "new_words": sum(map(vocabulary.lacks, content)) / (len(content) + 1),
        "new_pairs": len(pairs.difference(pairwise(content_of(evidence.premise)))) / (len(pairs) + 1),
        "new_name": float(any(map(vocabulary.lacks_name, names_of(part.asserted)))),
        "agreeing_flag": flags.agreeing,
        "against_flag": flags.against,
        "unknown_flag": flags.unknown,
        "agreeing_hours": float(week.agreeing),
        "other_days": float(week.other_days),
        "other_hours": float(week.other_hours),
    }
    return (dict.fromkeys(overlap, 0.0) if evidence.is_translated or part.is_aside else overlap) | {
        "new_number": float(not all(map(_may_be_a_count, new_values))),
        "new_number_in_words": float(any(map(_may_be_a_count, new_values))),
        "numbers": math.log1p(len(values)),
        "translated": float(evidence.is_translated),
        "aside": float(part.is_aside),
    }


def _may_be_a_count(value: Value) -> bool:
    """A small number in words is often the writer's own, as in "the two men"."""
    return value.is_in_words and value.readings[0][0] <= _MOST_COUNTED


def checker_features(part: Part, verdict: Entailment, conflicts: Conflicts, absent: AbsentWords) -> Features:
    """A difference in wording counts as far as the checker doubts the claim too, since "not open" may mean "closed"."""
    bounded = min(max(verdict.supports, _SMALLEST_PROBABILITY), 1 - _SMALLEST_PROBABILITY)
    log_odds = math.log(bounded / (1 - bounded))
    doubt = 1 - verdict.supports
    features = {
        "supports": 0.0 if part.is_aside else log_odds,
        "supports_surely": 0.0 if part.is_aside else max(log_odds, 0.0),
        # A word or two give the other features little to go on.
        "supports_short": log_odds if part.is_short else 0.0,
        "changed_number": doubt if conflicts.number else 0.0,
        "changed_name": doubt if conflicts.name else 0.0,
        "changed_negation": doubt if conflicts.negation else 0.0,
    }
    if marking := verdict.marking:
        features |= {
            "marked_whole": marking.whole,
            "marked_most": marking.worst,
            "marked_new": _marked_among(absent.new, marking),
            # Such marks say more of the evidence that was found than of the claim.
            "marked_elsewhere": _marked_among(absent.elsewhere, marking),
        }
    return features


def second_look_features(first: Features, second: Features) -> Features:
    """Both are the checker's features. The first look's stand once more, since it then counts for less."""
    return {
        "second_look": 1.0,
        **{f"second_{name}": value for name, value in second.items()},
        **{f"first_{name}": first[name] for name in ("supports", "marked_most", "marked_whole")},
    }


def _marked_among(words: Sequence[Stretch], marking: Marking) -> float:
    """It grows with the number of these words that are likely to be wrong."""
    chances = (
        max((logistic(odds) for first, last, odds in marking.tokens if first < end and start < last), default=0.0)
        for start, end in words
    )
    return math.log1p(sum(chances))
