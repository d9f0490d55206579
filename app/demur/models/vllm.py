"""A surrogate on a vLLM server: every letter's exact probability from one prefill."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt

from demur.core.errors import PromptTooLongError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import LETTERS
from demur.models import faults
from demur.models.base import LetterScores, Prompt, Usage
from demur.models.http import JsonServer
from demur.models.letters import LETTER_CUE, letter_ids
from demur.models.special_tokens import TOKEN_SHAPED, cut_inside
from demur.runtime.batching import Batcher

# vLLM answers a request when its last prompt is done, so a larger one would keep the first waiting.
MAX_PROMPTS = 32


class _Tokens(BaseModel):
    tokens: list[int] = Field(min_length=1)
    token_strs: list[str] | None = None
    max_model_len: int | None = None


class _Logprobs(BaseModel):
    top_logprobs: list[dict[str, float]] = Field(min_length=1)


class _Choice(BaseModel):
    index: int = 0
    logprobs: _Logprobs


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage = Field(default_factory=_Usage)


@dataclass(frozen=True, slots=True)
class _PromptResult:
    """The log-probabilities that came back for one prompt, by token id, and its share of the request's tokens."""

    values: dict[str, float]
    usage: Usage

    def of(self, token_id: int) -> float | None:
        return self.values.get(f"token_id:{token_id}")


class _Model(BaseModel):
    id: str


class _Models(BaseModel):
    data: list[_Model]


class VllmSurrogate:
    def __init__(self, server: JsonServer, model: str) -> None:
        self._server = server
        self._model = model
        self._letter_ids: dict[str, int] = {}
        self._learning = asyncio.Lock()
        self._batcher = lru_cache(len(LETTERS))(self._new_batcher)

    async def check(self) -> None:
        # /v1/models is behind the API key, and /health knows whether the engine lives.
        served = [model.id for model in faults.parse(_Models, await self._request("/v1/models")).data]
        if self._model not in served:
            raise UpstreamError(Cause.REJECTED, f"the server has {', '.join(served)}, not {self._model}")
        await self._request("/health")
        await self._learn_letters()

    async def score_letters(self, prompt: Prompt, letters: Sequence[str]) -> LetterScores:
        known = self._letter_ids or await self._learn_letters()
        ids = tuple(known[letter] for letter in letters)
        text = await self._as_plain_text(prompt.text)
        first = await self._batcher(ids).submit(text) if isinstance(text, str) else await self._read_one(text, ids)
        # A server before 0.26 ignores logprob_token_ids. Made to sample a letter, it reports that one.
        missing = [each for each in ids if first.of(each) is None]
        forcing = [self._read_one(text, ids, allowed_token_ids=[each]) for each in missing]
        forced = await asyncio.gather(*forcing) if forcing else []
        result_for, scores = dict(zip(missing, forced, strict=True)), {}
        for letter, token_id in zip(letters, ids, strict=True):
            if (value := result_for.get(token_id, first).of(token_id)) is None:
                raise UpstreamError(Cause.BAD_RESPONSE, f"the server gave no probability for letter {letter}")
            scores[letter] = value
        usages = [each.usage for each in (first, *forced)]
        return LetterScores(scores, Usage(sum(each.input_tokens for each in usages), len(usages)))

    def _new_batcher(self, ids: tuple[int, ...]) -> Batcher[str, _PromptResult]:
        """Prompts that want the same letters can share a request."""

        async def read_together(texts: list[str]) -> Sequence[_PromptResult | BaseException]:
            if len(texts) == 1:
                return [await self._read_one(texts[0], ids)]
            try:
                return await self._read(texts, len(texts), ids)
            except (PromptTooLongError, UpstreamError) as error:
                _raise_if_not_about_a_prompt(error)
            # Asked one by one, only the prompt at fault fails, and a message that quotes it goes to its own caller.
            return await asyncio.gather(*(self._read_one(text, ids) for text in texts), return_exceptions=True)

        return Batcher(read_together, MAX_PROMPTS, in_turn=False)

    async def _read_one(self, prompt: str | list[int], ids: tuple[int, ...], **more: object) -> _PromptResult:
        return (await self._read(prompt, 1, ids, **more))[0]

    async def _read(self, prompt: object, count: int, ids: tuple[int, ...], **more: object) -> list[_PromptResult]:
        body = {
            "prompt": prompt,
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": 20,
            "logprob_token_ids": ids,
            "return_tokens_as_token_ids": True,
        }
        reply = faults.parse(_Reply, await self._request("/v1/completions", body | more))
        choices = sorted(reply.choices, key=lambda choice: choice.index)
        if [choice.index for choice in choices] != list(range(count)):
            raise UpstreamError(Cause.BAD_RESPONSE, f"the server gave {len(choices)} results for {count} prompts")
        share, extra = divmod(reply.usage.prompt_tokens, count)
        return [_PromptResult(each.logprobs.top_logprobs[0], Usage(share + (each.index < extra))) for each in choices]

    async def _learn_letters(self) -> dict[str, int]:
        async with self._learning:
            if not self._letter_ids:
                cue = await self._tokenize(LETTER_CUE)
                cued = await asyncio.gather(*(self._tokenize(LETTER_CUE + letter) for letter in LETTERS))
                self._letter_ids = letter_ids(cue.tokens, [each.tokens for each in cued])
        return self._letter_ids

    async def _as_plain_text(self, text: str) -> str | list[int]:
        """The text itself or, if it spells a special token, ids that spell the same in ordinary tokens.

        vLLM has no switch for this, so the text is tokenised in pieces, cut inside each such token.
        """
        if not (suspects := set(TOKEN_SHAPED.findall(text))):
            return text
        whole = await self._tokenize(text, return_token_strs=True)
        if whole.max_model_len and len(whole.tokens) >= whole.max_model_len:
            raise PromptTooLongError(self._model, f"{len(whole.tokens)} tokens of {whole.max_model_len}")
        first, *rest = cut_inside(text, suspects.intersection(whole.token_strs or suspects))
        if not rest:
            return text
        ids = (await self._tokenize(first, add_special_tokens=True)).tokens
        tokens_of = {piece: (await self._tokenize(piece)).tokens for piece in set(rest)}
        return ids + [token for piece in rest for token in tokens_of[piece]]

    async def _tokenize(self, text: str, **options: bool) -> _Tokens:
        body = {"prompt": text, "add_special_tokens": False, **options}
        return faults.parse(_Tokens, await self._request("/tokenize", body))

    async def _request(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        return await self._server.request(self._model, path, body and {"model": self._model, **body})


def _raise_if_not_about_a_prompt(error: PromptTooLongError | UpstreamError) -> None:
    """More requests would not help a server that is down or throttling. Its own words are left out."""
    if isinstance(error, UpstreamError) and error.cause in (Cause.UNREACHABLE, Cause.THROTTLED):
        detail = "HTTP 429: too many requests" if error.cause == Cause.THROTTLED else str(error)
        raise UpstreamError(error.cause, detail, transient=True, retry_after_s=error.retry_after_s) from None
