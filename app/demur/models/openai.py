"""Main models behind the Chat Completions API: OpenAI, Azure and compatible servers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt

from demur.config import Profile
from demur.core.errors import PromptTooLongError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import JsonSchema, Message
from demur.models import faults
from demur.models.base import Completion, Settings, Usage
from demur.models.http import JsonServer
from demur.models.learning import LearningClient
from demur.models.profiles import THINKING_TOKENS
from demur.models.relay import CHAT_PATH, Relay, Relayed, relay_to
from demur.models.special_tokens import defuse

# Compatible servers add their own values of `finish_reason` to OpenAI's.
CUT_OFF = re.compile(r"length|max_tokens", re.IGNORECASE)
FILTERED = re.compile(r"filter|safety|sensitive|recitation|refusal|prohibited", re.IGNORECASE)
BROKEN_OFF = re.compile(r"abort|error|cancel|fail|timeout|interrupt|insufficient|repetition", re.IGNORECASE)

# No model has less room than this, so fewer tokens in all can't have filled it.
_SMALLEST_CONTEXT = 256


class ReplyMessage(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text", "")) for part in self.content if part.get("type") == "text")
        return self.content or ""


class _Message(ReplyMessage):
    reasoning: object = None
    reasoning_content: object = None

    @property
    def may_be_thinking(self) -> bool:
        """Thinking comes in a field of its own, or in a wrapper, or as prose that never gets to the point."""
        in_wrapper = self.text.lstrip().startswith(("<", "[", "◁"))
        return bool(self.reasoning or self.reasoning_content) or in_wrapper or "confidence" not in self.text.lower()


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: dict[str, Any] | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAIModel:
    def __init__(self, server: JsonServer, model: str, profile: Profile) -> None:
        self._client = LearningClient(server, CHAT_PATH, model, profile)
        self._server = server
        self._model = model

    async def relay(self, relay: Relay) -> Relayed:
        return await relay_to(self._server, self._model, self._client.profile, relay)

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        profile = self._client.profile
        completion, message = await self._ask(messages, settings, profile.max_tokens)
        limit_is_a_guess = "max_tokens" not in profile.model_fields_set
        if completion.truncated and not completion.context_full and limit_is_a_guess and message.may_be_thinking:
            return await self._with_room_to_think(messages, settings, completion)
        return completion

    async def _with_room_to_think(self, messages: Sequence[Message], settings: Settings, cut: Completion) -> Completion:
        try:
            longer, _ = await self._ask(messages, settings, THINKING_TOKENS)
        except PromptTooLongError:
            return cut
        except UpstreamError as error:
            if error.cause == Cause.REJECTED:  # the server allows no such limit
                return cut
            raise
        if not longer.truncated:
            self._client.remember({"max_tokens": THINKING_TOKENS})
        return replace(longer, usage=cut.usage + longer.usage)

    async def _ask(self, messages: Sequence[Message], settings: Settings, limit: int) -> tuple[Completion, _Message]:
        limit += settings.more_tokens

        def write_body(profile: Profile, schema: JsonSchema | None) -> dict[str, Any]:
            body: dict[str, Any] = {
                "model": self._model,
                "messages": [{"role": each.role, "content": _content(each)} for each in messages],
                profile.max_tokens_field: limit,
            }
            if profile.supports_temperature:
                body["temperature"] = settings.temperature
            if profile.supports_store:
                body["store"] = False
            if schema:
                wanted = {"name": "reply", "strict": True, "schema": schema}
                body["response_format"] = {"type": "json_schema", "json_schema": wanted}
            return body | profile.extra_body

        reply = faults.parse(_Reply, await self._client.post(write_body, settings.schema), self._model)
        return self._read(reply, limit)

    def _read(self, reply: _Reply, limit: int) -> tuple[Completion, _Message]:
        choice, counts = reply.choices[0], reply.usage or _Usage()
        ending, message = choice.finish_reason or "", choice.message or _Message()
        if choice.error:
            raise faults.error_inside(self._model, choice.error, otherwise=Cause.SERVER_ERROR)
        if BROKEN_OFF.search(ending):
            raise UpstreamError(Cause.SERVER_ERROR, f"the server broke off its reply ({ending})", transient=True)
        truncated, refused = bool(CUT_OFF.search(ending)), bool(message.refusal or FILTERED.search(ending))
        if choice.message is None and not (truncated or refused):
            raise UpstreamError(Cause.BAD_RESPONSE, "unexpected reply (it has no message)")
        usage = Usage(counts.prompt_tokens or 0, counts.completion_tokens or 0)
        stopped_early = counts.completion_tokens is not None and usage.output_tokens < self._limit_sent(limit)
        context_full = truncated and stopped_early and usage.input_tokens + usage.output_tokens >= _SMALLEST_CONTEXT
        return Completion(message.text, usage, truncated, refused, context_full), message

    def _limit_sent(self, limit: int) -> int:
        """The operator's `extra_body` has the last word."""
        extra = self._client.profile.extra_body
        own = extra.get("max_completion_tokens", extra.get("max_tokens"))
        return own if isinstance(own, int) else limit


def _content(message: Message) -> str | list[dict[str, Any]]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return [{"type": "text", "text": defuse(message.text)}, *images] if images else defuse(message.text)
