"""The routes that score answers."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import json_response, read_json
from demur.api.problems import problem_for
from demur.core.contract import BatchError, BatchRequest, BatchResponse, Decision, ScoreRequest
from demur.core.validation import validate
from demur.scoring.service import Service

IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", min_length=1, max_length=255, description="A retry gets the first decision."),
]


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(tags=["scoring"], responses=openapi.problems(409))

    @routes.post("/score", response_model=Decision, openapi_extra=openapi.body(ScoreRequest, openapi.SCORE_EXAMPLES))
    async def score(request: Request, key: IdempotencyKey = None) -> Response:
        """Say how far to trust an answer, and whether to abstain."""
        caller = await access.admit(request, "score")
        (outcome,) = await service.score([await read_json(request)], caller.name, key)
        if isinstance(outcome, Exception):
            raise outcome
        return json_response(outcome)

    @routes.post(
        "/score/batch",
        response_model=BatchResponse,
        openapi_extra=openapi.body(BatchRequest, {"Every form": {"items": [*openapi.SCORE_EXAMPLES.values()]}}),
    )
    async def score_batch(request: Request, key: IdempotencyKey = None) -> Response:
        """Score up to 256 answers within one deadline. Results are in order, and a bad item fails alone."""
        caller = await access.admit(request, "score")
        items = validate(BatchRequest, await read_json(request)).items
        await access.spend(caller, len(items) - 1, batch=True)
        outcomes = await service.score(items, caller.name, key)
        results = [BatchError(error=problem_for(each)) if isinstance(each, Exception) else each for each in outcomes]
        return json_response(BatchResponse(results=results))

    return routes
