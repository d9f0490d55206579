"""The routes about stored decisions."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import read_json
from demur.api.native.queries import refuse_unknown_parameters
from demur.core.responses import DecisionPage, StoredDecision
from demur.core.review_requests import DecisionQuery, LabelRequest
from demur.core.validation import Storable, validate
from demur.ledger import decisions, search, verdicts
from demur.scoring.service import Service

DecisionId = Annotated[str, Path(alias="id"), Storable]

_ERASED_SOON = "It is erased. Its text leaves SQLite's files once a reader that began earlier has finished."
_EXAMPLES: dict[str, dict[str, object]] = {"Right": {"correct": True}, "Wrong, with the right option": {"gold": "B"}}


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(
        prefix="/decisions",
        tags=["decisions"],
        responses=openapi.problems(404),
        dependencies=[Depends(refuse_unknown_parameters)],
    )

    @routes.get("")
    async def find(request: Request, query: Annotated[DecisionQuery, Query()]) -> DecisionPage:
        """Search decisions, the newest first."""
        caller = await access.admit(request, "operate")
        return await service.ledger.read(search.page, query, caller)

    @routes.get("/{id}")
    async def look_up(request: Request, decision_id: DecisionId) -> StoredDecision:
        """The decision as it was returned, with its review and its label."""
        caller = await access.admit(request)
        return await service.ledger.read(decisions.look_up, decision_id, caller)

    @routes.delete("/{id}", status_code=204, responses={202: {"description": _ERASED_SOON}})
    async def erase(request: Request, decision_id: DecisionId) -> Response:
        """Erase the decision, with its review, labels, pending deliveries and cached signals."""
        caller = await access.admit(request)
        return Response(status_code=204 if await service.erase(decision_id, caller) else 202)

    @routes.post("/{id}/label", responses=openapi.problems(409), openapi_extra=openapi.body(LabelRequest, _EXAMPLES))
    async def label(request: Request, decision_id: DecisionId) -> StoredDecision:
        """Say whether the answer was right. A verdict with a `lease`, or one that overrules, is a reviewer's."""
        caller = await access.admit(request)
        verdict = validate(LabelRequest, await read_json(request))
        by_reviewer = bool(verdict.lease or verdict.overrule) or "score" not in caller.roles
        if by_reviewer and "review" not in caller.roles:
            raise HTTPException(403, "Authorization: `lease` and `overrule` need a key with the role 'review'")
        return await service.ledger.write(
            verdicts.give,
            decision_id,
            verdict,
            caller,
            given_by=caller.signature(verdict.reviewer, "reviewer" if by_reviewer else "application"),
            by_reviewer=by_reviewer,
            destinations_of=service.config.destinations_of,
        )

    return routes
