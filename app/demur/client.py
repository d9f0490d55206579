"""Typed clients for the HTTP service."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient
from pydantic import BaseModel, JsonValue, ValidationError

from demur.core.decision import Decision
from demur.core.errors import DemurError
from demur.core.requests import ScoreRequest
from demur.core.responses import BatchError, BatchResponse, Problem, StoredDecision

Reply = TypeVar("Reply", bound=BaseModel)
_Items = Iterable[ScoreRequest | Mapping[str, Any]]

DEFAULT_URL = "http://127.0.0.1:8080"
# The service keeps the deadline. This outlasts its longest default, so that its answer gets through.
DEFAULT_TIMEOUT_S = 610.0
# The service closes an idle connection after 5 s. Letting go first avoids writing to a closed one.
_LIMITS = httpx.Limits(max_connections=512, keepalive_expiry=4.0)


class ServiceError(DemurError):
    """`problem` is the service's account of the refusal, or None when no usable reply came."""

    def __init__(self, message: str, problem: Problem | None = None) -> None:
        super().__init__(message)
        self.problem = problem


class _Fields(TypedDict, total=False):
    messages: Sequence[Mapping[str, Any]] | None
    choices: Sequence[str] | Mapping[str, str] | None
    answer: str | Mapping[str, Any] | Sequence[Any] | None
    model: str | None
    stated_confidence: float | None
    context: str | Sequence[str | Mapping[str, Any]] | None
    tools: Sequence[Mapping[str, Any]] | None
    response_format: Mapping[str, Any] | None
    metadata: Mapping[str, JsonValue] | None
    threshold: float | None


class _Verdict(TypedDict, total=False):
    correct: bool
    gold: str
    correction: str
    comment: str
    wrong_parts: list[int]


class Client:
    """Every method raises `ServiceError` when the service refuses or can't be reached."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_S,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(base_url=url, headers=_signed(key), timeout=timeout, transport=transport)

    def score(
        self, question: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[_Fields]
    ) -> Decision:
        """Score one answer to a `question` or to `messages`. The other keywords are the fields of `ScoreRequest`."""
        return _read(self._send("POST", "/score", {"question": question, **fields}, idempotency_key), Decision)

    def score_batch(self, items: _Items, *, idempotency_key: str | None = None) -> list[Decision | Problem]:
        """Score up to 256 answers. An item that fails has a `Problem` in its place."""
        return _results(self._send("POST", "/score/batch", _batch(items), idempotency_key))

    def decision(self, decision_id: str) -> StoredDecision:
        """A decision, with its review and its label."""
        return _read(self._send("GET", _path(decision_id)), StoredDecision)

    def label(self, decision_id: str, **verdict: Unpack[_Verdict]) -> StoredDecision:
        return _read(self._send("POST", f"{_path(decision_id)}/label", verdict), StoredDecision)

    def erase(self, decision_id: str) -> None:
        self._send("DELETE", _path(decision_id))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, path: str, body: object = None, once: str | None = None) -> httpx.Response:
        with _reaching(self._http.base_url):
            return _accepted(self._http.request(method, path, json=body, headers=_once(once)))


class AsyncClient:
    """`Client` for asyncio."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_S,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        # httpx's own pool slows to a crawl with hundreds of requests under way.
        self._http = HttpxAiohttpClient(
            base_url=url, headers=_signed(key), timeout=timeout, transport=transport, limits=_LIMITS
        )

    async def score(
        self, question: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[_Fields]
    ) -> Decision:
        return _read(await self._send("POST", "/score", {"question": question, **fields}, idempotency_key), Decision)

    async def score_batch(self, items: _Items, *, idempotency_key: str | None = None) -> list[Decision | Problem]:
        return _results(await self._send("POST", "/score/batch", _batch(items), idempotency_key))

    async def decision(self, decision_id: str) -> StoredDecision:
        return _read(await self._send("GET", _path(decision_id)), StoredDecision)

    async def label(self, decision_id: str, **verdict: Unpack[_Verdict]) -> StoredDecision:
        return _read(await self._send("POST", f"{_path(decision_id)}/label", verdict), StoredDecision)

    async def erase(self, decision_id: str) -> None:
        await self._send("DELETE", _path(decision_id))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _send(self, method: str, path: str, body: object = None, once: str | None = None) -> httpx.Response:
        with _reaching(self._http.base_url):
            return _accepted(await self._http.request(method, path, json=body, headers=_once(once)))


def _signed(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _once(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key} if idempotency_key else {}


def _path(decision_id: str) -> str:
    return f"/decisions/{quote(decision_id, safe='')}"


def _batch(items: _Items) -> dict[str, Any]:
    return {"items": [each.model_dump(exclude_none=True) if isinstance(each, ScoreRequest) else each for each in items]}


def _results(response: httpx.Response) -> list[Decision | Problem]:
    return [each.error if isinstance(each, BatchError) else each for each in _read(response, BatchResponse).results]


@contextmanager
def _reaching(url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except (httpx.RequestError, aiohttp.ClientError) as error:
        raise ServiceError(f"No reply from Demur at {url} ({error!r}). Is `demur serve` running?") from error


def _accepted(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    problem = _read(response, Problem)
    raise ServiceError(f"{problem.status} {problem.title}: {problem.detail}", problem)


def _read(response: httpx.Response, shape: type[Reply]) -> Reply:
    try:
        return shape.model_validate_json(response.content)
    except ValidationError:
        raise ServiceError(f"{response.url} gave HTTP {response.status_code}, but not in Demur's form") from None
