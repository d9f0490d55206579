"""Who is calling, what they may do, and how often."""

import hashlib
import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from demur.api.admission import Admission
from demur.api.quotas import Quotas
from demur.config import Config, secret
from demur.core.callers import Caller, Role
from demur.core.errors import ConfigError, UnavailableError
from demur.runtime.fairness import current_caller

if TYPE_CHECKING:
    from demur.runtime.redis import OptionalRedis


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
        self._admission = Admission(config)
        self._quotas = Quotas(redis)

    async def admit(self, request: Request, role: Role | None = None) -> Caller:
        """Call it once, before reading the body. The request then counts against its key until its reply has ended."""
        caller = self._identify(request) if self._callers else self._local_caller(request)
        current_caller.set(caller.name)
        if role and role not in caller.roles:
            raise HTTPException(403, f"Authorization: this key lacks the role {role!r}; use one that has it")
        await self._quotas.spend(caller, 1)
        try:
            await self._admission.let_in(caller.name, request.scope)
        except UnavailableError:
            await self._quotas.refund(caller, 1)
            raise
        return caller

    async def admit_batch(self, caller: Caller, items: int) -> None:
        """Count an admitted request as this many items. One that is told to try again has cost nothing."""
        if items <= 1:
            return
        if caller.requests_per_minute and items > caller.requests_per_minute:
            detail = f"items: this key may score {caller.requests_per_minute} a minute; send smaller batches"
            raise HTTPException(413, detail)
        try:
            await self._quotas.spend(caller, items - 1)
        except HTTPException:
            await self._quotas.refund(caller, 1)
            raise

    def _identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        key = token if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
        if (caller := self._callers.get(_digest(key.strip()))) is None:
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
