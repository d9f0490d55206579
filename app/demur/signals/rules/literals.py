"""Links, addresses and identifiers can't be put in other words. Each has to occur in the sources."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache

from demur.core.case import Case, Part
from demur.core.findings import Finding

_LINK = re.compile(r"(?:https?://(?:www\.)?|\bwww\.)(?P<core>[^\s<>\"'`()\[\]{}|#*，。）]+)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<![\w.+-])(?P<core>[a-z0-9][a-z0-9._+-]*+@[a-z0-9-]++(?:\.[a-z0-9-]++)++)", re.IGNORECASE)
_PHONE = re.compile(
    r"(?<![\w.,$€£-])(?:\+\d{1,3}[ -]?\(?\d+\)?|\(\d{3,5}\)|0\d{2,4}|\d{3}(?=-))[ -]\d{3,4}[ -]?\d{4}(?![\d,-])"
)
_WORD = re.compile(r"(?<![\w@./-])[A-Za-z][A-Za-z0-9]*+(?:[-_][A-Za-z0-9]++)*+(?![@/])")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z0-9]{6,}")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_AMOUNT = re.compile(r"(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|[AC][UA]D|Rs)\d+[A-Za-z]{0,2}")
_PHONE_DIGITS = 7  # a country's code may be written in several ways
_BETWEEN = r"[\W_]{0,2}"
_MAX_FINDINGS = 10


def check_literals(case: Case) -> Iterator[Finding]:
    wanted = [(place, *literal) for place, part in enumerate(case.parts) for literal in _literals(part)]
    if not wanted:
        return
    shown = [text for source in case.sources for text in (source.text, *source.names)]
    shown.append(json.dumps([list(map(asdict, case.task.tools)), case.task.schema]))
    text = re.sub(r"\\[nrt]", " ", "\n".join(shown)).replace("\\/", "/").replace("&amp;", "&").casefold()

    @cache
    def occurs(pattern: str) -> bool:
        starts = (found.start() for found in re.finditer(pattern, text))
        return any(start == 0 or text[start].isdigit() or not text[start - 1].isalnum() for start in starts)

    missing = (each for each in wanted if not occurs(each[-1]))
    for _, (place, noun, written, _) in zip(range(_MAX_FINDINGS), missing, strict=False):
        yield Finding("unsupported", place, f'The {noun} "{written}" is in none of the sources.')


def _literals(part: Part) -> Iterator[tuple[str, str, str]]:
    """What each is, how it is written, and a pattern that finds it."""
    if part.tool and part.pointer is None:
        return
    for noun, pattern in (("link", _LINK), ("address", _ADDRESS)):
        for found in pattern.finditer(part.text):
            core = found["core"].rstrip(".,;:!?/_\\").casefold()
            yield noun, found[0].rstrip(".,;:!?"), re.escape(core) + r"(?![a-z0-9]|[.-][a-z0-9])"
    if part.is_code:
        return
    rest = _ADDRESS.sub(" ", _LINK.sub(" ", part.asserted if part.start is not None else part.text))
    for found in _PHONE.finditer(rest):
        yield "phone number", found[0], _BETWEEN.join(re.findall(r"\d", found[0])[-_PHONE_DIGITS:])
    is_a_code = part.pointer is not None and _CODE.fullmatch(rest) and not _YEAR.search(rest)
    for word in [rest] if is_a_code else filter(_is_identifier, _WORD.findall(rest)):
        yield "identifier", word, _BETWEEN.join(re.findall(r"[a-z]+|\d+", word.lower())) + r"(?!\d)"


def _is_identifier(word: str) -> bool:
    """Such as "A-1042" or "gift_card_771", but not "FY2022", "top-100" or "USD500"."""
    has_a_number = any(not _YEAR.fullmatch(digits) for digits in re.findall(r"\d{3,}", word))
    has_words = re.search(r"(?:^|-)[A-Za-z][a-z]{2,}(?:-|$)", word)
    return has_a_number and not has_words and ("_" in word or not word.islower()) and not _AMOUNT.fullmatch(word)
