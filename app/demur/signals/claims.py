"""Settle which of the things that a reply says is its last word."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, TypeVar

from demur.signals.sentences import RETRACTION, REVISION, opens_sentence

T = TypeVar("T")


class Weight(IntEnum):
    MENTION = 0  # "(C)" or "90% sure" somewhere in a sentence
    SENTENCE = 1  # "the answer is C", or a label in the middle of a sentence
    LABEL = 2  # "Answer: C" at the start of a line or a sentence


@dataclass(frozen=True, slots=True)
class Claim(Generic[T]):
    """A place where a reply gives an answer or a confidence. `value` is None if it can't be read."""

    start: int
    end: int
    weight: Weight
    value: T | None


def last_word(claims: Iterable[Claim[T]], text: str) -> Claim[T] | None:
    """The claim that a reply ends up with, spanning all the claims in a row that agree with it.

    A claim gives way to a weightier one, or to one that a change of mind introduces. Any other
    disagreement leaves no value, unless it is a mere mention after something weightier.
    """
    held: Claim[T] | None = None
    searched = 0
    changed_mind = False
    for claim in sorted(claims, key=lambda claim: claim.start):
        if held is not None and claim.value != held.value and not changed_mind:
            changed_mind = any(cue.search(text, searched, claim.end) for cue in (RETRACTION, REVISION))
        searched = claim.end
        if held is None:
            held = claim
        elif claim.value == held.value:
            held = Claim(held.start, claim.end, max(held.weight, claim.weight), held.value)
        elif claim.weight > held.weight or (changed_mind and _can_replace(claim, text)):
            held = claim
        elif changed_mind or claim.weight >= min(held.weight, Weight.SENTENCE):
            held = Claim(claim.start, claim.end, held.weight, None)
        else:
            continue
        changed_mind = False
    return held


def _can_replace(claim: Claim[T], text: str) -> bool:
    """Tell "Actually, the answer is A" from "Actually, at night the answer is A"."""
    return claim.weight == Weight.LABEL or (claim.weight == Weight.SENTENCE and opens_sentence(text, claim.start))
