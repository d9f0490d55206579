"""The words, names and numbers of a text, in forms that let two texts be compared."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

import Stemmer
from text_to_num import alpha2digit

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

_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*")
_HYPHENATED = re.compile(r"\b([^\W\d_]+)-([^\W\d_]+)")
_HYPHENATED_NAME = re.compile(r"\b([A-Z][a-z]?)-([A-Z]\w+)")
_NAME = re.compile(r"(?<![^\W\d_])[^\W\d_a-z][^\W\d_]+")
_SENTENCE_START = re.compile(r"(?:^|[:.!?]\s|[\"“(])\W*$")
_NUMBER = re.compile(
    r"(\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,24})(\.\d{1,12})?(?: ?(thousand|million|billion|trillion|bn)\b|([kmb])\b)?",
    re.IGNORECASE,
)
_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9, "b": 9, "trillion": 12}
_TIME = re.compile(r"\b([01]?\d|2[0-3]):([0-5]\d)\b")
# "One" is more often a pronoun than a count, so only words for larger numbers are read.
_SMALLEST_NUMBER_IN_WORDS = 2


def words_of(text: str) -> list[str]:
    """In lower case and without accents."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return _WORD.findall(text.lower())


@lru_cache(50_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def content_of(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order. Numbers are left to `numbers_of`."""
    return [stem(word) for word in words_of(text) if word not in FUNCTION_WORDS and not word[0].isdigit()]


def terms_of(text: str) -> frozenset[str]:
    """All that a search can match. "Wi-Fi" also counts as "wifi"."""
    joined = [stem((first + second).lower()) for first, second in _HYPHENATED.findall(text)]
    return frozenset([*content_of(text), *joined, *numbers_of(text)])


def names_of(text: str) -> set[str]:
    """The stems of capitalised words, but for those that are so only because they open a sentence."""
    text = _HYPHENATED_NAME.sub(r"\1\2", text)
    names = [found[0] for found in _NAME.finditer(text) if not _SENTENCE_START.search(text, 0, found.start())]
    return set(content_of(" ".join(names)))


def initials_of(text: str) -> str:
    """The first letters of the capitalised words, in which an acronym can be looked for."""
    return "".join(name[0] for name in _NAME.findall(text)).lower()


def figures_of(text: str) -> set[str]:
    """The numbers that are written in digits. Those in words are often the writer's own count, as in "the two men"."""
    return {_value(*found.groups()) for found in _NUMBER.finditer(_TIME.sub(_on_the_clock, text))}


def numbers_of(text: str) -> set[str]:
    """One form for each value: "two thousand", "2,000.00" and "2k" are all "2000", and "17:00" is "5"."""
    text = _TIME.sub(_on_the_clock, text)
    # Figures go first and are taken out, or the "million" of "5 million" would count once more.
    in_words = alpha2digit(" ".join(words_of(_NUMBER.sub(" and ", text))), "en", _SMALLEST_NUMBER_IN_WORDS)
    return figures_of(f"{text} ; {in_words}")


def _on_the_clock(time: re.Match[str]) -> str:
    hour = str(int(time[1]) % 12 or 12)
    return hour if time[2] == "00" else f"{hour}.{time[2]}"


def _value(whole: str, fraction: str | None, scale: str | None, letter: str | None) -> str:
    exponent = _SCALES.get((scale or letter or "").lower(), 0)
    return f"{Decimal(whole.replace(',', '') + (fraction or '')).scaleb(exponent).normalize():f}"
