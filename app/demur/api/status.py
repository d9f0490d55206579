"""The routes that describe the service and its health."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from demur.api import openapi
from demur.contract import ModelList
from demur.errors import UnavailableError, UpstreamError
from demur.scoring.catalogue import Catalogue
from demur.telemetry import Telemetry

READINESS_TIMEOUT_S = 2.0


def router(catalogue: Catalogue, telemetry: Telemetry) -> APIRouter:
    routes = APIRouter(tags=["service"])

    @routes.get("/models")
    async def models() -> ModelList:
        """The names that `model` takes, and how each is scored."""
        described = [catalogue.describe(name) for name in catalogue.config.model_names()]
        return ModelList(default_model=catalogue.config.default_model, models=described)

    @routes.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @routes.get("/readyz", responses=openapi.problems(503))
    async def readyz() -> dict[str, str]:
        """Every surrogate can score. Main models are not probed, as that would cost money."""
        for name, surrogate in catalogue.surrogates.items():
            try:
                await asyncio.wait_for(surrogate.adapter.check(), READINESS_TIMEOUT_S)
            except (UpstreamError, TimeoutError) as error:
                raise UnavailableError(f"The surrogate {name} is not ready: {str(error) or 'no reply'}") from None
        return {"status": "ready"}

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Metrics for Prometheus."""
        return Response(telemetry.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
