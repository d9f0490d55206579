"""What happens around every request: its id, its line in the log, and a quick refusal when there is no room."""

import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demur.api import problems
from demur.core.errors import UnavailableError
from demur.runtime import logs
from demur.runtime.telemetry import Telemetry

logger = logging.getLogger(__name__)

# Bodies take several times their size once parsed, so their total is bounded as well as their number.
MAX_BODY_BYTES_IN_FLIGHT = 32 * 2**20

_ALWAYS_SERVED = ("/healthz", "/readyz", "/metrics")
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


class Edge:
    def __init__(self, app: ASGIApp, max_requests: int, telemetry: Telemetry) -> None:
        self._app = app
        self._telemetry = telemetry
        self._max_requests = max_requests
        self._requests = 0
        self._body_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        logs.request_id.set(request_id := given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8))
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._serve(scope, receive, send_with_id)
        except Exception as error:
            if not isinstance(error, UnavailableError):
                logger.exception("A request failed.")
            if not status:
                await problems.respond(error)(scope, receive, send_with_id)
        # The route's pattern stands for the path, which is the caller's text.
        route = getattr(scope.get("route"), "path", "other")
        self._telemetry.responded(route, status)
        if route not in _ALWAYS_SERVED:
            fields = {"route": route, "status": status, "ms": round(1000 * (time.perf_counter() - started), 1)}
            logger.info("%s %s %d", scope["method"], route, status, extra={"fields": fields})

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._requests >= self._max_requests and scope["path"] not in _ALWAYS_SERVED:
            raise UnavailableError("Demur has as many requests under way as it takes. Try again.")
        received = 0

        async def receive_within_budget() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received += size
            self._body_bytes += size
            if self._body_bytes > MAX_BODY_BYTES_IN_FLIGHT and received > 2**14:  # small ones still get through
                raise UnavailableError("Demur has as many large requests under way as it takes. Try again.")
            return message

        self._requests += 1
        try:
            await self._app(scope, receive_within_budget, send)
        finally:
            self._requests -= 1
            self._body_bytes -= received
