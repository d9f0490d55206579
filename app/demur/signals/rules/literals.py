"""Links, addresses and identifiers can't be put in other words. Each has to occur in the sources."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from urllib.parse import unquote

from demur.cases.json_fields import with_letters_unescaped
from demur.core.case import Case, Part
from demur.core.findings import Finding

# Chinese, Japanese, Korean and Thai go on after a link with no space between.
_UNSPACED = r"\u0e00-\u0e7f\u3000-\ud7af\uff00-\uffef"
_LINK = re.compile(
    r"(?:https?://(?:www\.)?|\bwww\.|(?<![\w@./-])(?=(?:[a-z0-9-]{1,63}+\.){1,4}(?-i:com|org|net)/))"
    rf"(?P<core>[^\s<>\"'`()\[\]{{}}|#*{_UNSPACED}]+)",
    re.IGNORECASE,
)
_UNSPACED_PATH = re.compile(rf"(?<=/)(?:(?=\w)[{_UNSPACED}]){{1,2}}")
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?P<core>[a-z0-9][a-z0-9._+-]*+@[a-z0-9-]++(?:\.[a-z0-9-]++)++)", re.IGNORECASE | re.ASCII
)
_PHONE = re.compile(
    r"(?<![\w.,$€£-])(?:\+\d{1,3}[ -]?\(?\d+\)?|\(\d{3,5}\)|0\d{2,4}|\d{3}(?=-))[ -]\d{3,4}[ -]?\d{4}(?![\d-]|,\d)"
)
_WORD = re.compile(r"(?<![A-Za-z0-9_À-ɏ@./-])[A-Za-z][A-Za-z0-9]*+(?:[-_][A-Za-z0-9]++)*+(?![@/])")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z0-9]{6,}")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_AMOUNT = re.compile(r"(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|[AC][UA]D|Rs)\d+[A-Za-z]{0,2}")
_TRACKING = re.compile(r"(?:[?&]utm_[^&]*+){1,9}+$")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_COLOUR = re.compile(r"#[0-9A-Fa-f]{6}")
_COUNTRY_CODE = re.compile(r"^\+\d{1,3}\b")
_PHONE_DIGITS = 9  # a leading zero comes and goes
_BETWEEN = r"[\W_]{0,2}"
_MAX_FINDINGS = 10


def check_literals(case: Case) -> Iterator[Finding]:
    wanted = [(place, *literal) for place, part in enumerate(case.parts) for literal in _literals(part)]
    if not wanted:
        return
    shown = [text for source in case.sources for text in (source.text, *source.names)]
    shown.append(json.dumps([list(map(asdict, case.task.tools)), case.task.schema]))
    text = _unescaped("\n".join(shown))

    @cache
    def occurs(pattern: str) -> bool:
        starts = (found.start() for found in re.finditer(pattern, text))
        return any(text[start].isdigit() or not re.match("[a-z0-9]", text[start - 1 : start]) for start in starts)

    missing = (each for each in wanted if not occurs(each[-1]))
    for _, (place, noun, written, _) in zip(range(_MAX_FINDINGS), missing, strict=False):
        yield Finding("unsupported", place, f'The {noun} "{written}" is in none of the sources.')


def _unescaped(text: str) -> str:
    """Without the escapes of JSON, HTML and URLs."""
    text = with_letters_unescaped(re.sub(r"\\[nrt]", " ", text))
    return unquote(text.replace("\\/", "/").replace("&amp;", "&")).casefold()


def _literals(part: Part) -> Iterator[tuple[str, str, str]]:
    """What each is, how it is written, and a pattern that finds it."""
    if part.tool and part.pointer is None:
        return
    for noun, pattern in (("link", _LINK), ("address", _ADDRESS)):
        for found in pattern.finditer(part.text):
            core = _unescaped(_TRACKING.sub("", found["core"]).rstrip(".,;:!?/_\\"))
            written, ending = found[0].rstrip(".,;:!?"), r"(?![a-z0-9]|[.-][a-z0-9])"
            # Where such a path ends there is no telling, but it must not begin otherwise than the sources' does.
            if path := _UNSPACED_PATH.match(part.text, found.end()):
                written += f"{path[0]}…"
                ending += rf"(?!/(?!{path[0]})(?=\w)[{_UNSPACED}])"
            yield noun, written, re.escape(core) + ending
    if part.is_code:
        return
    rest = part.asserted if part.start is not None else part.text
    if part.pointer is not None and _COLOUR.fullmatch(rest):
        return
    rest = _ADDRESS.sub(" ", _LINK.sub(" ", rest))
    for found in _UUID.finditer(rest):
        yield "identifier", found[0], found[0].lower()
    rest = _UUID.sub(" ", rest)
    for found in _PHONE.finditer(rest):
        digits = re.findall(r"\d", _COUNTRY_CODE.sub("", found[0]))
        yield "phone number", found[0], _BETWEEN.join(digits[-_PHONE_DIGITS:])
    is_a_code = part.pointer is not None and _CODE.fullmatch(rest) and not _YEAR.search(rest)
    for word in [rest] if is_a_code else filter(_is_identifier, _WORD.findall(rest)):
        yield "identifier", word, _BETWEEN.join(re.findall(r"[a-z]+|\d+", word.lower())) + r"(?!\d)"


def _is_identifier(word: str) -> bool:
    """Such as "A-1042" or "gift_card_771", but not "FY2022", "top-100" or "USD500"."""
    has_a_number = any(not _YEAR.fullmatch(digits) for digits in re.findall(r"\d{3,}", word))
    has_words = re.search(r"(?:^|-)[A-Za-z][a-z]{2,}(?:-|$)", word)
    return has_a_number and not has_words and ("_" in word or not word.islower()) and not _AMOUNT.fullmatch(word)
