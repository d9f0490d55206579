"""The checkers that a configuration can name: one in this process, or a `demur-worker checker`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated

from pydantic import BaseModel, Field

from demur.config import CheckerConfig, secret
from demur.core.errors import ConfigError, UpstreamError
from demur.core.failures import Cause
from demur.models import faults
from demur.models.checker import (
    DEFAULT_CHECKER,
    DEFAULT_ENCODERS,
    ENCODERS,
    ENGLISH_ENCODER,
    LARGE_ENCODER,
    MULTILINGUAL_ENCODER,
    Checker,
    Entailment,
    Pair,
    encoder_named,
    heads_version,
)
from demur.models.connections import Connections
from demur.models.embedded.checker import EmbeddedChecker
from demur.models.http import JsonServer
from demur.runtime.fairness import current_caller

MAX_PAIRS = 1024


class JudgeRequest(BaseModel):
    """The body of the worker's `POST /judge`. It names the model, so that no stamp can be wrong about it.

    Requests of different `caller`s take turns.
    """

    model: str
    pairs: Annotated[list[Pair], Field(max_length=MAX_PAIRS)]
    caller: str = ""


class JudgeReply(BaseModel):
    entailments: list[Entailment]
    heads: str = ""


def connect(name: str, config: CheckerConfig, model: str, connections: Connections, *, load_now: bool) -> Checker:
    if config.url:
        key = config.api_key_env and secret(config.api_key_env, f"checkers.{name}.api_key_env")
        return RemoteChecker(connections.server(config.url, key), model)
    checker = embedded_checker(model)
    if load_now:
        checker.load()
    return _LoadedOnDemand(checker)


def embedded_checker(model: str) -> "EmbeddedChecker | _Default":
    return _Default() if model == DEFAULT_CHECKER else EmbeddedChecker(encoder_named(model))


class _Default:
    """Two encoders for English, and one for the rest, which loads when it is first needed."""

    def __init__(self) -> None:
        # Each step uses every core, so two at once would only be in each other's way.
        thread = ThreadPoolExecutor(1, thread_name_prefix="checker")
        self._english = {each: EmbeddedChecker(each, thread) for each in (LARGE_ENCODER, ENGLISH_ENCODER)}
        self._others = _LoadedOnDemand(EmbeddedChecker(MULTILINGUAL_ENCODER))

    def load(self) -> None:
        for checker in self._english.values():
            checker.load()

    async def check(self) -> None:
        for checker in self._english.values():
            await checker.check()

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        verdicts: dict[Pair, Entailment] = {}
        for encoder in DEFAULT_ENCODERS:
            its_own = [each for each in pairs if each.encoder == encoder]
            verdicts |= zip(its_own, await self._english.get(encoder, self._others).judge(its_own), strict=True)
        return [verdicts[each] for each in pairs]


class RemoteChecker:
    def __init__(self, server: JsonServer, model: str) -> None:
        self._server = server
        self._model = model

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        asked = {"model": self._model, "pairs": pairs, "caller": current_caller.get()}
        reply = faults.parse(JudgeReply, await self._server.request(self._model, "/judge", asked))
        if self._model in ENCODERS and reply.heads != heads_version():
            raise UpstreamError(Cause.BAD_RESPONSE, "it runs another version of Demur: upgrade both to the same")
        entailments = reply.entailments
        are_probabilities = all(0 <= each.supports <= 1 and 0 <= each.contradicts <= 1 for each in entailments)
        if len(entailments) != len(pairs) or not are_probabilities:
            raise UpstreamError(Cause.BAD_RESPONSE, "the reply lacks two probabilities for each pair")
        return entailments

    async def check(self) -> None:
        """Judging nothing proves the address, the key and the model's name."""
        await self.judge([])


class _LoadedOnDemand:
    """A model that can't be downloaded when a request needs it is a failed signal, not a failed request."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        with _as_an_outage():
            return await self._checker.judge(pairs)

    async def check(self) -> None:
        with _as_an_outage():
            await self._checker.check()


@contextmanager
def _as_an_outage() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise UpstreamError(Cause.SERVER_ERROR, str(error)) from None
