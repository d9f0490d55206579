"""The routes that OpenAI's clients call. OpenAI documents them, so they are not in Demur's own OpenAPI document."""

import time

from fastapi import APIRouter, Request, Response

from demur.api.access import Access
from demur.api.openai import errors
from demur.api.openai.exchange import Exchange
from demur.api.openai.replies import Document
from demur.api.openai.requests import read_request
from demur.core.validation import suggest
from demur.scoring.service import Service


def router(service: Service, access: Access) -> APIRouter:
    routes, config, started = APIRouter(prefix="/v1", include_in_schema=False), service.config, int(time.time())

    def describe(name: str) -> Document:
        return {"id": name, "object": "model", "created": started, "owned_by": "demur"}

    def no_such_model(name: str) -> Response:
        message = f"model: there is no model {name[:200]!r}; {suggest(name, config.model_names())}"
        return errors.json_response(errors.document(404, message, "model_not_found", "model"), 404)

    @routes.post("/chat/completions")
    async def complete(request: Request) -> Response:
        caller = await access.admit(request, "score")
        asked = await read_request(request, config.default_model)
        if (model := config.model_named(asked.model)) is None:
            return no_such_model(asked.model)
        await access.admit_batch(caller, asked.choices)
        return Exchange(service, caller, asked, service.scorer.catalogue.route(asked.model), model)

    @routes.get("/models")
    async def list_models(request: Request) -> Response:
        await access.admit(request, "score")
        return errors.json_response({"object": "list", "data": list(map(describe, config.models))})

    @routes.get("/models/{name:path}")
    async def get_model(request: Request, name: str) -> Response:
        await access.admit(request, "score")
        return errors.json_response(describe(name)) if config.model_named(name) else no_such_model(name)

    return routes
