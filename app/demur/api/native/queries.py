"""A misspelt filter that was ignored would give a wrong answer that looks right, so it is refused."""

from collections import Counter

from fastapi import Request
from pydantic import BaseModel

from demur.core.errors import InputError
from demur.core.validation import printable, suggest

_REPEATABLE = {"metadata"}


async def refuse_unknown_parameters(request: Request) -> None:
    """For routes that take their query as one model, or take none."""
    shapes: list[type[BaseModel]] = [
        each.field_info.annotation for each in request.scope["route"].dependant.query_params
    ]
    known = [name for shape in shapes for name in shape.model_fields]
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            advice = suggest(name, known) if known else "this route takes none"
            raise InputError(printable(name), f"unknown query parameter; {advice}")
        if count > 1 and name not in _REPEATABLE:
            raise InputError(name, "it is given more than once: keep one")
