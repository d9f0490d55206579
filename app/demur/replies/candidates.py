"""Settle which of the things that a reply says is its last word."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, TypeVar

from demur.replies.sentences import RETRACTION, REVISION, opens_sentence

T = TypeVar("T")


class Weight(IntEnum):
    MENTION = 0  # "(C)" or "90% sure" somewhere in a sentence
    SENTENCE = 1  # "the answer is C", or a label in the middle of a sentence
    LABEL = 2  # "Answer: C" at the start of a line or a sentence


@dataclass(frozen=True, slots=True)
class Candidate(Generic[T]):
    """A place where a reply gives an answer or a confidence. `value` is None if it can't be read."""

    start: int
    end: int
    weight: Weight
    value: T | None


def last_word(candidates: Iterable[Candidate[T]], text: str) -> Candidate[T] | None:
    """The candidate that a reply ends up with, spanning all the candidates in a row that agree with it.

    A candidate gives way to a weightier one, or to one that a change of mind introduces. Any other
    disagreement leaves no value, unless it is a mere mention after something weightier.
    """
    held: Candidate[T] | None = None
    searched = 0
    changed_mind = False
    for candidate in sorted(candidates, key=lambda candidate: candidate.start):
        if held is not None and candidate.value != held.value and not changed_mind:
            changed_mind = any(cue.search(text, searched, candidate.end) for cue in (RETRACTION, REVISION))
        searched = candidate.end
        if held is None:
            held = candidate
        elif candidate.value == held.value:
            held = Candidate(held.start, candidate.end, max(held.weight, candidate.weight), held.value)
        elif candidate.weight > held.weight or (changed_mind and _can_replace(candidate, text)):
            held = candidate
        elif changed_mind or candidate.weight >= min(held.weight, Weight.SENTENCE):
            held = Candidate(candidate.start, candidate.end, held.weight, None)
        else:
            continue
        changed_mind = False
    return held


def _can_replace(candidate: Candidate[T], text: str) -> bool:
    """Tell "Actually, the answer is A" from "Actually, at night the answer is A"."""
    return candidate.weight == Weight.LABEL or (
        candidate.weight == Weight.SENTENCE and opens_sentence(text, candidate.start)
    )
