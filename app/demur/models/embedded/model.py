"""The embedded model as a surrogate and as a main model."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from functools import cache, partial
from typing import TypeVar

import torch
from transformers import Cache

from demur.core.errors import ConfigError, PromptTooLongError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import Message
from demur.models.base import Completion, LetterScores, Prompt, Settings, Usage
from demur.models.embedded import budget
from demur.models.embedded.chat import ChatRequest, EmbeddedReply, Step
from demur.models.embedded.network import Network, Tokens
from demur.models.embedded.vocabulary import Encoded, Vocabulary
from demur.models.relay import Relay, Relayed
from demur.runtime.batching import Batcher

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_REPLY_TOKENS = 256

# A small model may write zeros for ever, so three decimals end a confidence too.
_FINISHED = re.compile(r"confidence:(?:.*\S.*\n| *[01]\.\d{3})", re.IGNORECASE)


class EmbeddedModel:
    """Work goes to the model's thread in short steps, so that requests take turns and a cancelled one stops.

    Short prompts share a step. Long prompts and replies take many, and between any two a batch of short ones may run.
    """

    def __init__(self, name: str) -> None:
        logger.info("Loading %s. The first run downloads it.", name)
        self._name = name
        try:
            self._vocabulary = Vocabulary(name)
            self._network = Network(name)
        except (OSError, ValueError, UpstreamError) as error:
            raise ConfigError(
                f"the embedded model {name!r} could not be loaded. "
                f"Name a causal language model on the Hugging Face hub, or a folder that holds one. ({error})"
            ) from None
        logger.info("%s runs on %s in %s.", name, self._network.device, self._network.precision)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="embedded")
        self._budget = budget.TokenBudget(budget.BUDGET_TOKENS)
        self._sequences_turn = asyncio.Lock()
        self._batcher = cache(self._new_batcher)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def check(self) -> None:
        """A model that has loaded is ready."""

    async def score_letters(self, prompt: Prompt, letters: Sequence[str]) -> LetterScores:
        encoded = await self._encode(partial(self._vocabulary.as_text, prompt), reserve=0)
        if len(encoded.variable) <= self._network.step_tokens:
            log_probabilities = await self._batcher(encoded.fixed).submit(encoded.variable)
        else:
            async with self._prefilled(encoded, reply_tokens=0) as (_, after_prompt):
                log_probabilities = after_prompt
        ids = self._vocabulary.letter_ids
        return LetterScores({each: float(log_probabilities[ids[each]]) for each in letters}, Usage(len(encoded), 1))

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        encoded = await self._encode(partial(self._vocabulary.as_chat, messages, settings), reserve=MAX_REPLY_TOKENS)
        written = 0
        async with aclosing(self._write(encoded, settings.temperature, MAX_REPLY_TOKENS)) as steps:
            async for step in steps:
                text, written = settings.reply_start + step.text, written + 1
                if step.is_end or _FINISHED.search(text):
                    return Completion(text, Usage(len(encoded), written))
        return Completion(text, Usage(len(encoded), written), truncated=True)

    async def relay(self, relay: Relay) -> Relayed:
        request = ChatRequest.read(relay.body)
        encoded = await self._encode(partial(self._vocabulary.as_chat, request.conversation(), Settings()), reserve=1)
        return EmbeddedReply(self._name, request, len(encoded), partial(self._write, encoded))

    async def _write(self, encoded: Encoded, temperature: float, limit: int) -> AsyncGenerator[Step]:
        reply: list[int] = []
        limit = min(limit, self._network.context_length - len(encoded))
        async with self._prefilled(encoded, limit) as (state, log_probabilities):
            while True:
                reply.append(token := _pick(log_probabilities, temperature))
                decode, is_end = self._vocabulary.decode, token == self._vocabulary.end_id
                yield Step(decode(reply), decode([token]), float(log_probabilities[token]), is_end)
                if is_end or len(reply) == limit:
                    return
                log_probabilities = await self._advance(state, [token])

    async def _encode(self, encode: Callable[[], Encoded], reserve: int) -> Encoded:
        encoded = await asyncio.to_thread(encode)
        if len(encoded) > (room := self._network.context_length - reserve):
            raise PromptTooLongError(self._name, f"{len(encoded)} tokens, where {room} fit")
        return encoded

    @asynccontextmanager
    async def _prefilled(self, encoded: Encoded, reply_tokens: int) -> AsyncIterator[tuple[Cache, torch.Tensor]]:
        """Wait for room for the sequence's cache, and read its prompt."""
        tokens, size = len(encoded) + reply_tokens, self._network.step_tokens
        async with self._budget.hold(budget.cost(tokens, self._network.precision)):
            state = await self._step(self._network.start, encoded.fixed, tokens)
            for start in range(0, len(encoded.variable), size):
                log_probabilities = await self._advance(state, encoded.variable[start : start + size])
            yield state, log_probabilities

    async def _advance(self, state: Cache, ids: Tokens) -> torch.Tensor:
        async with self._sequences_turn:
            return await self._step(self._network.advance, state, ids)

    def _new_batcher(self, prefix: tuple[int, ...]) -> Batcher[Tokens, torch.Tensor]:
        finish = partial(self._step, self._network.finish, prefix)
        return Batcher(finish, self._network.step_tokens, in_turn=True, size_of=len)

    async def _step(self, work: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except (RuntimeError, MemoryError) as error:
            raise UpstreamError(Cause.SERVER_ERROR, f"the embedded model failed: {error}") from error


def _pick(log_probabilities: torch.Tensor, temperature: float) -> int:
    if temperature < 1e-3:  # dividing by it could overflow
        return int(log_probabilities.argmax())
    return int(torch.multinomial((log_probabilities / temperature).softmax(-1), 1))
