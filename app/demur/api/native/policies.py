"""The operator's routes: policies, and where each model's guarantee stands."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request

from demur.api import openapi
from demur.api.access import Access
from demur.api.bodies import read_json
from demur.api.native.queries import refuse_unknown_parameters
from demur.core.oversight import PolicyInfo, PolicyList, StandingList
from demur.core.review_requests import ModelQuery, PolicyQuery, PolicyRequest, RescoringRequest
from demur.core.validation import Storable, validate
from demur.guarantee.operating import Operations
from demur.scoring.service import Service

PolicyId = Annotated[str, Path(alias="id"), Storable]


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(tags=["policies"], dependencies=[Depends(refuse_unknown_parameters)])
    ledger, roster = service.ledger, service.roster
    operations = Operations(service.config, service.scorer.catalogue.stamps)
    change = openapi.body(PolicyRequest, required=False)

    async def admit(request: Request) -> None:
        await access.admit(request, "operate")
        await roster.refresh()  # the first time, this puts the configuration's files in the ledger

    async def read_change(request: Request) -> tuple[PolicyRequest, str]:
        caller = await access.admit(request, "operate")
        asked = validate(PolicyRequest, await read_json(request, optional=True))
        await roster.refresh()
        return asked, caller.signature(asked.operator, "operator")

    @routes.get("/guarantees")
    async def guarantees(request: Request, query: Annotated[ModelQuery, Query()]) -> StandingList:
        """For each model: what is promised, whether it holds, and how many audits there are and are needed."""
        await admit(request)
        return await ledger.read(operations.standings, query.model)

    @routes.get("/policies")
    async def policies(request: Request, query: Annotated[PolicyQuery, Query()]) -> PolicyList:
        """The newest first."""
        await admit(request)
        return await ledger.read(operations.policies, query)

    @routes.get("/policies/{id}", responses=openapi.problems(404, 409))
    async def policy(request: Request, policy_id: PolicyId, query: Annotated[ModelQuery, Query()]) -> PolicyInfo:
        """A policy's promise, the labels behind it, what it accepts, and who changed it."""
        await admit(request)
        return await ledger.read(operations.policy, policy_id, query.model)

    @routes.post("/policies/{id}/promote", responses=openapi.problems(404, 409), openapi_extra=change)
    async def promote(request: Request, policy_id: PolicyId) -> PolicyInfo:
        """Make it live. Promoting a retired policy rolls back."""
        asked, by = await read_change(request)
        await ledger.write(operations.promote, policy_id, asked, by)
        await roster.refresh()
        return await ledger.read(operations.policy, policy_id, asked.model)

    @routes.post("/policies/{id}/withdraw", responses=openapi.problems(404, 409), openapi_extra=change)
    async def withdraw(request: Request, policy_id: PolicyId) -> PolicyInfo:
        """Stop claiming its promise. A live policy goes on deciding, and a new promise is earned from later audits."""
        asked, by = await read_change(request)
        await ledger.write(operations.withdraw, policy_id, asked, by)
        await roster.refresh()
        return await ledger.read(operations.policy, policy_id, asked.model)

    @routes.post(
        "/guarantees/rescore",
        status_code=202,
        responses=openapi.problems(409),
        openapi_extra=openapi.body(RescoringRequest),
    )
    async def rescore(request: Request) -> StandingList:
        """Agree to the paid calls that it takes to score a model's earlier audits again. `rescoring` counts them."""
        caller = await access.admit(request, "operate")
        asked = validate(RescoringRequest, await read_json(request))
        await ledger.write(operations.approve_rescoring, asked.model, caller.signature(asked.operator, "operator"))
        return await ledger.read(operations.standings, asked.model)

    return routes
