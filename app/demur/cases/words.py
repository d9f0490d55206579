"""The words and names of a text, in forms that let two texts be compared."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex
import Stemmer

from demur.cases.values import Value, values_in

FUNCTION_WORDS = frozenset(
    """a about above after again against all also although am among an and another any are as at be because been before
    being below between both but by can could did do does doing down during each either else even every few for from
    further had has have having he her here hers herself him himself his how however i if in including into is it its
    itself just may me might more most much must my no nor not of off on once only onto or other others our ours out
    over own per s same shall she should since so some such than that the their theirs them themselves then there these
    they this those though through thus to too under until up upon us very via was we well were what when where whether
    which while who whom whose why will with within without would yes yet you your yours t d ll m re ve cannot don doesn
    didn isn aren wasn weren hasn haven""".split()  # noqa: SIM905
)
NEGATION = re.compile(
    r"n['’]t\b|\b(?:not(?! only| just)|no|nor|never|neither|none|cannot"
    r"|without|unable|unavailable|lack(?:s|ed|ing)?)\b",
    re.IGNORECASE,
)

# Chinese, Japanese and Thai have no spaces, so every two letters in a row count as a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]+|\d+(?:[.,]\d+)*", regex.V1)
_TWO_LETTERS = regex.compile(rf"{UNSPACED}{{2}}")
_LONGEST_WORD = 40  # anything longer is a code, which a cache must not keep
_BEGINNING_LETTERS = 5
_HYPHENATED = re.compile(r"\b([^\W\d_]++)-([^\W\d_]+)")
_HYPHENATED_NAME = re.compile(r"\b([A-Z][a-z]?)-([A-Z]\w+)")
_NAME = re.compile(r"(?<![^\W\d_])[^\W\d_a-z][^\W\d_]+")
_SENTENCE_START = re.compile(r"(?:^|[:.!?]\s|[\"“(])\W*")


def words_of(text: str) -> list[str]:
    """In lower case and without accents."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
        return [*_WORD.findall(text.lower()), *_TWO_LETTERS.findall(text, overlapped=True)]
    words: list[str] = _WORD.findall(text.lower())
    return words


def stem(word: str) -> str:
    return _stem(word) if len(word) <= _LONGEST_WORD else word


@lru_cache(50_000)
def _stem(word: str) -> str:
    # A stemmer must not be shared between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def content_of(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order. Numbers are left out."""
    return [stem(word) for word in words_of(text) if word not in FUNCTION_WORDS and not word[0].isdigit()]


def terms_of(text: str, values: Iterable[Value] | None = None) -> frozenset[str]:
    """All that a search can match. "Wi-Fi" also counts as "wifi". `values` are the text's, if they have been read."""
    joined = [stem((first + second).lower()) for first, second in _HYPHENATED.findall(text)]
    numbers = (term for value in (values_in(text) if values is None else values) for term in value.terms)
    return frozenset([*content_of(text), *joined, *numbers])


def beginning_of(term: str) -> str | None:
    """Long words that begin alike, such as "Britain" and "British", are mostly forms of one."""
    return term[:_BEGINNING_LETTERS] if len(term) >= _BEGINNING_LETTERS and not term[0].isdigit() else None


def names_of(text: str) -> set[str]:
    """The stems of capitalised words, but for those that are so only because they open a sentence."""
    text = _HYPHENATED_NAME.sub(r"\1\2", text)
    openings = {found.end() for found in _SENTENCE_START.finditer(text)}
    names = [found[0] for found in _NAME.finditer(text) if found.start() not in openings]
    return set(content_of(" ".join(names)))


def initials_of(text: str) -> str:
    """The first letters of the capitalised words, in which an acronym can be looked for."""
    return "".join(name[0] for name in _NAME.findall(text)).lower()
