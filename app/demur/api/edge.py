"""What happens around every request: its id, its line in the log, and the return of what it held."""

import asyncio
import gc
import logging
import re
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demur.api import problems
from demur.api.admission import SMALL_BODY_BYTES, Place
from demur.api.departure import departure
from demur.core.errors import UnavailableError
from demur.runtime import logs
from demur.runtime.fairness import Brake, current_caller
from demur.runtime.telemetry import Telemetry

logger = logging.getLogger(__name__)

COLLECT_AFTER_BYTES = 16 * 2**20
REFUSALS_PER_SECOND = 100  # for each key

_PROBES = ("/healthz", "/readyz", "/metrics")
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_ID_HEADER = b"x-request-id"
_CLIENT_LEFT = 499  # nginx's number, for logs and metrics only


class Edge:
    def __init__(self, app: ASGIApp, telemetry: Telemetry) -> None:
        self._app = app
        self._telemetry = telemetry
        self._refusals = Brake(REFUSALS_PER_SECOND, longest_s=20)
        self._uncollected_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        logs.request_id.set(request_id := given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8))
        current_caller.set("")  # a connection's last request may have left its own
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = _with_ids(message["headers"], request_id, is_callers=request_id == given)
                if _is_refusal(status) and scope["path"] not in _PROBES:
                    await self._slow_a_flood(receive, waited_s=time.perf_counter() - started)
            await send(message)

        try:
            await self._serve(scope, receive, send_with_id)
        except ClientDisconnect:
            status = status or _CLIENT_LEFT
        except Exception as error:
            if not isinstance(error, UnavailableError):
                logger.exception("A request failed.")
            if not status:
                await problems.respond(error, scope)(scope, receive, send_with_id)
        # The route's pattern stands for the path, which is the caller's text.
        route = getattr(scope.get("route"), "path", "other")
        self._telemetry.responded(route, status)
        if route not in _PROBES:
            fields = {"route": route, "status": status, "ms": round(1000 * (time.perf_counter() - started), 1)}
            logger.info("%s %s %d", scope["method"], route, status, extra={"fields": fields})

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_share() -> Message:
            nonlocal received
            message = await receive()
            if size := len(message.get("body", b"")):
                received += size
                if place := Place.of(scope):
                    place.carry(size)
            return message

        try:
            await self._app(scope, receive_within_share, send)
        finally:
            if place := Place.of(scope):
                await place.held.aclose()
            if received > SMALL_BODY_BYTES:
                self._collect_garbage_after(received)

    async def _slow_a_flood(self, receive: Receive, waited_s: float) -> None:
        """A client that ignores `Retry-After` would otherwise keep the processor busy with refusing it."""
        if (delay_s := self._refusals.delay_s(current_caller.get(), time.monotonic()) - waited_s) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(departure(receive), delay_s)

    def _collect_garbage_after(self, size: int) -> None:
        """An error and its traceback can form a cycle that holds the whole request. Python's collector counts
        objects, not bytes, so it would let hundreds of large ones pile up."""
        self._uncollected_bytes += size
        if self._uncollected_bytes >= COLLECT_AFTER_BYTES:
            self._uncollected_bytes = 0
            asyncio.get_running_loop().call_soon(gc.collect)


def _with_ids(
    headers: Iterable[tuple[bytes, bytes]], request_id: str, *, is_callers: bool
) -> list[tuple[bytes, bytes]]:
    """X-Request-ID is the caller's own, or else that of the model's server, by which its vendor knows the request."""
    headers = [
        (b"x-upstream-request-id" if is_callers and name == _ID_HEADER else name, value) for name, value in headers
    ]
    is_taken = any(name == _ID_HEADER for name, _ in headers)
    return [*headers, (b"x-demur-request-id" if is_taken else _ID_HEADER, request_id.encode())]


def _is_refusal(status: int) -> bool:
    return 400 <= status < 500 or status == 503
