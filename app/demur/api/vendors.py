"""The routes that the vendors' clients call. The vendors document them, so Demur's own OpenAPI document does not."""

import logging
import time
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from demur.api.access import Access
from demur.api.chat.protocol import ChatCompletions, choices_asked_for
from demur.api.chats import require_within_limit
from demur.api.messages.protocol import Messages
from demur.api.proxy import errors
from demur.api.proxy.embeddings import pass_on_embeddings
from demur.api.proxy.events import Document
from demur.api.proxy.exchange import Exchange
from demur.api.proxy.requests import WireProtocol, read_request
from demur.api.proxy.turns import with_earlier_turns
from demur.api.responses.protocol import Responses
from demur.config import Config, ModelConfig
from demur.core.errors import InputError
from demur.core.validation import suggest
from demur.models.relay import EMBEDDINGS_PATH, serves
from demur.scoring.service import Service

logger = logging.getLogger(__name__)

PROTOCOLS = (ChatCompletions(), Responses(), Messages())


def router(service: Service, access: Access) -> APIRouter:
    routes, config, started = APIRouter(prefix="/v1", include_in_schema=False), service.config, int(time.time())

    def describe(name: str) -> Document:
        return {"id": name, "object": "model", "created": started, "owned_by": "demur"}

    def no_such_model(name: str) -> Response:
        message = f"model: there is no model {name[:200]!r}; {suggest(name, config.model_names())}"
        return errors.json_response(errors.document(404, message, "model_not_found", "model"), 404)

    def serve(protocol: WireProtocol) -> None:
        @routes.post(protocol.path)
        async def exchange(request: Request) -> Response:
            caller = await access.admit(request, "score")
            asked = await read_request(request, config.default_model)
            asked = replace(asked, model=_in_full(config, asked.model, protocol))
            if (model := config.model_named(asked.model)) is None:
                return no_such_model(asked.model)
            _require_served(model, protocol)
            require_within_limit(chat := asked.chat(protocol))
            await access.admit_batch(caller, choices_asked_for(asked.body))
            return Exchange(service, caller, protocol, asked, await with_earlier_turns(service, caller, chat), model)

    for protocol in PROTOCOLS:
        serve(protocol)
        _warn_of_retries_that_would_fail(config, protocol)

    @routes.post(EMBEDDINGS_PATH)
    async def embed(request: Request) -> Response:
        await access.admit(request, "score")
        return await pass_on_embeddings(service, request)

    @routes.get("/models")
    async def list_models(request: Request) -> Response:
        await access.admit(request, "score")
        return errors.json_response({"object": "list", "data": list(map(describe, config.models))})

    @routes.get("/models/{name:path}")
    async def get_model(request: Request, name: str) -> Response:
        await access.admit(request, "score")
        is_known = config.model_named(_in_full(config, name, PROTOCOLS[0]))
        return errors.json_response(describe(name)) if is_known else no_such_model(name)

    return routes


def _in_full(config: Config, name: str, protocol: WireProtocol) -> str:
    """With no configuration file, a plain name is the vendor's."""
    if config.model_named(name) or not config.takes_any_hosted_model:
        return name
    return f"{'anthropic' if name.startswith('claude') else protocol.vendor}/{name}"


def _warn_of_retries_that_would_fail(config: Config, protocol: WireProtocol) -> None:
    """It is no mistake yet: every model has Chat Completions, and that may be all that the application uses."""
    for name, model in config.models.items():
        writer = config.model_named(model.retry_with) if model.retry_with else None
        if writer and serves(model, protocol.path) and not serves(writer, protocol.path):
            message = "models.%s.retry_with: the server of %s has no /v1%s, so no answer on that route is mended."
            logger.warning(message, name, model.retry_with, protocol.path)


def _require_served(model: ModelConfig, protocol: WireProtocol) -> None:
    if not serves(model, protocol.path):
        served = ", ".join(f"/v1{each.path}" for each in PROTOCOLS if serves(model, each.path))
        raise InputError("model", f"its server has no /v1{protocol.path}, and Demur does not translate: use {served}")
