"""Read the numbers of a text as values, with their signs and measures, however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from text_to_num import alpha2digit

from demur.cases.measures import AFTERNOON, MORNING, Measure, measures_named

_SCALES = {
    1e3: "thousand|tausend|mille|mila|mil|duizend|हज़ार|हजार|тыс",
    1e4: "万",
    1e5: "lakhs?|लाख",
    1e6: "million(?:s|en)?|mn|mio|mill[oó]n(?:es)?|milion[ei]|milh(?:ão|ões)|miljoen|मिलियन|млн",
    1e7: "crores?|करोड़",
    1e8: "億|亿",
    1e9: "billions?|bn|mrd|milliard(?:s|en?)?|mil millones|miliard[oi]|miljard|अरब|млрд",
    1e12: "trillions?",
}
_SCALE = "|".join(f"(?P<scale{place}>{words})" for place, words in reversed(list(enumerate(_SCALES.values()))))
# These may as well be metres or bytes.
_LETTER_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9}
_VALUE = re.compile(
    rf"""(?P<minus>(?<![\w)%°/.,-])(?<!\d\ )[-−–](?=[$€£¥₹\d])|\b(?:minus|negative)\ )?
        (?P<before>[$€£¥₹₩₪₫₱]\ ?|\b(?-i:[A-Z]{{3}})\ ?)?(?P<inner_minus>(?(before)(?<![A-Z])[-−]|(?!)))?
        (?: (?P<hour>[01]?\d|2[0-4])(?::|\.(?=\d\d\ ?[ap]\.?m\b)|h)(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)
          | (?P<digits>\d{{1,3}}(?:[\ \u00a0\u202f'’]\d{{3}}(?!\d)){{1,6}}(?:[.,]\d{{1,12}})?
                     | \d{{1,24}}(?:[.,]\d{{1,12}}){{0,8}}) )
        (?:\s?(?P<half_of_day>[ap])\.?m\b | \s?(?P<scale>{_SCALE})(?![a-z])\.?)?
        (?=\s?-?(?:(?:degrees?|of|de)\ )?(?P<after>[$€£¥₹₩₪₫₱]|°\ ?[CF]|[^\s\d.,;:!?()|/"-]{{1,20}})?)""",
    re.IGNORECASE | re.VERBOSE,
)
_RANGE = re.compile(r" ?(?:[-–]|to|and) ?")
# "It fell by 7%" says what "−7%" does.
_FALLING = re.compile(
    r"\b(?:below|beneath|down|f[ae]ll|drop|declin|decreas|los[st]|lower|less|reduc|shr[aiu]nk|deficit|overdra|ow(?:e|ing)"
    r"|debi?t|short|negativ|minus|discount|off|refund|credit|charge|pa(?:id|yment)|spent|withdr|cut|behind|outflow|south|west"
    r"|sank|fiel|verlust|unter|cay|ca[ií]d|baj|p[eé]rdid|perte|baiss|sous|recul)",
    re.IGNORECASE,
)
_LANGUAGES_WITH_NUMBER_WORDS = {"en", "de", "es", "fr", "it", "nl", "pt"}
# "One" is more often a pronoun than a count.
_SMALLEST_IN_WORDS = 2
# Reading number words takes time by the square of a text's length.
_PIECE = re.compile(r".{1,300}(?:\s|$)|.{300}", re.DOTALL)
_FRACTIONS = re.compile(
    r"\b(?:(?P<whole>\d{1,6}|one) and a half|(?:half|(?P<quarters>a|3) quarters?(?: of)?) a(?= 1000))"
    r"(?: (?P<scale>1000+)\b)?",
    re.IGNORECASE,
)

Sign = Literal["plus", "minus", "either"]


@dataclass(frozen=True, slots=True)
class Value:
    """`readings` are its sizes, each with its last digit's worth. "1,250" has two, as countries differ.

    They leave out the `scale`, which is what a word such as "million" adds. A time is read on a twelve-hour clock.
    """

    written: str
    readings: tuple[tuple[float, float], ...]
    scale: float = 1.0
    sign: Sign = "plus"
    beside: tuple[str, ...] = ()
    half_of_day: Measure | None = None
    is_in_words: bool = False
    with_its_currency: str = ""

    @property
    def measures(self) -> frozenset[Measure]:
        if self.half_of_day:
            return frozenset([self.half_of_day])
        return frozenset[Measure]().union(*map(measures_named, self.beside))

    @property
    def terms(self) -> set[str]:
        """One spelling for each reading, so that "two thousand", "2,000.00" and "2k" can find each other."""
        return {f"{size * self.scale:.15g}" for size, _ in self.readings}


def values_in(text: str, language: str = "en") -> list[Value]:
    """Those in digits, and then those in words."""
    if language not in _LANGUAGES_WITH_NUMBER_WORDS:
        return list(figures_in(text))
    # The figures are taken out, or the "million" of "5 million" would count once more.
    pieces = _PIECE.findall(_VALUE.sub(" ; ", text).encode(errors="replace").decode())
    in_digits = "".join(alpha2digit(each, language, _SMALLEST_IN_WORDS) for each in pieces)
    in_digits = _FRACTIONS.sub(_with_a_fraction, in_digits)
    return [*figures_in(text), *(replace(each, is_in_words=True) for each in figures_in(in_digits))]


def figures_in(text: str) -> Iterator[Value]:
    """The values that are written in digits."""
    matches = list(_VALUE.finditer(text))
    unsigned: Sign = "either" if matches and _FALLING.search(text) else "plus"
    for found, following in zip(matches, [*matches[1:], None], strict=False):
        if found["hour"] or found["half_of_day"]:
            yield from _time(found)
        elif readings := _readings(found["digits"]):
            is_bracketed = text[found.start() - 1 : found.start()] == "("  # as accounts show a negative sum
            sign: Sign = "minus" if found["minus"] or found["inner_minus"] else "either" if is_bracketed else unsigned
            beside = tuple(each.replace(" ", "") for each in (found["before"], found["after"]) if each)
            others = [_LETTER_SCALES.get((found["after"] or "").lower(), 1.0)]
            if following and not _scale(found) and _RANGE.fullmatch(text, found.end(), following.start()):
                others.append(_scale(following) or 1.0)
            readings += [(size * each, step * each) for each in others if each > 1 for size, step in readings]
            scale, phrase = _scale(found) or 1.0, _with_its_currency(found)
            yield Value(found["digits"], tuple(readings), scale, sign, beside, with_its_currency=phrase)
        else:  # a date, a version or a list
            yield from (Value(each, ((float(each), 1.0),)) for each in re.findall(r"\d+", found["digits"]))


def _with_its_currency(found: re.Match[str]) -> str:
    """A sum as it is written, or nothing if no currency stands beside the number."""

    def is_a_currency(side: str) -> bool:
        return any(each.dimension == "currency" for each in measures_named((found[side] or "").strip()))

    if is_a_currency("before"):
        return found.string[found.start("before") : found.end()]
    return found.string[found.start("digits") : found.end("after")] if is_a_currency("after") else ""


def _scale(found: re.Match[str]) -> float | None:
    return next(scale for place, scale in enumerate(_SCALES) if found[f"scale{place}"]) if found["scale"] else None


def _time(found: re.Match[str]) -> Iterator[Value]:
    written = found["hour"] or re.split(r"\D", found["digits"])[0]
    hour, half = int(written), None
    if found["half_of_day"]:
        half = MORNING if found["half_of_day"].lower() == "a" else AFTERNOON
    elif hour > 12 or hour == 0 or written.startswith("0"):
        half = MORNING if hour % 24 < 12 else AFTERNOON
    size = (hour % 12 or 12) + int(found["minute"] or 0) / 100
    yield Value(found[0].strip(), ((round(size, 2), 0.01),), half_of_day=half)


def _readings(digits: str) -> list[tuple[float, float]]:
    if digits.isdigit():
        return [(float(digits), 1.0)]
    return list(dict.fromkeys(filter(None, (_read(digits, *marks) for marks in (".,", ",.")))))


def _read(digits: str, point: str, comma: str) -> tuple[float, float] | None:
    whole, _, fraction = digits.partition(point)
    is_grouped = re.fullmatch(rf"\d+|[1-9]\d{{0,2}}(?:[{comma}\s'’]\d{{2,3}})*[{comma}\s'’]\d{{3}}", whole)
    if not is_grouped or fraction == "000" or not (fraction.isdigit() or not fraction):
        return None
    return float(re.sub(r"\D", "", whole) + "." + fraction), 10.0 ** -len(fraction)


def _with_a_fraction(found: re.Match[str]) -> str:
    whole = 1 if (found["whole"] or "").isalpha() else int(found["whole"] or 0)
    fraction = {"a": 0.25, "3": 0.75}.get((found["quarters"] or "").lower(), 0.5)
    return f"{(whole + fraction) * float(found['scale'] or 1):.15g}"
