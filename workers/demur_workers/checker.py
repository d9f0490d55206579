"""One checker, served to many gateways. Requests that come together share its batches."""

import asyncio
import secrets
from http import HTTPStatus

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, generate_latest
from pydantic import ValidationError

from demur.core.errors import PromptTooLongError, UpstreamError
from demur.core.validation import explain
from demur.models.checker import Checker, heads_version
from demur.models.checkers import JudgeReply, JudgeRequest, embedded_checker
from demur.runtime.fairness import current_caller

MAX_BODY_BYTES = 4 * 2**20
# Past this it says 503, where it would queue without end.
MAX_REQUESTS = 1024


def serve(model: str, host: str, port: int, key: str | None) -> None:
    """The port opens once the model has loaded. A gateway that gives up has its work dropped."""
    web.run_app(create_app(model, key), host=host, port=port, handler_cancellation=True, access_log=None)


async def create_app(model: str, key: str | None) -> web.Application:
    checker = embedded_checker(model)
    await checker.check()
    service = _Service(checker, model, key)
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [web.post("/judge", service.judge), web.get("/healthz", _alive), web.get("/metrics", service.metrics)]
    )
    return app


class _Service:
    def __init__(self, checker: Checker, model: str, key: str | None) -> None:
        self._checker = checker
        self._model = model
        self._key = key
        self._places = asyncio.Semaphore(MAX_REQUESTS)
        self._registry = CollectorRegistry()
        self._pairs = Counter("demur_checker_pairs", "Pairs judged.", registry=self._registry)
        self._duration = Histogram("demur_checker_duration_seconds", "Time of a request.", registry=self._registry)

    async def judge(self, request: web.Request) -> web.Response:
        if not self._has_the_key(request):
            return _refusal(HTTPStatus.UNAUTHORIZED, "send the checker's key as `Authorization: Bearer KEY`")
        if self._places.locked():
            return _refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the checker has as many requests as it takes")
        async with self._places:
            try:
                return await self._judge(JudgeRequest.model_validate_json(await request.read()))
            except ValidationError as error:
                return _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, ": ".join(explain(error, JudgeRequest)[0]))
            except PromptTooLongError:
                return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "a sentence with its evidence does not fit")
            except UpstreamError as error:
                return _refusal(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    async def metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _judge(self, asked: JudgeRequest) -> web.Response:
        if asked.model != self._model:
            return _refusal(HTTPStatus.NOT_FOUND, f'this checker serves another model: set model = "{self._model}"')
        current_caller.set(asked.caller)
        with self._duration.time():
            entailments = await self._checker.judge(asked.pairs)
        self._pairs.inc(len(entailments))
        return web.json_response(
            text=JudgeReply(entailments=list(entailments), heads=heads_version()).model_dump_json()
        )

    def _has_the_key(self, request: web.Request) -> bool:
        sent = request.headers.get("Authorization", "").encode(errors="replace")
        return self._key is None or secrets.compare_digest(sent, f"Bearer {self._key}".encode())


async def _alive(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


def _refusal(status: HTTPStatus, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)
