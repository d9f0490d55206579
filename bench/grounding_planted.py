"""Right answers made wrong by one change: a number, a name or a negation. People's labels hold few of these."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.grounding_data import Example

PLANTED = ("number", "name", "negation")

_NUMBER = re.compile(r"(?<![Pp]assage )(?<![Ss]tep )(?<= )\$?([1-9]\d*)(?=[ %.,]\D)")
_NAME = re.compile(r"(?<=[a-z] )([A-Z][a-z]{3,})(?=[.,]| [a-z])")
_AUXILIARY = re.compile(r"^[^,:]*?\b(?:is|are|was|were|will|can|should)( not | )(?!not\b|also\b)")
_OTHER_NAMES = ("Lindqvist", "Okafor", "Marlowe", "Tanaka", "Portugal", "Denver")
_PLANTED_IN = ("qa", "summary")


def planted(examples: Sequence[Example]) -> Iterator[Example]:
    """For each source, one answer with each kind of change, where its right answers have a place for it."""
    sources: dict[str, list[Example]] = {}
    for example in examples:
        if example.correct and example.dataset in _PLANTED_IN:
            sources.setdefault(example.source, []).append(example)
    for source, answers in sources.items():
        chance = random.Random(source)
        for kind, pattern in zip(PLANTED, (_NUMBER, _NAME, _AUXILIARY), strict=True):
            if places := [(answer, place) for answer in answers for place in _places(answer, pattern)]:
                example, (start, end) = chance.choice(places)
                new = _changed(kind, example.answer[start:end], chance)
                answer = example.answer[:start] + new + example.answer[end:]
                yield replace(
                    example, dataset=kind, answer=answer, correct=False, wrong_spans=((start, start + len(new)),)
                )


def _places(example: Example, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    for part in example.case.parts:
        if part.claim and part.start is not None:
            yield from (
                (part.start + found.start(1), part.start + found.end(1)) for found in pattern.finditer(part.text)
            )


def _changed(kind: str, old: str, chance: random.Random) -> str:
    if kind == "number":
        return str(int(old) + chance.randint(2, 9))
    if kind == "name":
        return chance.choice(_OTHER_NAMES)
    return " " if "not" in old else " not "
