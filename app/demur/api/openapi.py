"""The parts of the OpenAPI document that FastAPI can't infer, because routes read their own bodies."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from demur.api.problems import MEDIA_TYPE
from demur.core.requests import ScoreRequest
from demur.core.responses import Problem

_REFERENCE = "#/components/schemas/{model}"
# Every shape that `body` or `problems` has referred to, so that the document can define it.
_REFERRED_TO: dict[str, type[BaseModel]] = {}
_MEANINGS = {
    401: "The key is missing or unknown.",
    403: "The key lacks the role, or a web page is calling a service that has no keys.",
    404: "There is no such decision, or it is another key's.",
    408: "The body came too slowly.",
    409: "It conflicts with an earlier verdict, another lease, or a request in flight.",
    413: "The body is over 1 MiB.",
    422: "The request is wrong. `errors` names each field and its fix.",
    429: "The key is over its rate limit. See `Retry-After`.",
    503: "Demur can't do this now. `detail` says why.",
}

_QUESTION = {
    "question": "Which gas do plants take in for photosynthesis?",
    "choices": ["Oxygen", "Nitrogen", "Carbon dioxide", "Helium"],
}
_RETURNS = {"question": "How long do I have to return an item?", "context": ["You have 30 days to return an item."]}
_INVOICE = {"question": "Extract the invoice's details.", "context": ["Invoice 2041. The total is $480."]}
_DOWNLOADS = " (with no configuration, it first downloads a surrogate of 3.4 GB)"
# These name no model, so they work under any configuration.
FROM_PASSAGES: dict[str, dict[str, Any]] = {
    "A wrong answer from a passage": {**_RETURNS, "answer": "You have 90 days to return an item."},
    "A right answer from a passage": {**_RETURNS, "answer": "You can return an item within 30 days."},
    "A JSON answer": {**_INVOICE, "answer": {"invoice": 2041, "total": 840}},
}
SCORE_EXAMPLES: dict[str, dict[str, Any]] = FROM_PASSAGES | {
    f"Multiple choice{_DOWNLOADS}": {**_QUESTION, "answer": "Carbon dioxide", "stated_confidence": 0.9},
    f"No passages{_DOWNLOADS}": {"question": "What is the capital of Australia?", "answer": "Canberra"},
}


def body(
    shape: type[BaseModel], examples: dict[str, dict[str, Any]] | None = None, *, required: bool = True
) -> dict[str, Any]:
    content = {"schema": _schema(shape), "examples": _examples(examples or {})}
    return {"requestBody": {"required": required, "content": {"application/json": content}}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"description": _MEANINGS[status], "content": {MEDIA_TYPE: {"schema": _schema(Problem)}}}
        for status in statuses
    }


def install(app: FastAPI, model: str | None = None) -> None:
    """`model` is a configured one, for the examples that need a main model."""
    inferred = app.openapi

    def completed() -> dict[str, Any]:
        document = inferred()
        shapes = _REFERRED_TO.values()
        _, added = models_json_schema([(each, "validation") for each in shapes], ref_template=_REFERENCE)
        schemas = document["components"]["schemas"]
        schemas |= added["$defs"]
        schemas["BatchRequest"]["properties"]["items"]["items"] = _schema(ScoreRequest)
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]  # a key is needed only where keys are configured
        if model:
            scoring = document["paths"]["/score"]["post"]["requestBody"]["content"]["application/json"]
            scoring["examples"] |= _examples(_examples_with(model))
        return document

    app.openapi = completed  # type: ignore[method-assign]


def _examples_with(model: str) -> dict[str, dict[str, Any]]:
    return {
        "Ask the model to judge too": {**_RETURNS, "answer": "You have 90 days.", "model": model},
        "Let the model answer": {**_RETURNS, "model": model},
    }


def _examples(bodies: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {name: {"value": each} for name, each in bodies.items()}


def _schema(shape: type[BaseModel]) -> dict[str, str]:
    _REFERRED_TO[shape.__name__] = shape
    return {"$ref": _REFERENCE.format(model=shape.__name__)}
