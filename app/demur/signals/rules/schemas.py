"""JSON has one meaning, a call fits a declared tool, and a reply fits the format that was asked for."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from demur.core.case import Case, Json
from demur.core.findings import Finding
from demur.core.task import JsonSchema
from demur.core.validation import suggest

# A caller's schema can be written to take for ever, through its references or its patterns.
_BUDGET_S = 1.0
_MAX_MESSAGE_CHARS = 200

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError] | None]


def check_json(case: Case) -> Iterator[Finding]:
    tools = {tool.name: tool for tool in case.task.tools}
    for place, part in enumerate(case.parts):
        if tools and part.tool and part.pointer is None and part.tool not in tools:
            yield Finding("wrong_action", place, f"No tool is called {part.tool!r}; {suggest(part.tool, tools)}")
    if case.json:
        yield from _check_documents(case)
    is_only_json = case.answer.text.lstrip().startswith(("{", "[")) and any(each.tool is None for each in case.json)
    if (
        case.task.schema
        and case.answer.text.strip()
        and not (is_only_json or case.answer.calls or case.answer.alongside)
    ):
        yield Finding("malformed", None, "The reply is not the JSON that its `response_format` asks for.")


def _check_documents(case: Case) -> Iterator[Finding]:
    schemas = {None: case.task.schema} | {tool.name: tool.parameters for tool in case.task.tools}
    deadline = time.thread_time() + _BUDGET_S
    for each in case.json:
        subject = f"The call to {each.tool}" if each.tool else "The reply"
        schema = schemas.get(each.tool)
        if each.fault:
            yield Finding("malformed", _place_of(case, each, None), f"{subject} is malformed: {each.fault}.")
        elif schema and (misfit := _misfit(each.value, schema, deadline)):
            pointer, reason = misfit
            yield Finding("malformed", _place_of(case, each, pointer), f"{subject} does not fit its schema: {reason}.")


def _place_of(case: Case, document: Json, pointer: str | None) -> int | None:
    """That of the field, or else of the call."""
    places = {(part.tool, part.pointer): place for place, part in enumerate(case.parts) if part.start is None}
    return places.get((document.tool, pointer), places.get((document.tool, None)))


def _misfit(value: Any, schema: JsonSchema, deadline: float) -> tuple[str, str] | None:
    """Where and why. A schema that can't be applied lets nothing through."""

    def in_time(keyword: Keyword) -> Keyword:
        def check(validator: Any, wanted: Any, instance: Any, around: Any) -> Iterator[ValidationError] | None:
            if time.thread_time() > deadline:
                raise TimeoutError
            return keyword(validator, wanted, instance, around)

        return check

    own = {"pattern": _pattern, "patternProperties": _pattern_properties, "additionalProperties": _other_properties}
    keywords = {name: in_time(each) for name, each in (Draft202012Validator.VALIDATORS | own).items()}
    keywords["unevaluatedProperties"] = lambda *_: None  # it runs patterns that can't be timed
    # With an empty registry no reference is ever fetched.
    validator = validators.extend(Draft202012Validator, keywords)(_as_understood(schema), registry=Registry())
    try:
        error = next(validator.iter_errors(value), None)
    except Exception as fault:  # whatever a malformed schema makes the library raise
        return "", f"the schema can't be applied ({type(fault).__name__})"
    if error is None:
        return None
    pointer = "".join(f"/{step}" for step in error.absolute_path)
    return pointer, error.message[:_MAX_MESSAGE_CHARS] + (pointer and f" at {pointer}")


def _as_understood(schema: Any) -> Any:
    """`$schema` would bring in the library's own keywords, which are not timed. `nullable` is OpenAPI's."""
    if isinstance(schema, list):
        return list(map(_as_understood, schema))
    if not isinstance(schema, dict):
        return schema
    understood = {key: _as_understood(each) for key, each in schema.items() if key != "$schema"}
    return {"anyOf": [understood, {"type": "null"}]} if schema.get("nullable") is True else understood


def _matches(pattern: str, text: str) -> bool:
    return regex.search(pattern, text, timeout=_BUDGET_S / 10, concurrent=True) is not None


def _pattern(validator: Any, pattern: str, instance: Any, _: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, schemas: Any, instance: Any, _: Any) -> Iterator[ValidationError]:
    for key in instance if isinstance(instance, dict) else ():
        for pattern in schemas:
            if _matches(pattern, key):
                yield from validator.descend(instance[key], schemas[pattern], path=key)


def _other_properties(validator: Any, schema: Any, instance: Any, around: Any) -> Iterator[ValidationError]:
    for key in instance if isinstance(instance, dict) else ():
        if key in around.get("properties", ()) or any(
            _matches(each, key) for each in around.get("patternProperties", ())
        ):
            continue
        if schema is False:
            yield ValidationError(f"{key!r} is not one of its fields", path=[key])
        else:
            yield from validator.descend(instance[key], schema, path=key)
