"""Typed clients for the HTTP service."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypedDict, TypeVar, Unpack

import httpx
from pydantic import BaseModel, JsonValue, ValidationError

from demur.contract import BatchError, BatchResponse, Decision, Problem, ScoreRequest
from demur.errors import ServiceError

Reply = TypeVar("Reply", bound=BaseModel)

DEFAULT_URL = "http://127.0.0.1:8080"
# The service keeps the deadline. This outlasts its longest default, so that its answer gets through.
DEFAULT_TIMEOUT_S = 610.0


class _Fields(TypedDict, total=False):
    choices: Sequence[str] | Mapping[str, str] | None
    answer: str | None
    model: str | None
    stated_confidence: float | None
    context: str | None
    metadata: Mapping[str, JsonValue] | None
    threshold: float | None


class Client:
    """Every method raises `ServiceError` when the service refuses or can't be reached."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(base_url=url, timeout=timeout, transport=transport)

    def score(self, question: str, **fields: Unpack[_Fields]) -> Decision:
        """Score one answer. The keywords are the fields of `ScoreRequest`."""
        return self._post("/score", {"question": question, **fields}, Decision)

    def score_batch(self, items: Iterable[ScoreRequest | Mapping[str, Any]]) -> list[Decision | Problem]:
        """Score up to 256 answers. An item that fails has a `Problem` in its place."""
        return _results(self._post("/score/batch", _batch(items), BatchResponse))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _post(self, path: str, body: Mapping[str, Any], shape: type[Reply]) -> Reply:
        with _reaching(self._http.base_url):
            return _read(self._http.post(path, json=body), shape)


class AsyncClient:
    """`Client` for asyncio."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(base_url=url, timeout=timeout, transport=transport)

    async def score(self, question: str, **fields: Unpack[_Fields]) -> Decision:
        return await self._post("/score", {"question": question, **fields}, Decision)

    async def score_batch(self, items: Iterable[ScoreRequest | Mapping[str, Any]]) -> list[Decision | Problem]:
        return _results(await self._post("/score/batch", _batch(items), BatchResponse))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _post(self, path: str, body: Mapping[str, Any], shape: type[Reply]) -> Reply:
        with _reaching(self._http.base_url):
            return _read(await self._http.post(path, json=body), shape)


def _batch(items: Iterable[ScoreRequest | Mapping[str, Any]]) -> dict[str, Any]:
    return {"items": [each.model_dump(exclude_none=True) if isinstance(each, ScoreRequest) else each for each in items]}


def _results(batch: BatchResponse) -> list[Decision | Problem]:
    return [each.error if isinstance(each, BatchError) else each for each in batch.results]


@contextmanager
def _reaching(url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        raise ServiceError(f"No reply from Demur at {url} ({error!r}). Is `demur serve` running?") from error


def _read(response: httpx.Response, shape: type[Reply]) -> Reply:
    try:
        if response.is_success:
            return shape.model_validate_json(response.content)
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        raise ServiceError(f"{response.url} gave HTTP {response.status_code}, but not in Demur's form") from None
    raise ServiceError(f"{problem.status} {problem.title}: {problem.detail}", problem)
