"""Read a JSON document as a list of fields, each with its place in the text and words for what it is."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

Path = tuple[str | int, ...]
Value = str | bool | None

_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"(?P<is_key>\s*+:)?|[-+.\w]+')
_WORD_BREAK = re.compile(r"[_\-\s]+|(?<=[a-z]{2})(?=[A-Z])")
_NAMING_KEY = re.compile(r"(?:^| )(?:name|title|id)$")
_MAX_NAME_CHARS = 60
_MAX_KEYS_READ = 6
# Keys that only hold other keys, and say nothing of them.
_CONTAINERS = {"attributes", "data", "details", "fields", "info", "items", "properties", "result", "results", "value"}
_ESCAPED_LETTER = re.compile(r"\\u([0-9a-fA-F]{4})")
_ISO_MONTH = re.compile(r"((?:19|20)\d\d)-(0[1-9]|1[0-2])")
_ISO_DATE = re.compile(r"\b(\d{4}-\d\d-\d\d)(?:T(?=\d)|\b)")
_HOURS = re.compile(r"([01]?\d|2[0-4]):([0-5]?\d) ?[-–] ?([01]?\d|2[0-4]):([0-5]?\d)")


@dataclass(frozen=True)
class Field:
    """A scalar of the document, which lies between `start` and `end`. A number's `value` is its text as written.

    `subject` is the name of the nearest record around the field that has one, and may be empty.
    """

    path: Path
    value: Value
    subject: str
    start: int
    end: int

    @property
    def pointer(self) -> str:
        return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in self.path)

    @property
    def keys(self) -> list[str]:
        """The last two keys that say something, in words."""
        keys = [in_words(step[:_MAX_NAME_CHARS]) for step in self.path[-_MAX_KEYS_READ:] if isinstance(step, str)]
        return [*(key for key in keys[:-1] if key not in _CONTAINERS), *keys[-1:]][-2:]

    @property
    def label(self) -> str:
        """The keys as one phrase, with no word twice: `review_info.review_stars` is "review stars"."""
        outer = [word for key in self.keys[:-1] for word in key.split() if word not in _CONTAINERS]
        inner = [word for key in self.keys[-1:] for word in key.split()]
        return " ".join([*(word for word in outer if word not in inner), *inner])


@dataclass(frozen=True)
class Document:
    """`repeated_key` is one that some object has twice. `value` then holds only the last."""

    value: Any
    fields: list[Field]
    repeated_key: str | None


class _Object(list[tuple[str, object]]):
    """An object's members in the order of the text, with any that share a key."""


class _Number(str):
    """As it was written."""


def read_json(text: str) -> Document | None:
    """None unless the text is a JSON object or array."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    repeated: list[str] = []
    try:
        tree = json.loads(
            text, object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number, parse_constant=_Number
        )
        # The parser gives no offsets, but it meets the scalars in the order in which they are written.
        places = (found.span() for found in _SCALAR.finditer(text) if not found["is_key"])
        fields = [Field(*scalar, *place) for scalar, place in zip(_scalars(tree), places, strict=True)]
        return Document(_value_of(tree, repeated), fields, next(iter(repeated), None))
    except (ValueError, RecursionError):
        return None


def _value_of(node: object, repeated: list[str]) -> Any:
    if isinstance(node, _Object):
        repeated += (key for key, count in Counter(key for key, _ in node).items() if count > 1)
        return {key: _value_of(member, repeated) for key, member in node}
    if isinstance(node, list):
        return [_value_of(element, repeated) for element in node]
    return json.loads(node) if isinstance(node, _Number) else node


@lru_cache(1000)
def in_words(key: str) -> str:
    return " ".join(_WORD_BREAK.split(key)).strip().lower()


def with_letters_unescaped(text: str) -> str:
    """JSON may write any letter as its number."""
    return _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)


def as_spoken(value: str) -> str:
    """Dates and opening hours as prose has them, since a checker can't convert them."""
    if hours := _HOURS.fullmatch(value):
        opens, closes = _clock(hours[1], hours[2]), _clock(hours[3], hours[4])
        return f"{opens} to {closes}"
    # "2011-12" may be a season.
    if (month := _ISO_MONTH.fullmatch(value)) and int(month[2]) != (int(month[1]) + 1) % 100:
        return f"{date(int(month[1]), int(month[2]), 1):%B %Y}"
    return _ISO_DATE.sub(_spoken_date, value).strip()


def _clock(hour: str, minute: str) -> str:
    return f"{int(hour) % 12 or 12}:{int(minute):02} {'AM' if int(hour) % 24 < 12 else 'PM'}"


def _spoken_date(found: re.Match[str]) -> str:
    try:
        day = date.fromisoformat(found[1])
    except ValueError:
        return found[0]
    return f"{day:%B} {day.day}, {day.year}" + (" " if found[0].endswith("T") else "")


def _scalars(tree: object) -> Iterator[tuple[Path, Value, str]]:
    """With a stack, since recursion would hand each scalar up through every level above it."""
    stack: list[tuple[object, Path, str]] = [(tree, (), "")]
    while stack:
        node, path, subject = stack.pop()
        if isinstance(node, _Object):
            name = _name_of(node, in_list=bool(path) and isinstance(path[-1], int))
            stack += reversed([(member, (*path, key), name or subject) for key, member in node])
        elif isinstance(node, list):
            stack += reversed([(element, (*path, index), subject) for index, element in enumerate(node)])
        else:
            assert node is None or isinstance(node, str | bool)
            yield path, str(node) if isinstance(node, _Number) else node, subject


def _name_of(record: _Object, *, in_list: bool) -> str:
    """Its name, title or id. One of a list of records needs telling apart, so its first words will do."""
    short = [(key, value) for key, value in record if isinstance(value, str) and 0 < len(value) <= _MAX_NAME_CHARS]
    worded = [(in_words(key[:_MAX_NAME_CHARS]), value) for key, value in short]
    names = [(key, value) for key, value in worded if _NAMING_KEY.search(key)]
    if names:
        key, value = min(names, key=lambda named: named[0].endswith("id"))
        return f"{key} {value}" if key.endswith("id") else value
    return next((value for _, value in short if in_list and value[0].isalpha() and value[-1] not in ".!?"), "")
