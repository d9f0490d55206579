"""The routes of the review queue."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import json_response, read_json
from demur.api.native.decisions import DecisionId
from demur.api.native.queries import refuse_unknown_parameters
from demur.config import NO_MODEL
from demur.core.responses import CloseResult, LeasedDecision, Renewal, RescoreResult, ReviewList
from demur.core.review_requests import ClaimRequest, CloseRequest, LeaseRequest, QueueQuery, QueueRequest, SkipRequest
from demur.core.validation import suggest, validate
from demur.ledger import closing, reviews, verdicts
from demur.scoring.service import Service


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(prefix="/reviews", tags=["reviews"], dependencies=[Depends(refuse_unknown_parameters)])
    ledger, config = service.ledger, service.config

    @routes.get("")
    async def waiting(request: Request, query: Annotated[QueueQuery, Query()]) -> ReviewList:
        """What waits, in the order that it will be served."""
        await access.admit(request, "review")
        found = await ledger.read(reviews.waiting, query)
        if query.model in (None, NO_MODEL) or found.depth or config.model_named(query.model or ""):
            return found
        warning = f"There is no model {query.model!r}; {suggest(query.model or '', config.model_names())}."
        return found.model_copy(update={"warning": warning})

    @routes.post(
        "/claim",
        response_model=LeasedDecision,
        responses={204: {"description": "Nothing waits."}},
        openapi_extra=openapi.body(ClaimRequest, required=False),
    )
    async def claim(request: Request) -> Response:
        """Lease the next item. It goes back to the queue if the lease lapses."""
        caller = await access.admit(request, "review")
        asked = validate(ClaimRequest, await read_json(request, optional=True))
        reviewer = caller.signature(asked.reviewer, "reviewer")
        claimed = await ledger.write(
            reviews.claim, reviewer, config.review.lease_s, asked.model, without_text=asked.without_text
        )
        return json_response(claimed) if claimed else Response(status_code=204)

    @routes.post("/rescore", openapi_extra=openapi.body(QueueRequest, required=False))
    async def rescore(request: Request) -> RescoreResult:
        """Score again up to 256 items that wait because of an outage. Those now accepted leave the queue."""
        caller = await access.admit(request, "review")
        return await service.rescore(validate(QueueRequest, await read_json(request, optional=True)).model, caller)

    @routes.post("/close", openapi_extra=openapi.body(CloseRequest, {"Outages": {"outage": True}}))
    async def close(request: Request) -> CloseResult:
        """Close up to 5,000 deferrals unjudged. Audits, and items that a reviewer holds, are left alone."""
        await access.admit(request, "operate")
        asked = validate(CloseRequest, await read_json(request))
        return await ledger.write(closing.close_matching, asked, config.destinations_of)

    @routes.post(
        "/{id}/release", status_code=204, responses=openapi.problems(404, 409), openapi_extra=openapi.body(LeaseRequest)
    )
    async def release(request: Request, decision_id: DecisionId) -> None:
        """Give an item back for somebody else."""
        caller = await access.admit(request, "review")
        lease = validate(LeaseRequest, await read_json(request)).lease
        await ledger.write(reviews.release, decision_id, lease, caller)

    @routes.post("/{id}/renew", responses=openapi.problems(404, 409), openapi_extra=openapi.body(LeaseRequest))
    async def renew(request: Request, decision_id: DecisionId) -> Renewal:
        """Keep an item for longer. A lease that has lapsed can be renewed until somebody else claims the item."""
        caller = await access.admit(request, "review")
        lease = validate(LeaseRequest, await read_json(request)).lease
        return await ledger.write(reviews.renew, decision_id, lease, config.review.lease_s, caller)

    @routes.post(
        "/{id}/skip", status_code=204, responses=openapi.problems(404, 409), openapi_extra=openapi.body(SkipRequest)
    )
    async def skip(request: Request, decision_id: DecisionId) -> None:
        """Close an item that can't be judged, with its repeats. If it is an audit, it counts as wrong."""
        caller = await access.admit(request, "review")
        asked = validate(SkipRequest, await read_json(request))
        await ledger.write(verdicts.skip, decision_id, asked, caller, config.destinations_of)

    return routes
