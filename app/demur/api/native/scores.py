"""The routes that score answers."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import json_response, read_json
from demur.api.departure import while_connected
from demur.api.problems import problem_for
from demur.core.decision import Decision
from demur.core.errors import InputError
from demur.core.requests import BatchRequest, ScoreRequest
from demur.core.responses import BatchError, BatchResponse
from demur.core.validation import validate
from demur.scoring.service import IdempotencyKey, Item, Service

KeyHeader = Annotated[
    str | None,
    Header(alias="Idempotency-Key", min_length=1, max_length=255, description="A retry gets the first decision."),
]


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(tags=["scoring"], responses=openapi.problems(409))

    @routes.post("/score", response_model=Decision, openapi_extra=openapi.body(ScoreRequest, openapi.SCORE_EXAMPLES))
    async def score(request: Request, key: KeyHeader = None) -> Response:
        """Say how far to trust an answer, and whether to abstain."""
        caller = await access.admit(request, "score")
        body = await read_json(request)
        # With a key, the one decision is worth finishing for a client that has gone: its retry will collect it.
        async with nullcontext() if key else while_connected(request):
            (outcome,) = await service.score([_item(body)], caller, _idempotency_key(key, [body]))
        if isinstance(outcome, Exception):
            raise outcome
        return json_response(outcome)

    @routes.post(
        "/score/batch",
        response_model=BatchResponse,
        openapi_extra=openapi.body(BatchRequest, {"Three answers": {"items": [*openapi.FROM_PASSAGES.values()]}}),
    )
    async def score_batch(request: Request, key: KeyHeader = None) -> Response:
        """Score up to 256 answers within one deadline. Results are in order, and a bad item fails alone."""
        caller = await access.admit(request, "score")
        bodies = validate(BatchRequest, await read_json(request)).items
        await access.admit_batch(caller, len(bodies))
        async with while_connected(request):
            outcomes = await service.score([_item(body) for body in bodies], caller, _idempotency_key(key, bodies))
        results = [BatchError(error=problem_for(each)) if isinstance(each, Exception) else each for each in outcomes]
        return json_response(BatchResponse(results=results))

    return routes


def _item(body: object) -> Item:
    try:
        return validate(ScoreRequest, body)
    except InputError as error:
        return error


def _idempotency_key(key: str | None, bodies: Sequence[object]) -> IdempotencyKey | None:
    if key is None:
        return None
    try:
        return IdempotencyKey(key, hashlib.sha256(json.dumps(bodies, sort_keys=True).encode()).hexdigest())
    except RecursionError:
        raise InputError("body", "it is nested too deeply: flatten it") from None
