"""Where events go: a signed webhook, or a Redis Stream."""

import base64
from datetime import UTC, datetime
from typing import Protocol

import httpx
from redis.asyncio import BlockingConnectionPool, Redis
from standardwebhooks import Webhook

from demur.config import Config, secret
from demur.core.errors import ConfigError
from demur.core.responses import Event

_MIN_SECRET_BYTES = 16


class RefusedError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.for_good = status == httpx.codes.GONE


class Destination(Protocol):
    async def send(self, event: Event) -> None: ...

    async def aclose(self) -> None: ...


class WebhookDestination:
    """Signed to the Standard Webhooks specification. Redirects are not followed."""

    def __init__(self, url: str, signing_secret: bytes) -> None:
        self._url = url
        self._signer = Webhook(signing_secret)
        self._http = httpx.AsyncClient(timeout=None)

    async def send(self, event: Event) -> None:
        body, now = event.model_dump_json(), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event.id, now, body),
        }
        # Streamed, so that the reply's body, which may be of any size, is never read.
        async with self._http.stream("POST", self._url, content=body, headers=headers) as response:
            if not response.is_success:
                raise RefusedError(response.status_code)

    async def aclose(self) -> None:
        await self._http.aclose()


class StreamDestination:
    def __init__(self, url: str, stream: str) -> None:
        self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url))
        self._stream = stream

    async def send(self, event: Event) -> None:
        await self._redis.xadd(self._stream, {"id": event.id, "type": event.type, "event": event.model_dump_json()})

    async def aclose(self) -> None:
        await self._redis.aclose()


def open_destination(config: Config, name: str) -> Destination:
    settings = config.destinations[name]
    url = settings.url or config.redis_url or ""
    if settings.kind == "redis_stream":
        return StreamDestination(url, settings.stream)
    key = f"destinations.{name}.secret_env"
    try:
        signing_secret = base64.b64decode(secret(settings.secret_env or "", key).removeprefix("whsec_"), validate=True)
    except ValueError:
        signing_secret = b""
    if len(signing_secret) < _MIN_SECRET_BYTES:
        raise ConfigError(f'{key}: the secret must be base64; make one with  echo "whsec_$(openssl rand -base64 32)"')
    return WebhookDestination(url, signing_secret)
