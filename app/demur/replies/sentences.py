"""Tell what a reply asserts from what it denies, supposes, reports or takes back."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from demur.replies.english import NEGATION, any_of, finder
from demur.replies.languages import LANGUAGES, identify, in_any_language

T = TypeVar("T")

# Reading runs on the event loop, so there is a limit to how many things it weighs and how far it looks around each.
_MAX_ITEMS = 50
_REACH = 300

SENTENCE = re.compile(r"(?:[^\n.!?]+|[.!?](?=\S))+[.!?]?")

_ALONE = r"(?=\ ?(?:[,.:!–—-]|$)|\ no\b)"
_SECOND_THOUGHT = rf"""
    {any_of("interjection")}{_ALONE} | {any_of("second_thought")} | hmm+\W+no\b
  | let(?:\ me|'s)\ (?:correct\b|re-?(?:calculate|compute|consider|think|do|evaluate|check)\b)
"""
_OPENING = r"(?:^|(?<=[.!?]\ ))[^\w\n]{0,4}+(?=\w)(?:(?:but|oh|ah|no|hmm+)\W{1,3})?"
RETRACTION = re.compile(
    rf"""{_OPENING}(?:{_SECOND_THOUGHT}|{in_any_language("second_thought")}(?=[,!]|\ [–—-]))
       | \bno,?\ wait\b | \bwait,?\ no\b""",
    re.I | re.M | re.X,
)
REVISION = re.compile(
    rf"{_OPENING}(?:my\ )?{any_of('revised')}\ (?:answer|choice|confidence)\ ?(?::|$)", re.I | re.M | re.X
)
_CONNECTIVES = re.compile(
    rf"\W*+(?:\d+\W++)?(?:(?:{_SECOND_THOUGHT}|{any_of('conclusion', 'revised', 'before_a_label')})\W*+)*+", re.I | re.X
)
_SUPPOSITION = re.compile(rf"{any_of('supposition')}|{any_of('other_people')} (?:\w+ ){{0,2}}{any_of('believing')}")
_DENIAL = re.compile(NEGATION)
_DISMISSAL = finder("dismissal")
_CONDITION = re.compile(rf"{any_of('condition')}|\?$")
_REASON = re.compile(rf"[;:–—]| - |\bas\b|{any_of('reason')}")
_TURN = re.compile(r"\b(?:but|however)\b|, so\b", re.I)
_CLAUSE_START = re.compile(rf"[,;:–—]|{any_of('conclusion')}")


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
    if sentence.endswith("?") or any(doubt.search(sentence) for doubt in (_DENIAL, _DISMISSAL, _SUPPOSITION)):
        return True
    doubting = [language for language in LANGUAGES.values() if language.uses(sentence, "negation", "wrong", "doubt")]
    return bool(doubting) and identify(sentence)[0] != "en"


def is_in_a_known_language(words: str) -> bool:
    """Whether a denial in these words would be noticed."""
    return not any(map(str.isalpha, words)) or identify(words)[0] in ("en", *LANGUAGES)
