"""Values as people and spreadsheets write them. Each reader gives None for a cell that is left empty."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any, get_args

from demur.core.errors import InputError
from demur.core.validation import check_storable
from demur.replies.languages import LANGUAGES

_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
# With the words that spreadsheets use for TRUE and FALSE in other languages.
_TRUE = (
    "true t yes y 1 1.0 1,0 correct right wahr vrai verdadero vero verdadeiro waar истина prawda sant sand sann tosi "
    "igaz pravda"
)
_FALSE = "false f no n 0 0.0 0,0 incorrect wrong onwaar ложь fałsz falskt falsk usann epätosi hamis nepravda yanliş"
_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "thumb up", "thumbsup", "upvote", "like", "liked", "helpful"), True),
    **dict.fromkeys(("positive", "good", "+1", "👍"), True),
    **dict.fromkeys(("down", "thumbs down", "thumb down", "thumbsdown", "downvote", "dislike", "disliked"), False),
    **dict.fromkeys(("not helpful", "unhelpful", "negative", "bad", "-1", "-1.0", "👎"), False),
}
_TRUTHS = {
    **dict.fromkeys((word for language in LANGUAGES.values() for word in language.words["right"]), True),
    **dict.fromkeys((word for language in LANGUAGES.values() for word in language.words["wrong"]), False),
    **dict.fromkeys(_TRUE.split(), True),
    **dict.fromkeys(_FALSE.split(), False),
    **_THUMBS,
}
_EMOJI_MODIFIERS = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")
# NumPy writes array(['a', 'b'], dtype=object) and np.str_('a'), and ['a' 'b'], which Python would read as ['ab'].
_NUMPY = re.compile(
    r"""(?P<item> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | -?\d[\d.e+-]* ) (?P<gap>\s+(?=['"\d-]))?
      | \b(?:array|np\.\w+)(?=\() | ,\s*dtype=[^)]*""",
    re.X,
)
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
    if str(value).strip().lower() in _EMPTY:
        return None
    if (written := _as_word(value)) not in _TRUTHS:
        raise InputError(name, f"{value!r:.60} is neither true nor false: write true or false, 1 or 0, or up or down")
    return _TRUTHS[written]


def is_thumb(value: Any) -> bool:
    """Whether a label is a mark that users give when they feel like it."""
    return _as_word(value) in _THUMBS


def texts(name: str, value: Any) -> list[str]:
    """One text, or a list of them. A cell such as [0, 1], with no quotation marks, is one text."""
    if isinstance(value, str) and re.match(r"""\s*\[\s*(?:['"]|np\.str_)""", value):
        with suppress(InputError):
            value = nested(name, value, list)
    listed = value if isinstance(value, list) else [value]
    return [written for each in listed if (written := text(name, each))]


def nested(name: str, value: Any, *kinds: type) -> Any:
    """A list or an object, which a CSV cell holds as JSON, or as pandas writes it."""
    if isinstance(value, str):
        try:
            value = _parsed(value.strip() or "null")
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise InputError(name, f'{value!r:.60} should be JSON, such as ["one", "two"]') from None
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


def _parsed(written: str) -> Any:
    with suppress(ValueError):
        return json.loads(written)
    python = _NUMPY.sub(lambda match: f"{match['item']}, " if match["gap"] else match["item"] or "", written)
    # Going through JSON refuses what it can't hold, such as the "..." of a list that NumPy has shortened.
    return json.loads(json.dumps(ast.literal_eval(python)))


def _as_word(value: Any) -> str:
    written = unicodedata.normalize("NFC", str(value)).strip().lower()
    return re.sub(r"(?<=[a-z])[_-]", " ", _EMOJI_MODIFIERS.sub("", written))
