"""Passes a caller's own request to a main model, and hands back the reply as it comes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import aiohttp

from demur.config import EMBEDDED, ModelConfig, Profile
from demur.models import faults
from demur.models.http import JsonServer

CHAT_PATH = "/chat/completions"
RESPONSES_PATH = "/responses"
MESSAGES_PATH = "/messages"
EMBEDDINGS_PATH = "/embeddings"
EVENT_STREAM = "text/event-stream"


@dataclass(frozen=True, slots=True)
class Relay:
    """One that `keeps_its_model` borrows another model's server and key, and nothing else."""

    path: str
    body: dict[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)
    keeps_its_model: bool = False


class Relayed(Protocol):
    """A reply whose headers are in. Close it, whether or not it was read. Reading raises UpstreamError."""

    status: int
    headers: Mapping[str, str]

    async def read(self) -> bytes:
        """All of it."""

    async def read_some(self) -> bytes:
        """What has arrived, or nothing once it has ended."""

    async def aclose(self) -> None: ...


def serves(model: ModelConfig, path: str) -> bool:
    """Whether its server may have that route. One of the operator's own, such as vLLM, may have any."""
    if path == CHAT_PATH or model.provider == EMBEDDED:
        return path == CHAT_PATH
    return (path == MESSAGES_PATH) == (model.provider == "anthropic") or (
        model.provider == "openai" and bool(model.base_url)
    )


async def relay_to(server: JsonServer, model: str, profile: Profile, relay: Relay) -> Relayed:
    """The operator's `extra_body` has the last word, as it is part of what makes the model this one."""
    body = relay.body if relay.keeps_its_model else relay.body | {"model": model} | profile.extra_body
    # Escaped to ASCII, since a caller's text may hold half of a surrogate pair.
    content = json.dumps(body, separators=(",", ":")).encode()
    return _FromServer(server, await server.open(relay.path, content, relay.headers))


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
