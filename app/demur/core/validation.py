"""Field types for outside data, and validation errors put so that they name the field and the fix."""

import difflib
import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import ErrorDetails

from demur.core.errors import InputError

Shape = TypeVar("Shape", bound=BaseModel)

_MAX_FAULTS = 10
_MAX_DEPTH = 16
_MAX_PARTS = 10_000
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class FieldFaultError(ValueError):
    """For a check of a whole model, to name the field that has to change."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def check_storable(value: Any, max_depth: int = _MAX_DEPTH, depth: int = 0) -> Any:
    """Refuse what JSON parsers let through but models, databases and JSON writers do not."""
    if isinstance(value, str):
        if found := _NOT_TEXT.search(value):
            kind = "a NUL character" if found[0] == "\x00" else "half of a surrogate pair"
            raise ValueError(f"it holds {kind} (U+{ord(found[0]):04X}) at position {found.start()}: remove it")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("NaN and Infinity are not allowed: give a finite number")
    elif isinstance(value, list | dict):
        if len(value) > _MAX_PARTS:
            raise ValueError(f"it has over {_MAX_PARTS} parts: send less")
        if depth == max_depth:
            raise ValueError(f"it is nested more than {max_depth} levels deep: flatten it")
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(part, max_depth, depth + 1)
    return value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank: give some text")
    return text


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Storable = BeforeValidator(lambda value: check_storable(value))
# A schema takes two or three levels for each level of what it describes.
StorableSchema = BeforeValidator(lambda value: check_storable(value, 4 * _MAX_DEPTH))
NotBlank = AfterValidator(_not_blank)
Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]


def validate(shape: type[Shape], data: object) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        first, *more = explain(error, shape)
        raise InputError(*first, more) from None


def explain(error: ValidationError, shape: type[BaseModel]) -> list[tuple[str, str]]:
    """Each fault's field and message. Values are not repeated, as they may be secret."""
    return [(_field(fault), _message(fault, shape)) for fault in error.errors(include_url=False)[:_MAX_FAULTS]]


def printable(name: str) -> str:
    return name[:120].encode(errors="backslashreplace").decode()


def suggest(name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(name[:120], known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of: {', '.join(known) or '(none)'}"


def _field(fault: ErrorDetails) -> str:
    raised = fault.get("ctx", {}).get("error")
    path = (*fault["loc"], raised.field) if isinstance(raised, FieldFaultError) else fault["loc"]
    return printable(".".join(map(str, path))) or "body"


def _message(fault: ErrorDetails, shape: type[BaseModel]) -> str:
    match fault["type"]:
        case "extra_forbidden":
            *parents, name = map(str, fault["loc"])
            return f"unknown field; {suggest(name, _fields_at(shape, parents))}"
        case "missing":
            return "it is required: add it"
        case "model_type" | "dict_type":
            return "it should be an object with named fields"
        case "value_error":
            return fault["msg"].removeprefix("Value error, ")
        case _:
            return fault["msg"].replace("Input should", "it should")


def _fields_at(shape: type[BaseModel], path: list[str]) -> list[str]:
    for step in path:
        if field := shape.model_fields.get(step):
            inner = (field.annotation, *get_args(field.annotation))
            shape = next((each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)), shape)
    return list(shape.model_fields)
