"""What every destination has in common."""

from http import HTTPStatus
from typing import Protocol

from demur.core.responses import Event


class RefusedError(Exception):
    def __init__(self, status: int, retry_after_s: float | None, *, is_final: bool = False) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.retry_after_s = retry_after_s
        self.is_final = is_final
        self.is_gone = status == HTTPStatus.GONE
        self.is_busy = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


class Destination(Protocol):
    async def send(self, event: Event) -> None: ...

    async def aclose(self) -> None: ...
