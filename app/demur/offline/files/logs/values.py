"""Values that an exporter has written as text, once or more."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from demur.core.errors import InputError
from demur.offline.files import cells
from demur.offline.files.intake import Fields

_MOST_ENCODINGS = 3


def decoded(value: Any) -> Any:
    """What the text spells as JSON or as Python prints it. Any other text stays as it is."""
    for _ in range(_MOST_ENCODINGS):
        if not isinstance(value, str):
            break
        with suppress(ValueError, InputError):
            if value.startswith('"'):
                value = json.loads(value)
                continue
            if value.lstrip().startswith(("[", "{")):
                return cells.nested("", value, list, dict)
        break
    return value


def is_given(value: Any) -> bool:
    """NaN is how pandas leaves a cell empty."""
    return value is not None and value != "" and not (isinstance(value, float) and math.isnan(value))


def given(fields: Fields, *names: str) -> Fields:
    return {name: fields[name] for name in names if is_given(fields.get(name))}


def first_given(fields: Fields, names: Iterable[str]) -> str | None:
    return next((name for name in names if is_given(fields.get(name))), None)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
