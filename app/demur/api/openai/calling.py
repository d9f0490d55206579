"""The caller's own call to the model. It is not retried, and never counts against the model: its length, and what it
makes the server do, are up to the caller."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from opentelemetry.trace import Span, SpanKind

from demur.api.openai.replies import Reply
from demur.api.openai.requests import ChatRequest
from demur.config import ModelConfig
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.models import faults
from demur.models.relay import EVENT_STREAM, Relayed
from demur.runtime import tracing
from demur.scoring.route import Route
from demur.scoring.service import Service
from demur.signals.logprobs import LOGPROBS

T = TypeVar("T")

# As long as OpenAI's SDK waits. A model that reasons can be silent for minutes.
DEFAULT_PATIENCE_S = 600.0

_PROVIDER_NAMES = {"azure": "azure.ai.openai"}


class ModelCall:
    """`reply` gathers what is read. `refusal` is the body of an error."""

    relayed: Relayed

    def __init__(self, service: Service, route: Route, config: ModelConfig, request: ChatRequest) -> None:
        self.reply = Reply()
        self.refusal: bytes | None = None
        self.adds_logprobs = LOGPROBS.named() in route.usual_signals and not request.wants_logprobs
        self._upstream = route.setup.require_main().upstream
        self._config = config
        self._request = request
        self._telemetry = service.scorer.telemetry
        self._patience_s = service.config.timeout_s or DEFAULT_PATIENCE_S

    @property
    def is_stream(self) -> bool:
        return self.refusal is None and self.relayed.headers.get("content-type", "").startswith(EVENT_STREAM)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Leaving the block ends the call, whether or not the model has finished."""
        started, label = time.monotonic(), self._upstream.guard.upstream
        async with AsyncExitStack() as exits:
            span = exits.enter_context(tracing.span(f"chat {self._upstream.model}", kind=SpanKind.CLIENT))
            try:
                # The default limit is meant for short calls, and long streams would fill it.
                if "max_concurrency" in self._config.model_fields_set:
                    await self._in_time(exits.enter_async_context(self._upstream.guard.slot()))
                await self._open(exits)
                yield
            except UpstreamError as error:
                self._telemetry.upstream_failed(label, error.cause)
                raise
            finally:
                self._telemetry.upstream_took(label, time.monotonic() - started)
                self._telemetry.upstream_used(label, self.reply.usage.input_tokens, self.reply.usage.output_tokens)
                if span.is_recording():
                    self._describe(span)

    async def read(self) -> bytes:
        return await self._in_time(self.relayed.read())

    async def read_some(self) -> bytes:
        return await self._in_time(self.relayed.read_some())

    async def _open(self, exits: AsyncExitStack) -> None:
        body = self._request.body
        await self._send(exits, body | {"logprobs": True} if self.adds_logprobs else body)
        if self.adds_logprobs and self.refusal is not None and b"logprob" in self.refusal.lower().replace(b" ", b""):
            await self._send(exits, body)  # the caller never asked for them, so must not fail for them
        if self.refusal is not None:
            text = self.refusal.decode(errors="replace")
            error = faults.error_for(self._upstream.model, self.relayed.status, self.relayed.headers, text)
            cause = error.cause if isinstance(error, UpstreamError) else Cause.REJECTED
            if cause not in (Cause.REJECTED, Cause.REFUSED):  # those are about one request
                self._telemetry.upstream_failed(self._upstream.guard.upstream, cause)

    async def _send(self, exits: AsyncExitStack, body: dict[str, Any]) -> None:
        self.relayed = await self._in_time(self._upstream.adapter.relay(body))
        exits.push_async_callback(self.relayed.aclose)
        self.refusal = await self.read() if self.relayed.status >= 300 else None

    async def _in_time(self, step: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._patience_s):
                return await step
        except TimeoutError:
            raise UpstreamError(Cause.TIMEOUT, f"nothing came for {self._patience_s:g} s") from None

    def _describe(self, span: Span) -> None:
        reply, provider = self.reply, self._config.provider
        span.set_attribute("gen_ai.operation.name", "chat")
        span.set_attribute("gen_ai.provider.name", _PROVIDER_NAMES.get(provider, provider))
        span.set_attribute("gen_ai.request.model", self._upstream.model)
        span.set_attribute("gen_ai.response.finish_reasons", [each.finish_reason for each in reply.choices.values()])
        for name in reply.envelope.keys() & {"id", "model"}:
            span.set_attribute(f"gen_ai.response.{name}", str(reply.envelope[name]))
        if reply.usage.input_tokens:
            span.set_attribute("gen_ai.usage.input_tokens", reply.usage.input_tokens)
            span.set_attribute("gen_ai.usage.output_tokens", reply.usage.output_tokens)
        if self.refusal is not None:
            tracing.mark_failed(span, str(self.relayed.status))
        if tracing.text_is_wanted():
            span.set_attribute("gen_ai.input.messages", json.dumps(_input_messages(self._request)))
            span.set_attribute("gen_ai.output.messages", json.dumps(_output_messages(reply)))


def _input_messages(request: ChatRequest) -> list[dict[str, Any]]:
    messages = []
    for message in request.chat.messages:
        match message:
            case {"role": role, "content": str(text)}:
                messages.append({"role": role, "parts": [{"type": "text", "content": text}]})
            case {"role": role, "content": [*parts]}:
                texts = [each["text"] for each in parts if isinstance(each, dict) and "text" in each]
                messages.append({"role": role, "parts": [{"type": "text", "content": each} for each in texts]})
    return messages


def _output_messages(reply: Reply) -> list[dict[str, Any]]:
    messages = []
    for choice in reply.choices.values():
        parts = [
            {"type": "tool_call", "id": call_id, "name": answer.calls[0].name, "arguments": answer.calls[0].arguments}
            if answer.calls
            else {"type": "text", "content": answer.text}
            for call_id, answer in choice.answers()
        ]
        messages.append({"role": "assistant", "parts": parts, "finish_reason": choice.finish_reason})
    return messages
