"""A citation names a source that exists, and that says what it is cited for."""

import re
from collections.abc import Iterator
from functools import cache

from demur.cases.citations import Names
from demur.cases.words import terms_of
from demur.core.case import Case
from demur.core.findings import Finding

# A sentence plainly comes from elsewhere if another source has this share of its words, and those cited have at most
# half as many. What is less plain is left to a judge.
_PLAINLY_FROM = 0.6
_FEWEST_TERMS = 3


def check_citations(case: Case) -> Iterator[Finding]:
    if not any(part.citations for part in case.parts):
        return
    names = Names(case.sources)
    documents = [place for place, each in enumerate(case.sources) if each.kind == "document"]

    @cache
    def terms_in(place: int) -> frozenset[str]:
        return terms_of(f"{case.sources[place].title}\n{case.sources[place].text}")

    for place, part in enumerate(case.parts):
        unnamed = [each for each in part.citations if not names.places_of(each)]
        for citation in unnamed:
            if not _could_exist(citation, case, names):
                yield Finding("wrong_citation", place, f'The answer cites "{citation}", and there is no such source.')
        said = terms_of(part.asserted)
        if unnamed or not part.citations or len(said) < _FEWEST_TERMS:
            continue
        cited = frozenset[str]().union(*(terms_in(each) for name in part.citations for each in names.places_of(name)))
        best = max((len(said & terms_in(each)) for each in documents), default=0)
        if best >= _PLAINLY_FROM * len(said) and len(said & cited) <= best / 2:
            listed = ", ".join(f'"{each}"' for each in part.citations)
            yield Finding(
                "wrong_citation", place, f"The answer cites {listed} for words that come from another source."
            )


def _could_exist(citation: str, case: Case, names: Names) -> bool:
    """A source may name its own sections or files, in a way that Demur does not know."""
    if not citation.isdigit():
        name = re.split(r",? (?:p\.?|pp\.|page) ", citation)[0].casefold()
        return any(name in source.text.casefold() for source in case.documents)
    if any(f"[{citation}]" in source.text for source in case.documents):
        return True
    if results := [source.text for source in case.documents if source.place == "tools"]:
        return not all("[1]" in each for each in results)
    paragraphs = sum(len(source.text.strip().splitlines()) for source in case.documents)
    return not names.have_numbers and int(citation) <= paragraphs
