"""A model server that takes JSON over HTTP, and has no SDK."""

import aiohttp
from pydantic_core import to_json

from demur.models import faults

# Uvicorn, and so vLLM, closes an idle connection after 5 s. Letting go first avoids writing to a closed one.
_KEEP_ALIVE_S = 4.0


class JsonServer:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._url = url
        self._session: aiohttp.ClientSession | None = None
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"

    async def request(self, model: str, path: str, body: object = None) -> bytes:
        """POST the body, or GET without one. A refusal is raised as Demur's own error, about `model`."""
        method, content = ("GET", None) if body is None else ("POST", to_json(body))
        url = self._url + path
        try:
            async with self._connect().request(method, url, data=content, allow_redirects=False) as response:
                reply = await response.read()
        except aiohttp.ClientError as error:
            raise faults.unreachable(error) from None
        if response.status >= 300:
            raise faults.error_for(model, response.status, response.headers, reply.decode(errors="replace"))
        return reply

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _connect(self) -> aiohttp.ClientSession:
        """At first use, as a session belongs to the running event loop. The guard owns the limits and the timeout."""
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S)
            self._session = aiohttp.ClientSession(
                connector=connector, headers=self._headers, timeout=aiohttp.ClientTimeout()
            )
        return self._session
