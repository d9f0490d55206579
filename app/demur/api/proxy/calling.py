"""The caller's own call to the model. It is not retried, and never counts against the model: its length, and what it
makes the server do, are up to the caller."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar

from opentelemetry.trace import SpanKind

from demur.api.chats import Chat
from demur.api.proxy.events import Document, Event, EventReader, parse_object
from demur.api.proxy.requests import WireProtocol
from demur.api.proxy.spans import describe_call
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.models import faults
from demur.models.relay import EVENT_STREAM, Relay, Relayed, serves
from demur.runtime import tracing
from demur.scoring.service import Service
from demur.signals.logprobs import LOGPROBS

T = TypeVar("T")

# As long as OpenAI's SDK waits. A model that reasons can be silent for minutes.
DEFAULT_PATIENCE_S = 600.0


class ModelCall:
    """`writer` names the model that is asked. `reply` gathers what is read, and `refusal` is the body of an error."""

    def __init__(
        self,
        service: Service,
        protocol: WireProtocol,
        chat: Chat,
        writer: str,
        body: Document,
        headers: Mapping[str, str],
    ) -> None:
        catalogue, config = service.scorer.catalogue, service.config.model_named(writer)
        assert config is not None
        needs_logprobs = LOGPROBS.named() in catalogue.route(chat.model).usual_signals
        self._with_logprobs = protocol.with_logprobs(body) if needs_logprobs else None
        self.writer = writer
        self.path = protocol.path
        self.is_served = serves(config, protocol.path)
        self.reply = protocol.new_reply(hides_logprobs=self._with_logprobs is not None)
        self.refusal: bytes | None = None
        self.relayed_if_any: Relayed | None = None
        self._upstream = catalogue.route(writer).setup.require_main().upstream
        self._config = config
        self._chat = chat
        self._body, self._headers = body, headers
        self._telemetry = service.scorer.telemetry
        self._patience_s = service.config.timeout_s or DEFAULT_PATIENCE_S

    @property
    def relayed(self) -> Relayed:
        """The server's reply, once the call has been opened."""
        assert self.relayed_if_any is not None
        return self.relayed_if_any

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
                    describe_call(span, self._config.provider, self._upstream.model, self._chat, self.reply)
                    if self.refusal is not None:
                        tracing.mark_failed(span, str(self.relayed.status))

    async def read_to_the_end(self) -> None:
        """A stream's events are held. Raises UpstreamError."""
        if self.is_stream:
            async for events in self.events():
                self.reply.held += events
        elif (document := parse_object(await self._in_time(self.relayed.read()))) is not None:
            self.reply.take_whole(document)
        else:
            raise UpstreamError(Cause.BAD_RESPONSE, "its reply is not a JSON object")

    async def events(self) -> AsyncIterator[list[Event]]:
        """Those to pass on, as they arrive, up to where the ending begins. Raises UpstreamError."""
        reader, reply = EventReader(), self.reply
        while not reply.has_ended:
            arrived = await self._in_time(self.relayed.read_some())
            passing: list[Event] = []
            for event in reader.feed(arrived):
                if not reply.has_ended:
                    passing += reply.take_event(event)
            if passing:
                yield passing
            if not arrived:
                break
        if not (reply.fault or reply.has_finished or (reply.has_ended and reply.can_end_unfinished)):
            raise UpstreamError(Cause.BAD_RESPONSE, "its stream ended before its reply did")

    async def _open(self, exits: AsyncExitStack) -> None:
        await self._send(exits, self._with_logprobs or self._body)
        if self._with_logprobs and self.refusal is not None and b"logprob" in self.refusal.lower().replace(b" ", b""):
            await self._send(exits, self._body)  # the caller never asked for them, so must not fail for them
        if self.refusal is not None:
            text = self.refusal.decode(errors="replace")
            error = faults.error_for(self._upstream.model, self.relayed.status, self.relayed.headers, text)
            cause = error.cause if isinstance(error, UpstreamError) else Cause.REJECTED
            if cause not in (Cause.REJECTED, Cause.REFUSED):  # those are about one request
                self._telemetry.upstream_failed(self._upstream.guard.upstream, cause)

    async def _send(self, exits: AsyncExitStack, body: Document) -> None:
        self.relayed_if_any = await self._in_time(self._upstream.adapter.relay(Relay(self.path, body, self._headers)))
        exits.push_async_callback(self.relayed.aclose)
        self.refusal = await self._in_time(self.relayed.read()) if self.relayed.status >= 300 else None

    async def _in_time(self, step: Awaitable[T]) -> T:
        return await in_time(step, self._patience_s)


async def in_time(step: Awaitable[T], patience_s: float) -> T:
    try:
        async with asyncio.timeout(patience_s):
            return await step
    except TimeoutError:
        raise UpstreamError(Cause.TIMEOUT, f"nothing came for {patience_s:g} s") from None
