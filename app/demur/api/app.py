"""Assembles the gateway."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from demur.api import openapi, problems, scores, status
from demur.config import Config
from demur.scoring.catalogue import Catalogue
from demur.scoring.scorer import Scorer
from demur.telemetry import Telemetry


def create_app(config: Config) -> FastAPI:
    telemetry = Telemetry()
    catalogue = Catalogue(config, telemetry)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await catalogue.aclose()

    app = FastAPI(
        title="Demur",
        summary="How far to trust a language model's answer.",
        version=version("demur"),
        lifespan=lifespan,
        redoc_url=None,
    )
    app.include_router(scores.router(Scorer(catalogue, telemetry)))
    app.include_router(status.router(catalogue, telemetry))
    problems.install(app)
    openapi.install(app)
    return app
