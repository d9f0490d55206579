"""The routes that score answers."""

import asyncio

from fastapi import APIRouter, Request, Response

from demur.api import openapi
from demur.api.bodies import json_response, read_json
from demur.api.problems import problem_for
from demur.contract import BatchError, BatchRequest, BatchResponse, Decision, ScoreRequest
from demur.errors import InputError, UnavailableError
from demur.scoring.scorer import Scorer
from demur.validation import validate

# One batch should not spend a provider's whole rate limit at once.
BATCH_CONCURRENCY = 32


def router(scorer: Scorer) -> APIRouter:
    routes = APIRouter(tags=["scoring"], responses=openapi.problems(413, 422, 503))

    @routes.post("/score", response_model=Decision, openapi_extra=openapi.body(ScoreRequest, openapi.SCORE_EXAMPLES))
    async def score(request: Request) -> Response:
        """Say how far to trust an answer, and whether to abstain."""
        return json_response(await scorer.score(validate(ScoreRequest, await read_json(request))))

    @routes.post(
        "/score/batch",
        response_model=BatchResponse,
        openapi_extra=openapi.body(BatchRequest, {"Every form": {"items": [*openapi.SCORE_EXAMPLES.values()]}}),
    )
    async def score_batch(request: Request) -> Response:
        """Score up to 256 answers within one deadline. Results are in order, and a bad item fails alone."""
        batch = validate(BatchRequest, await read_json(request))
        deadline, slots = scorer.deadline(), asyncio.Semaphore(BATCH_CONCURRENCY)

        async def result(item: object) -> Decision | BatchError:
            try:
                async with slots:
                    return await scorer.score(validate(ScoreRequest, item), deadline)
            except (InputError, UnavailableError) as error:
                return BatchError(error=problem_for(error))

        return json_response(BatchResponse(results=await asyncio.gather(*map(result, batch.items))))

    return routes
