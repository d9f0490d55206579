"""Right answers made wrong by one change. People's labels hold few such faults."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from training.examples import Example, Fault

_OPPOSITES = """more/less higher/lower before/after increase/decrease increased/decreased first/last best/worst
always/never won/lost large/small largest/smallest older/younger early/late above/below hot/cold high/low long/short
positive/negative legal/illegal guilty/innocent accepted/rejected denied/admitted supported/opposed inside/outside
minimum/maximum most/few common/rare safe/dangerous north/south east/west days/weeks months/years minutes/hours
father/mother son/daughter husband/wife reduce/raise add/remove quickly/slowly successful/failed public/private"""
_OPPOSITE_OF = {
    one: other for pair in _OPPOSITES.split() for one, other in (pair.split("/"), reversed(pair.split("/")))
}

_NUMBER = re.compile(r"(?<![Pp]assage )(?<![Ss]tep )(?<= )\$?([1-9]\d*)(?=[ %.,]\D)")
_NAME = re.compile(r"(?<=[a-z] )(?!Passage)([A-Z][a-z]{3,}(?: [A-Z][a-z]+)*)(?=[.,]| [a-z])")
_AUXILIARY = re.compile(r"^[^,:]*?\b(?:is|are|was|were|will|can|should)( not | )(?!not\b|also\b)")
_WITH_AN_OPPOSITE = re.compile(rf"(?<= )({'|'.join(_OPPOSITE_OF)})(?=[ .,])")


def planted(examples: Iterable[Example]) -> Iterator[Example]:
    """One for each right answer that has a place for it."""
    for example in (each for each in examples if each.correct):
        chance = random.Random(example.answer)
        places = {pattern: found for pattern in _CHANGES if (found := list(_places(example, pattern)))}
        if not places:
            continue
        pattern = chance.choice(list(places))
        start, end = chance.choice(places[pattern])
        if others := _CHANGES[pattern](example.answer[start:end], " ".join(example.passages)):
            new = chance.choice(others)
            answer = example.answer[:start] + new + example.answer[end:]
            fault = (
                Fault(start - 1, start + len(new) + 1, True) if new.isspace() else Fault(start, start + len(new), True)
            )
            yield replace(
                example, dataset="planted", answer=answer, correct=False, faults=(fault,), has_all_faults=False
            )


def _places(example: Example, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    for part in example.case.parts:
        if part.plainly_claims and part.start is not None:
            yield from ((part.start + each.start(1), part.start + each.end(1)) for each in pattern.finditer(part.text))


def _other_numbers(old: str, sources: str) -> list[str]:
    """Those of the sources are the hardest to notice."""
    return [each for each in _NUMBER.findall(sources) if each != old and len(each) == len(old)] or [str(int(old) + 3)]


def _other_names(old: str, sources: str) -> list[str]:
    return [each for each in _NAME.findall(sources) if not set(each.split()) & set(old.split())]


_CHANGES: dict[re.Pattern[str], Callable[[str, str], list[str]]] = {
    _NUMBER: _other_numbers,
    _NAME: _other_names,
    _AUXILIARY: lambda old, _: [" " if "not" in old else " not "],
    _WITH_AN_OPPOSITE: lambda old, _: [_OPPOSITE_OF[old]],
}
