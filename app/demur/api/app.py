"""Assembles the gateway."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI

from demur.api import openapi, pages, problems, traces, vendors
from demur.api.access import Access
from demur.api.edge import Edge
from demur.api.litellm import routes as litellm_routes
from demur.api.native import decisions, policies, reviews, scores, status
from demur.config import Config
from demur.core.errors import UnavailableError
from demur.guarantee.roster import Roster
from demur.ledger.asynchronous import Ledger
from demur.ledger.database import Database
from demur.runtime.redis import OptionalRedis
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import SignalCache
from demur.scoring.catalogue import Catalogue
from demur.scoring.rescoring import Rescorer
from demur.scoring.scorer import Scorer
from demur.scoring.service import Service


def create_app(config: Config) -> FastAPI:
    telemetry = Telemetry()
    redis = OptionalRedis(config.redis_url, telemetry) if config.redis_url else None
    access, database, catalogue = Access(config, redis), Database(config), Catalogue(config, telemetry)
    ledger = Ledger(database, catalogue.timeout_s)
    roster = Roster(config, catalogue.policy_files, catalogue.stamps, ledger)
    service = Service(Scorer(catalogue, telemetry, SignalCache(config, telemetry, redis), roster), ledger)
    exporters = traces.open_exporters()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Expiry runs here, so that text goes on time whether or not a worker is deployed.
        expiring = asyncio.create_task(ledger.keep_house(config))
        if any(map(config.is_watched, config.models)):
            with suppress(UnavailableError):  # the first request tries again
                await roster.refresh()
        rescoring = asyncio.create_task(Rescorer(service.scorer, ledger).run())
        yield
        expiring.cancel()
        rescoring.cancel()
        await service.auditor.aclose()
        ledger.close()
        await catalogue.aclose()
        if redis:
            await redis.aclose()
        if exporters:
            await asyncio.to_thread(exporters.shut_down)

    app = FastAPI(
        title="Demur",
        summary="How far to trust a language model's answer.",
        version=version("demur"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own would export query strings and the messages of exceptions, which hold users' text.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for routes in (scores, decisions, reviews, policies):
        app.include_router(
            routes.router(service, access), responses=openapi.problems(401, 403, 408, 413, 422, 429, 503)
        )
    app.include_router(vendors.router(service, access))
    app.include_router(litellm_routes.router(service, access))
    app.include_router(status.router(service, access))
    app.add_middleware(Edge, telemetry)
    app.add_middleware(traces.Traces, exporters)
    pages.install(app)
    problems.install(app)
    openapi.install(app, config.default_model or next(iter(config.models), None))
    return app
