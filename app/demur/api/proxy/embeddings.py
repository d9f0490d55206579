"""Embeddings are passed on unscored, so that an application can keep one client for both."""

from contextlib import aclosing

from starlette.requests import Request
from starlette.responses import Response

from demur.api.departure import while_connected
from demur.api.proxy import errors
from demur.api.proxy.calling import DEFAULT_PATIENCE_S, in_time
from demur.api.proxy.requests import read_request
from demur.config import Config
from demur.core.errors import InputError, UpstreamError
from demur.models.relay import EMBEDDINGS_PATH, Relay, Relayed, serves
from demur.scoring.service import Service

# A million tokens, as ids or as English text.
MAX_BATCH_BYTES = 8 * 2**20


async def pass_on_embeddings(service: Service, request: Request) -> Response:
    asked = await read_request(request, None, MAX_BATCH_BYTES)
    name, is_its_own = _server_for(service.config, asked.model)
    adapter = service.scorer.catalogue.route(name).setup.require_main().upstream.adapter
    relay = Relay(EMBEDDINGS_PATH, asked.body, asked.headers, keeps_its_model=not is_its_own)
    patience_s = service.config.timeout_s or DEFAULT_PATIENCE_S
    relayed: Relayed | None = None
    try:
        async with while_connected(request), aclosing(await in_time(adapter.relay(relay), patience_s)) as relayed:
            body = await in_time(relayed.read(), patience_s)
        if relayed.status >= 300:
            return errors.pass_on_refusal(relayed, body)
    except UpstreamError as error:
        return errors.respond_for_upstream(error, relayed)
    return Response(body, relayed.status, errors.passed_back(relayed), relayed.headers.get("content-type"))


def _server_for(config: Config, asked_for: str) -> tuple[str, bool]:
    """The model whose server is to be asked, and whether it is the very one that was asked for."""
    for name in (asked_for, f"openai/{asked_for}", *filter(None, [config.default_model]), *config.models):
        if (model := config.model_named(name)) and serves(model, EMBEDDINGS_PATH):
            return name, name in (asked_for, f"openai/{asked_for}")
    raise InputError("model", "no configured model has a server for embeddings: add a table for this one")
