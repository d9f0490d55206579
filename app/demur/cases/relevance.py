"""Whether an answer was meant to rest on what its prompt holds. A plain chat has a long prompt too."""

import re
from collections.abc import Sequence

from demur.cases.words import terms_of
from demur.core.case import Part, Source

# The share of an answer's own words that the sources hold, from which it is taken to draw on them.
_DRAWN_SHARE = 0.32
# Labels such as "[1]" mostly mark passages, but a prompt's steps and rules are numbered too.
_DRAWN_SHARE_IF_LABELLED = 0.15
# The share of the question's words that a paragraph has, from which it is taken to answer it.
_ANSWERED_SHARE = 0.6
_FEWEST_TERMS = 2
_PARAGRAPH = re.compile(r"[^\n]{1,1000}")


def draws_on(sources: Sequence[Source], question: str, parts: Sequence[Part]) -> bool:
    """Words that the answer takes from the question say nothing of where it found the rest."""
    if not sources:
        return False
    paragraphs = _paragraphs(sources)
    asked, held = terms_of(question), frozenset[str]().union(*paragraphs)
    said = terms_of(" ".join(part.asserted for part in parts if part.plainly_claims))
    own = said - asked
    is_answered = any(len(asked & each) >= max(_FEWEST_TERMS, _ANSWERED_SHARE * len(asked)) for each in paragraphs)
    if is_answered and len(own) <= _FEWEST_TERMS:  # a short answer that is wrong has no word of its source
        return True
    share = _DRAWN_SHARE_IF_LABELLED if any(each.is_labelled for each in sources) else _DRAWN_SHARE
    return len(said & held) >= _FEWEST_TERMS and len(own & held) >= share * len(own)


def holds_values(sources: Sequence[Source], parts: Sequence[Part]) -> bool:
    """Whether JSON was extracted from these. Some of its values may be classes, but no long number recurs by chance."""
    values = [terms for part in parts if (terms := terms_of(part.asserted))]
    held = frozenset[str]().union(*_paragraphs(sources))
    found = [each for each in values if each <= held]
    has_a_number = any(term[0].isdigit() and len(term) > 4 for each in found for term in each)
    return has_a_number or (bool(found) and len(found) >= _DRAWN_SHARE * len(values))


def _paragraphs(sources: Sequence[Source]) -> list[frozenset[str]]:
    return [terms_of(found[0]) for source in sources for found in _PARAGRAPH.finditer(source.text)]
