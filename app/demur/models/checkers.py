"""The checkers that a configuration can name: one in this process, or a `demur-worker checker`."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from demur.config import CheckerConfig, secret
from demur.core.errors import ConfigError, UpstreamError
from demur.core.failures import Cause
from demur.models import faults
from demur.models.checker import Checker, Entailment, Pair
from demur.models.connections import Connections
from demur.models.embedded.checker import EmbeddedChecker
from demur.models.http import JsonServer

MAX_PAIRS = 1024


class JudgeRequest(BaseModel):
    """The body of the worker's `POST /judge`. It names the model, so that no stamp can be wrong about it."""

    model: str
    pairs: Annotated[list[Pair], Field(max_length=MAX_PAIRS)]


class JudgeReply(BaseModel):
    entailments: list[Entailment]


def connect(name: str, config: CheckerConfig, model: str, connections: Connections, *, load_now: bool) -> Checker:
    if config.url:
        key = config.api_key_env and secret(config.api_key_env, f"checkers.{name}.api_key_env")
        return RemoteChecker(connections.server(config.url, key), model)
    checker = EmbeddedChecker(model)
    if load_now:
        checker.load()
    return _LoadedOnDemand(checker)


class RemoteChecker:
    def __init__(self, server: JsonServer, model: str) -> None:
        self._server = server
        self._model = model

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        body = await self._server.request(self._model, "/judge", {"model": self._model, "pairs": pairs})
        entailments = faults.parse(JudgeReply, body).entailments
        are_probabilities = all(0 <= each.supports <= 1 and 0 <= each.contradicts <= 1 for each in entailments)
        if len(entailments) != len(pairs) or not are_probabilities:
            raise UpstreamError(Cause.BAD_RESPONSE, "the reply lacks two probabilities for each pair")
        return entailments

    async def check(self) -> None:
        """Judging nothing proves the address, the key and the model's name."""
        await self.judge([])


class _LoadedOnDemand:
    """A model that can't be downloaded when a request needs it is a failed signal, not a failed request."""

    def __init__(self, checker: EmbeddedChecker) -> None:
        self._checker = checker

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        await self.check()
        return await self._checker.judge(pairs)

    async def check(self) -> None:
        try:
            await self._checker.check()
        except ConfigError as error:
            raise UpstreamError(Cause.SERVER_ERROR, str(error)) from None
