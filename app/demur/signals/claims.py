"""Settle which of the things that a reply says is its last word."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, TypeVar

T = TypeVar("T")

_CHANGE_OF_MIND = re.compile(
    r"\b(?:wait|actually|final|revised?|updated|correction|corrected|reconsider\w*|reflection|"
    r"second thoughts?|i was wrong|my mistake|i mean)\b",
    re.I,
)


class Weight(IntEnum):
    MENTION = 0  # "(C)" somewhere in a sentence
    SENTENCE = 1  # "the answer is C"
    LABEL = 2  # "Answer: C"


@dataclass(frozen=True, slots=True)
class Claim(Generic[T]):
    """A place where a reply gives an answer or a confidence. `value` is None if it can't be read."""

    start: int
    end: int
    weight: Weight
    value: T | None


def last_word(claims: Iterable[Claim[T]], text: str) -> Claim[T] | None:
    """A claim gives way to a weightier one, or to one that announces a change of mind.

    Claims of equal weight that simply differ leave no value. Of those that agree, the first is kept.
    """
    held: Claim[T] | None = None
    searched = 0
    for claim in sorted(claims, key=lambda claim: claim.start):
        if held is not None and claim.weight == Weight.MENTION < held.weight:
            continue
        changed_mind = _CHANGE_OF_MIND.search(text, searched, claim.end) is not None
        searched = claim.end
        if held is None:
            held = claim
        elif claim.value == held.value:
            held = Claim(held.start, held.end, max(held.weight, claim.weight), held.value)
        elif changed_mind or claim.weight > held.weight:
            held = claim
        elif claim.weight == held.weight:
            held = Claim(claim.start, claim.end, claim.weight, None)
    return held
