"""The routes that describe the service and its health."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from demur.api import openapi
from demur.api.access import Access
from demur.core.errors import UnavailableError, UpstreamError
from demur.core.responses import ModelList
from demur.scoring.service import Service

READINESS_TIMEOUT_S = 2.0


def router(service: Service, access: Access) -> APIRouter:
    catalogue, telemetry = service.scorer.catalogue, service.scorer.telemetry
    routes = APIRouter(tags=["service"])

    @routes.get("/models", responses=openapi.problems(401, 403, 429, 503))
    async def models(request: Request) -> ModelList:
        """The names that `model` takes, and how each is scored."""
        await access.admit(request)
        described = [
            catalogue.describe(name, await service.roster.standing(name)) for name in catalogue.config.model_names()
        ]
        return ModelList(default_model=catalogue.config.default_model, models=described)

    @routes.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @routes.get("/readyz", responses=openapi.problems(503))
    async def readyz() -> dict[str, str]:
        """The ledger, the surrogates and the listed checkers answer. Probing a main model would cost money."""
        await service.ledger.check()
        for name, surrogate in catalogue.surrogates.items():
            await _require_ready(f"surrogate {name}", surrogate.adapter.check())
        for name in catalogue.config.checkers:
            await _require_ready(f"checker {name}", catalogue.checkers[name].upstream.adapter.check())
        return {"status": "ready"}

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Metrics for Prometheus."""
        return Response(telemetry.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


async def _require_ready(subject: str, check: Awaitable[None]) -> None:
    try:
        await asyncio.wait_for(check, READINESS_TIMEOUT_S)
    except (UpstreamError, TimeoutError) as error:
        raise UnavailableError(f"The {subject} is not ready: {str(error) or 'no reply'}") from None
