"""Passes a caller's own Chat Completions request to a main model, and hands back the reply as it comes."""

import json
from collections.abc import Mapping
from typing import Any, Protocol

import aiohttp

from demur.config import Profile
from demur.models import faults
from demur.models.http import JsonServer

PATH = "/chat/completions"
EVENT_STREAM = "text/event-stream"


class Relayed(Protocol):
    """A reply whose headers are in. Close it, whether or not it was read. Reading raises UpstreamError."""

    status: int
    headers: Mapping[str, str]

    async def read(self) -> bytes:
        """All of it."""

    async def read_some(self) -> bytes:
        """What has arrived, or nothing once it has ended."""

    async def aclose(self) -> None: ...


async def relay_to(server: JsonServer, model: str, profile: Profile, body: dict[str, Any]) -> Relayed:
    """The operator's `extra_body` has the last word, as it is part of what makes the model this one."""
    # Escaped to ASCII, since a caller's text may hold half of a surrogate pair.
    content = json.dumps(body | {"model": model} | profile.extra_body, separators=(",", ":")).encode()
    return _FromServer(server, await server.open(PATH, content))


class _FromServer:
    def __init__(self, server: JsonServer, response: aiohttp.ClientResponse) -> None:
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self._server = server
        self._response = response

    async def read(self) -> bytes:
        return (await self._server.read(self._response)).body

    async def read_some(self) -> bytes:
        try:
            return await self._response.content.readany()
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise faults.unreachable(error) from None

    async def aclose(self) -> None:
        """A connection whose reply is unfinished is dropped, which tells the server to stop."""
        self._response.release()
