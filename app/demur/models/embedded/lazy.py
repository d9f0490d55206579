"""An embedded model that takes no memory until a request needs it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from demur.core.errors import ConfigError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import Message
from demur.models.base import Completion, LetterScores, Prompt, Settings
from demur.models.relay import Relay, Relayed

if TYPE_CHECKING:
    from demur.models.embedded.model import EmbeddedModel


class LazyModel:
    def __init__(self, load: Callable[[], "EmbeddedModel"]) -> None:
        self._load = load
        self._loading: asyncio.Task[EmbeddedModel] | None = None
        self._model: EmbeddedModel | None = None

    def close(self) -> None:
        if self._model:
            self._model.close()

    async def check(self) -> None:
        """A readiness probe is no need for it."""

    async def score_letters(self, prompt: Prompt, letters: Sequence[str]) -> LetterScores:
        return await (await self._loaded()).score_letters(prompt, letters)

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        return await (await self._loaded()).complete(messages, settings)

    async def relay(self, relay: Relay) -> Relayed:
        return await (await self._loaded()).relay(relay)

    async def _loaded(self) -> "EmbeddedModel":
        """Loading goes on when a request gives up on it, and starts again only after it has failed."""
        if self._model:
            return self._model
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.create_task(asyncio.to_thread(self._load))
        try:
            self._model = await asyncio.shield(self._loading)
        except ConfigError as error:
            raise UpstreamError(Cause.SERVER_ERROR, str(error)) from None
        return self._model
