"""Tell what a reply asserts from what it denies, supposes, reports or takes back."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# Reading runs on the event loop, so there is a limit to how many things it weighs and how far it looks around each.
_MAX_ITEMS = 50
_REACH = 300

SENTENCE = re.compile(r"(?:[^\n.!?]+|[.!?](?=\S))+[.!?]?")
NEGATION = r"n't\b|\b(?:not(?! only)|nor|never|neither|cannot|unable|unlikely|doubt(?:ful)?(?<!no doubt))\b"

_SECOND_THOUGHT = r"""
    (?:wait|hold\ on|sorry|correction|edit)(?=\ ?(?:[,.:!–—-]|$)|\ no\b)
  | actually | w?h?oops | hmm+\W+no | scratch\ that
  | on\ (?:second\ thoughts?|reflection) | upon\ (?:reflection|review) | my\ (?:mistake|bad) | I\ meant?
  | I\ (?:was\ wrong|made\ an?\ (?:mistake|error)) | I\ apologi[sz]e | I(?:'ll)?\ change\ my
  | that(?:'s|\ is|\ was)\ (?:wrong|incorrect) | that(?:'s\ not|\ is\ not|\ isn't|\ can't\ be)\ (?:right|correct)
  | let(?:\ me|'s)\ (?:correct|re-?(?:calculate|compute|consider|think|do|evaluate|check))
"""
_OPENING = r"(?:^|(?<=[.!?]\ ))[^\w\n]{0,4}+(?=\w)(?:(?:but|oh|ah|no|hmm+)\W{1,3})?"
RETRACTION = re.compile(rf"{_OPENING}(?:{_SECOND_THOUGHT})\b|\bno,?\ wait\b|\bwait,?\ no\b", re.I | re.M | re.X)
REVISION = re.compile(
    rf"{_OPENING}(?:my\ )?(?:final|revised|updated|corrected)\ (?:answer|choice|confidence)\ ?(?::|$)",
    re.I | re.M | re.X,
)
_CONNECTIVES = re.compile(
    rf"""\W*+ (?:\d+\W++)?
    (?:(?: {_SECOND_THOUGHT} | so|but|thus|hence|therefore|no
         | my|the|final|correct|right|best|revised|updated|corrected|overall )\b\W*+)*+""",
    re.I | re.X,
)
_SUPPOSITION = re.compile(
    r"""\b(?: if|unless|whether|suppos(?:e|ing)|assuming|otherwise|might|maybe|perhaps|tempt(?:ed|ing)
            | at\ first|initially|originally
            | (?:some|many|others|people|students|you|one|they)\ (?:\w+\ ){0,2}(?:say|think|believe|argue|assume|guess)
        )\b""",
    re.I | re.X,
)
_DENIAL = re.compile(NEGATION, re.I)
_DISMISSAL = re.compile(
    r"""\b(?: no|none|but|except|besides|without|than|instead
            | wrong|incorrect|false|rule[sd]?\ out|eliminat\w+|exclud\w+ )\b""",
    re.I | re.X,
)
_CONDITION = re.compile(r"\b(?:if|unless|only|when)\b|\?$", re.I)
_REASON = re.compile(r"[;:–—]| - |\b(?:because|since|as|which|the only)\b", re.I)
_TURN = re.compile(r"\b(?:but|however)\b|, so\b", re.I)
_CLAUSE_START = re.compile(r"[,;:–—]|\b(?:so|therefore|thus|hence)\b", re.I)


class TooMuchToReadError(Exception):
    """The reply says so many things that it is treated as unreadable."""


def bounded(items: Iterable[T], limit: int = _MAX_ITEMS) -> list[T]:
    taken = list(islice(items, limit + 1))
    if len(taken) > limit:
        raise TooMuchToReadError
    return taken


def lead_in(text: str, position: int) -> str:
    """The part of a sentence that comes before a position."""
    before = text[max(0, position - _REACH) : position]
    for boundary in ("\n", ". ", "! ", "? "):
        before = before.rpartition(boundary)[2]
    return before


def rest_of_sentence(text: str, position: int) -> str:
    rest = SENTENCE.match(text, position, position + _REACH)
    return rest[0] if rest else ""


def opens_sentence(text: str, position: int) -> bool:
    """Whether only a bullet, a number or words like "So my final" come before a position."""
    return _CONNECTIVES.fullmatch(lead_in(text, position)) is not None


def is_asserted(text: str, start: int, end: int) -> bool:
    """Whether the reply itself stands by the words in this span.

    A supposition lasts until a "but" or a "so". A denial lasts only for its clause: "It's not A, so the answer is C."
    """
    before = _TURN.split(lead_in(text, start))[-1]
    after = _REASON.split(rest_of_sentence(text, end), maxsplit=1)[0]
    return not (
        _SUPPOSITION.search(before) or _DENIAL.search(_CLAUSE_START.split(before)[-1]) or _CONDITION.search(after)
    )


def is_doubtful(sentence: str) -> bool:
    """Whether anything in a sentence could mean that an option is named without being chosen."""
    return sentence.endswith("?") or any(doubt.search(sentence) for doubt in (_DENIAL, _DISMISSAL, _SUPPOSITION))
