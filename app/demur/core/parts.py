"""The pieces of an answer that are judged one by one, and the places in the passages that bear on them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """A sentence of an answer, or a field of a JSON answer.

    A sentence has `start` and `end`, which count code points in the answer as it was sent. A field has an RFC 6901
    `pointer` instead, and its `text` is its value. `claim` is the plain sentence to be judged, or None where the part
    claims nothing, as with a greeting. A line of code has none either, as a checker can't read it.
    """

    text: str
    start: int | None
    end: int | None
    pointer: str | None
    claim: str | None
    is_code: bool = False


@dataclass(frozen=True)
class Span:
    """A stretch of one passage. `passage` is its index, and the offsets count code points in its text as sent."""

    passage: int
    start: int
    end: int
