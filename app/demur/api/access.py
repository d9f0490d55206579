"""Who is calling, what they may do, and how often."""

import hashlib
import ipaddress
import math
import time
from collections import Counter
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from demur.config import Config, secret
from demur.core.callers import Caller, Role
from demur.core.errors import ConfigError

if TYPE_CHECKING:
    from demur.runtime.redis import OptionalRedis

_WINDOW_S = 60


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def read_keys(config: Config) -> dict[bytes, Caller]:
    """Callers by the hash of their key, so that the time a look-up takes says nothing about a key."""
    callers: dict[bytes, Caller] = {}
    for name, key in config.keys.items():
        digest = _digest(secret(key.key_env, f"keys.{name}.key_env"))
        if digest in callers:
            raise ConfigError(f"keys.{name}.key_env: it is the same key as keys.{callers[digest].name}; make another")
        callers[digest] = Caller(name, key.roles, key.requests_per_minute)
    return callers


class Access:
    def __init__(self, config: Config, redis: "OptionalRedis | None") -> None:
        self._callers = read_keys(config)
        self._any_host = config.allow_keyless
        self._redis = redis
        self._window = 0
        self._spent: Counter[str] = Counter()

    async def admit(self, request: Request, role: Role | None = None) -> Caller:
        caller = self._identify(request) if self._callers else self._local_caller(request)
        if role and role not in caller.roles:
            raise HTTPException(403, f"Authorization: this key lacks the role {role!r}; use one that has it")
        await self.spend(caller, 1)
        return caller

    async def spend(self, caller: Caller, cost: int, *, batch: bool = False) -> None:
        """Count against the key's limit for this minute: across gateways with Redis, or else in this process."""
        if caller.requests_per_minute is None or cost <= 0:
            return
        if batch and cost >= caller.requests_per_minute:
            raise HTTPException(
                413, f"items: this key may score {caller.requests_per_minute} a minute; send smaller batches"
            )
        window, elapsed = divmod(time.time(), _WINDOW_S)
        if window != self._window:
            self._window, self._spent = int(window), Counter()
        self._spent[caller.name] += cost
        spent, name = self._spent[caller.name], f"demur:rate:{caller.name}:{self._window}"

        def commands(pipeline: Any) -> None:
            pipeline.incrby(name, cost).expire(name, 2 * _WINDOW_S)

        if self._redis and (replies := await self._redis.run(commands)) and isinstance(replies[0], int):
            spent = max(spent, replies[0])
        if spent > caller.requests_per_minute:
            wait = {"Retry-After": str(math.ceil(_WINDOW_S - elapsed))}
            raise HTTPException(429, f"This key is limited to {caller.requests_per_minute} requests a minute.", wait)

    def _identify(self, request: Request) -> Caller:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (caller := self._callers.get(_digest(key.strip()))) is None:
            detail = "Authorization: send a valid key, as `Authorization: Bearer KEY`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return caller

    def _local_caller(self, request: Request) -> Caller:
        """Any web page can make a browser call a local server, directly or by pointing its own name at it."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            raise HTTPException(403, "Origin: a page from elsewhere can't use a service without keys; configure keys")
        if not self._any_host and not is_loopback(_host_name(host)):
            raise HTTPException(403, "Host: without keys, only localhost is served; configure keys or allow_keyless")
        return Caller()


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
