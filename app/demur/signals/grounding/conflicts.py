"""Tell by their words where a claim and its evidence speak of one thing and differ.

A checker with two labels says only that a claim is unsupported. These say that the evidence is against it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from demur.cases.comparing import StatedValues
from demur.cases.values import Value, values_in
from demur.cases.words import NEGATION, content_of, names_of, terms_of
from demur.core.case import Part
from demur.signals.grounding.passages import Unit
from demur.signals.grounding.search import Excerpt

# The share of a claim's words that a sentence must hold to be about the same thing.
_SAME_TOPIC = 0.3
# With this share it is the claim's very source, and a number found in another sentence is no excuse.
_SAME_SENTENCE = 0.6
_NOT = re.compile(r"n['’]t\b|\b(?:not(?! only| just)|never|cannot)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;:!?](?:\s|$)|^,")


@dataclass(frozen=True)
class Conflicts:
    number: bool = False
    name: bool = False
    negation: bool = False

    def __bool__(self) -> bool:
        return self.number or self.name or self.negation


def coverage(text: str, unit: Unit) -> float:
    """The share of the text's words that this one unit holds. A word or two can't reach 1, as they prove little."""
    content = content_of(text)
    return len(unit.terms.intersection(content)) / (len(content) + 1)


def find_conflicts(part: Part, values: Sequence[Value], evidence: Excerpt) -> Conflicts:
    """`values` are those that the part asserts."""
    if not evidence.units or evidence.is_translated or part.is_aside:
        return Conflicts()
    closest = max(evidence.units, key=lambda unit: coverage(part.claim or "", unit))
    shared = coverage(part.claim or "", closest)
    if shared < _SAME_TOPIC and not (part.is_short and shared > 0):
        return Conflicts()
    said, shown = terms_of(part.claim or ""), terms_of(evidence.premise)
    nearby = [closest] if shared >= _SAME_SENTENCE and not closest.is_data else evidence.units
    stated = StatedValues(value for unit in nearby for value in (*unit.values, *values_in(" ; ".join(unit.headings))))
    has_another = any(not value.terms & said for value in closest.values)
    return Conflicts(
        number=has_another and any(stated.standing(value) != "stated" for value in values),
        # German gives every noun a capital.
        name=closest.language != "de" and bool(names_of(part.asserted) - shown and names_of(closest.text) - said),
        negation=_differs_in_negation(part.asserted, closest.text, evidence.premise),
    )


def _differs_in_negation(claimed: str, closest: str, premise: str) -> bool:
    adds_a_not = _NOT.search(claimed) is not None and not _is_negated(closest)
    return adds_a_not or _denies(claimed, closest, premise) or _denies(closest, claimed, claimed)


def _denies(text: str, other: str, around_other: str) -> bool:
    """Whether the text negates a word that the other text has, and that nothing around the other negates."""
    return bool((_negated_words(text) - _negated_words(around_other, reach=None)) & set(content_of(other)))


def _negated_words(text: str, reach: int | None = 1) -> set[str]:
    """The words after each negation: the first, or with a reach of None all up to the end of the clause."""
    rests = [_CLAUSE_END.split(text[found.end() :], maxsplit=1)[0] for found in NEGATION.finditer(text)]
    return {word for rest in rests for word in content_of(rest)[:reach]}


def _is_negated(text: str) -> bool:
    return NEGATION.search(text) is not None
