"""Whether a claim gives a fact to the wrong owner: another row's figure, another title's, another speaker's words.

Every word of such a claim is in the sources, which a checker finds reassuring.
"""

import re
from collections.abc import Sequence

from demur.cases.values import Value
from demur.cases.words import content_of, terms_of
from demur.core.case import Part
from demur.signals.grounding.search import Excerpt, Index

_MAX_VALUES = 8
_YEAR = re.compile(r"(?:19|20)\d\d")


def misplaced_value(part: Part, values: Sequence[Value], index: Index) -> float:
    """From 0 to 1: how much better the claim's other words fit where another value stands than where its own does."""
    weights, said = index.weights(part.claim or ""), terms_of(part.claim or "")
    margins = [0.0]
    for value in values[:_MAX_VALUES]:
        others = {term: weight for term, weight in weights.items() if term not in value.terms}
        scores = index.scores(others)
        holders = index.scores({term: 1.0 for term in value.terms if term in weights})
        if not (scores and holders):
            continue
        own, best = max(holders, key=lambda place: scores.get(place, 0.0)), max(scores, key=scores.__getitem__)
        kinds = [_kind_of(each) for each in index.units[own].values if each.terms & value.terms]
        if any(_kind_of(each) in kinds and not each.terms & said for each in index.units[best].values):
            margins.append(1 - scores.get(own, 0.0) / scores[best])
    return max(margins)


def misplaced_words(part: Part, evidence: Excerpt) -> float:
    """From 0 to 1: how much of the claim stands under a heading that it does not name, while it names another."""
    said = set(terms_of(part.claim or ""))
    if not (evidence.units and said):
        return 0.0
    closest = max(evidence.units, key=lambda unit: len(unit.terms & said))
    own = set(content_of(" ".join(closest.headings)))
    others = {term for unit in evidence.units for term in content_of(" ".join(unit.headings))}
    named_in_its_place = (said & others) - own - closest.terms
    is_unnamed = bool(own - others.difference(own) - said)
    return (
        len(closest.terms & said) / len(said - named_in_its_place or said) if named_in_its_place and is_unnamed else 0.0
    )


def _kind_of(value: Value) -> set[str]:
    """Only values of one kind could stand in each other's place."""
    if not value.measures and _YEAR.fullmatch(value.written):
        return {"year"}
    return {measure.dimension for measure in value.measures}
