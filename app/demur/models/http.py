"""The one HTTP transport to model servers, for scoring and for the proxy."""

import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import aiohttp
from pydantic_core import to_json
from yarl import URL

from demur.models import faults

# Uvicorn, and so vLLM, closes an idle connection after 5 s. Letting go first avoids writing to a closed one.
_KEEP_ALIVE_S = 4.0
# A shorter key is a placeholder, which may well be an ordinary word.
_MIN_SECRET_CHARS = 8


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


class JsonServer:
    """A server at `url`, whose query string goes with every request. Redirects are not followed, as the key would be.

    The key is sent as a bearer token, unless `headers` are given, which then hold it.
    With `by_proxy`, it is reached as the usual variables say: HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
    """

    def __init__(
        self, url: str, api_key: str | None, headers: Mapping[str, str] | None = None, *, by_proxy: bool = False
    ) -> None:
        self._url = URL(url)
        self._api_key = api_key or ""
        self._proxy = _proxy_for(self._url) if by_proxy else None
        self._address_of = lru_cache(64)(self._join)
        self._session: aiohttp.ClientSession | None = None
        self._headers = {"content-type": "application/json", "user-agent": "demur"}
        if headers is not None:
            self._headers |= {name.lower(): value for name, value in headers.items()}
        elif api_key:
            self._headers["authorization"] = f"Bearer {api_key}"

    async def request(self, model: str, path: str, body: object = None) -> bytes:
        """POST the body, or GET without one. A refusal is raised as Demur's own error, about `model`."""
        reply = await self.fetch(path, body)
        if reply.status >= 300:
            raise faults.error_for(model, reply.status, reply.headers, reply.text)
        return reply.body

    async def fetch(self, path: str, body: object = None) -> Reply:
        """The whole reply, whatever its status."""
        return await self.read(await self.open(path, body))

    async def open(
        self, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> aiohttp.ClientResponse:
        """The reply as soon as its headers are in. Read it to its end, or close it."""
        method = "GET" if body is None else "POST"
        content = body if body is None or isinstance(body, bytes) else to_json(body)
        try:
            return await self._connect().request(
                method, self._address_of(path), data=content, headers=headers, allow_redirects=False
            )
        except aiohttp.ClientError as error:
            raise faults.unreachable(error) from None

    async def read(self, response: aiohttp.ClientResponse) -> Reply:
        try:
            body = await response.read()
        except aiohttp.ClientError as error:
            raise faults.unreachable(error) from None
        if response.status >= 300 and len(self._api_key) >= _MIN_SECRET_CHARS:
            body = body.replace(self._api_key.encode(), b"[key]")
        return Reply(response.status, response.headers, body)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _join(self, path: str) -> URL:
        return self._url.with_path(self._url.raw_path.rstrip("/") + path, encoded=True, keep_query=True)

    def _connect(self) -> aiohttp.ClientSession:
        """At first use, as a session belongs to the running event loop. The guard owns the limits and the timeout."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S),
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=self._proxy,
            )
        return self._session


def _proxy_for(url: URL) -> str | None:
    """Looked up once: aiohttp's own `trust_env` does it in a thread, for every request."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
