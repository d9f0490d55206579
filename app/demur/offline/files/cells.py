"""Values as people and spreadsheets write them. Each reader gives None for a cell that is left empty."""

import json
import re
import unicodedata
from decimal import Decimal
from typing import Any, get_args

from demur.core.errors import InputError
from demur.core.validation import check_storable

_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0", "correct", "right"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0", "incorrect", "wrong"), False),
}
_NUMBER = re.compile(r"\+?(?P<number>(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*(?P<percent>%)?")


def text(name: str, value: Any) -> str | None:
    if isinstance(value, list | dict):
        raise InputError(name, "it should be text")
    try:
        written = "" if value is None else check_storable(value)
    except ValueError as error:
        raise InputError(name, str(error)) from None
    return unicodedata.normalize("NFC", written if isinstance(written, str) else json.dumps(written)).strip() or None


def probability(name: str, value: Any) -> float | None:
    if type(value) is float and 0 <= value <= 1:
        return value
    if (written := str(value).strip().lower()) in _EMPTY:
        return None
    if not (match := _NUMBER.fullmatch(written)):
        raise InputError(name, f"{value!r:.60} is not a number from 0 to 1, or a percentage such as 85%")
    # In decimal, so that 92.3% is the very same float as 0.923.
    number = Decimal(match["number"].replace(",", ".")) / (100 if match["percent"] else 1)
    if number > 1:
        raise InputError(name, f"{value!r} is over 1, so its scale is unclear: write 0.85 or 85%, not 85")
    return float(number)


def truth(name: str, value: Any) -> bool | None:
    if (written := str(value).strip().lower()) in _EMPTY:
        return None
    if written not in _TRUTHS:
        raise InputError(name, f"{value!r:.60} is neither true nor false: write true, yes or 1, or false, no or 0")
    return _TRUTHS[written]


def nested(name: str, value: Any, *kinds: type) -> Any:
    """A list or an object, which a CSV cell holds as JSON."""
    if isinstance(value, str):
        try:
            value = json.loads(value.strip() or "null")
        except (ValueError, RecursionError):
            raise InputError(name, f"{value!r:.60} should be JSON") from None
    if value is not None and not isinstance(value, kinds):
        raise InputError(
            name, f"it should be a JSON {' or '.join('list' if each is list else 'object' for each in kinds)}"
        )
    return value


def one_of(name: str, value: Any, literal: Any) -> Any:
    word = (text(name, value) or "").lower() or None
    if word not in (None, *get_args(literal)):
        raise InputError(name, f"{value!r:.60} is unknown: write {' or '.join(get_args(literal))}")
    return word
