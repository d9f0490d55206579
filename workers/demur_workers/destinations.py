"""Where events go: a signed webhook, a Redis Stream, or Langfuse."""

import base64
import logging
from datetime import UTC, datetime

import aiohttp
from redis.asyncio import BlockingConnectionPool, Redis
from standardwebhooks import Webhook

from demur.config import Config, secret
from demur.config.destinations import LANGFUSE_SECRET_VARIABLE, LANGFUSE_URL
from demur.core.errors import ConfigError
from demur.core.responses import Event
from demur.runtime.waits import retry_after_s
from demur_workers.langfuse import LangfuseDestination
from demur_workers.sending import Destination, RefusedError

logger = logging.getLogger(__name__)

_MIN_SECRET_BYTES = 16
_ADVISED_SECRET_BYTES = 24  # by Standard Webhooks
_MAKE_A_SECRET = 'echo "whsec_$(openssl rand -base64 32)"'


class WebhookDestination:
    """Signed to the Standard Webhooks specification. Redirects are not followed."""

    def __init__(self, url: str, signing_secret: bytes) -> None:
        self._url = url
        self._signer = Webhook(signing_secret)
        # The courier owns the timeout.
        self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), trust_env=True)

    async def send(self, event: Event) -> None:
        body, now = event.model_dump_json(), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event.id, now, body),
        }
        # The reply's body, which may be of any size, is never read.
        async with self._http.post(self._url, data=body.encode(), headers=headers, allow_redirects=False) as response:
            if not 200 <= response.status < 300:
                raise RefusedError(response.status, retry_after_s(response.headers))

    async def aclose(self) -> None:
        await self._http.close()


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
    if settings.kind == "langfuse":
        public_key = secret(settings.public_key_env, f"destinations.{name}.public_key_env")
        secret_key = secret(settings.secret_env or LANGFUSE_SECRET_VARIABLE, key)
        return LangfuseDestination(settings.url or LANGFUSE_URL, public_key, secret_key)
    try:
        signing_secret = base64.b64decode(secret(settings.secret_env or "", key).removeprefix("whsec_"), validate=True)
    except ValueError:
        signing_secret = b""
    if len(signing_secret) < _MIN_SECRET_BYTES:
        raise ConfigError(
            f"{key}: the secret must be base64, of at least {_MIN_SECRET_BYTES} bytes; make one with  {_MAKE_A_SECRET}"
        )
    if len(signing_secret) < _ADVISED_SECRET_BYTES:
        logger.warning(
            "%s: the secret has fewer than the %d bytes that Standard Webhooks asks for; make a longer one with  %s",
            key,
            _ADVISED_SECRET_BYTES,
            _MAKE_A_SECRET,
        )
    return WebhookDestination(url, signing_secret)
