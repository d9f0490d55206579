"""The routes of the review queue."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import json_response, read_json
from demur.api.native.decisions import DecisionId
from demur.core.requests import ClaimRequest, LeaseRequest, QueueRequest
from demur.core.responses import Claim, RescoreResult, ReviewList
from demur.core.validation import Storable, validate
from demur.ledger import reviews
from demur.scoring.service import Service


def router(service: Service, access: Access) -> APIRouter:
    routes, ledger = APIRouter(prefix="/reviews", tags=["reviews"]), service.ledger
    about_a_lease = {
        "status_code": 204,
        "responses": openapi.problems(404, 409),
        "openapi_extra": openapi.body(LeaseRequest),
    }

    @routes.get("")
    async def waiting(
        request: Request,
        model: Annotated[str | None, Query(), Storable] = None,
        limit: Annotated[int, Query(ge=0, le=200)] = 50,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> ReviewList:
        """What waits, in the order that it will be served."""
        await access.admit(request, "review")
        return await ledger.read(reviews.waiting, model, limit, offset)

    @routes.post(
        "/claim",
        response_model=Claim,
        responses={204: {"description": "Nothing waits."}},
        openapi_extra=openapi.body(ClaimRequest, required=False),
    )
    async def claim(request: Request) -> Response:
        """Lease the next item. It goes back to the queue if the lease lapses."""
        caller = await access.admit(request, "review")
        asked = validate(ClaimRequest, await read_json(request, optional=True))
        reviewer = caller.signature(asked.reviewer, "reviewer")
        claimed = await ledger.write(reviews.claim, reviewer, service.config.review.lease_s, asked.model)
        return json_response(claimed) if claimed else Response(status_code=204)

    @routes.post("/rescore", openapi_extra=openapi.body(QueueRequest, required=False))
    async def rescore(request: Request) -> RescoreResult:
        """Score again up to 256 items that wait because of an outage. Those now accepted leave the queue."""
        caller = await access.admit(request, "review")
        return await service.rescore(validate(QueueRequest, await read_json(request, optional=True)).model, caller)

    @routes.post("/{id}/release", **about_a_lease)  # type: ignore[arg-type]
    async def release(request: Request, decision_id: DecisionId) -> None:
        """Give an item back for somebody else."""
        caller = await access.admit(request, "review")
        lease = validate(LeaseRequest, await read_json(request)).lease
        await ledger.write(reviews.release, decision_id, lease, caller)

    @routes.post("/{id}/skip", **about_a_lease)  # type: ignore[arg-type]
    async def skip(request: Request, decision_id: DecisionId) -> None:
        """Close an item that can't be judged. If it is an audit, it counts as wrong."""
        caller = await access.admit(request, "review")
        lease = validate(LeaseRequest, await read_json(request)).lease
        await ledger.write(reviews.skip, decision_id, lease, caller)

    return routes
