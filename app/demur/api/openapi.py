"""The parts of the OpenAPI document that FastAPI can't infer, because routes read their own bodies."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from demur.api.problems import MEDIA_TYPE
from demur.core.requests import BatchRequest, ClaimRequest, LabelRequest, LeaseRequest, QueueRequest, ScoreRequest
from demur.core.responses import Problem

_REFERENCE = "#/components/schemas/{model}"
_READ_BY_HAND: list[type[BaseModel]] = [
    ScoreRequest,
    BatchRequest,
    LabelRequest,
    QueueRequest,
    ClaimRequest,
    LeaseRequest,
    Problem,
]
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
SCORE_EXAMPLES: dict[str, dict[str, Any]] = {
    "Score an answer": {**_QUESTION, "answer": "C", "model": "embedded"},
    "Let the model answer": {**_QUESTION, "model": "embedded"},
    "With the confidence known": {**_QUESTION, "answer": "Carbon dioxide", "stated_confidence": 0.9},
    "The surrogate alone": {**_QUESTION, "answer": "C"},
    "Free text": {"question": "What is the capital of Australia?", "answer": "Canberra", "stated_confidence": 0.9},
}


def body(
    shape: type[BaseModel], examples: dict[str, dict[str, Any]] | None = None, *, required: bool = True
) -> dict[str, Any]:
    content = {"schema": _schema(shape), "examples": {name: {"value": each} for name, each in (examples or {}).items()}}
    return {"requestBody": {"required": required, "content": {"application/json": content}}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"description": _MEANINGS[status], "content": {MEDIA_TYPE: {"schema": _schema(Problem)}}}
        for status in statuses
    }


def install(app: FastAPI) -> None:
    inferred = app.openapi

    def completed() -> dict[str, Any]:
        document = inferred()
        _, added = models_json_schema([(each, "validation") for each in _READ_BY_HAND], ref_template=_REFERENCE)
        schemas = document["components"]["schemas"]
        schemas |= added["$defs"]
        schemas["BatchRequest"]["properties"]["items"]["items"] = _schema(ScoreRequest)
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]  # a key is needed only where keys are configured
        return document

    app.openapi = completed  # type: ignore[method-assign]


def _schema(shape: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=shape.__name__)}
