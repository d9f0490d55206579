"""Follows a stream from the model, and writes its ending."""

from collections.abc import AsyncIterator, Iterable

from demur.api.openai import errors
from demur.api.openai.calling import ModelCall
from demur.api.openai.events import DONE, Event, EventReader
from demur.api.openai.replies import Document, choices_among, choices_in, hide_logprobs
from demur.core.errors import UpstreamError
from demur.core.failures import Cause


class Stream:
    """`fault` is the error that ended it early, if one did."""

    def __init__(self, call: ModelCall) -> None:
        self.fault: Document | None = None
        self._call = call
        self._reply = call.reply
        self._usage: Event | None = None
        self._has_ended = False

    async def events(self) -> AsyncIterator[list[Event]]:
        """Those to pass on, as they arrive, up to where the ending begins. Raises UpstreamError."""
        reader = EventReader()
        while not self._has_ended:
            arrived = await self._call.read_some()
            passing: list[Event] = []
            for event in reader.feed(arrived):
                if not self._has_ended:
                    passing += self._take(event)
            if passing:
                yield passing
            if not (arrived or self._has_ended or self._reply.has_finished):
                raise UpstreamError(Cause.BAD_RESPONSE, "its stream ended before its reply did")
            self._has_ended |= not arrived

    def ending(self, demur: Document) -> bytes:
        """Clients look for the usage in the last chunk, so if there is one of that kind, it carries the decision."""
        if self.fault:
            return Event.of(self.fault | {"demur": demur}).raw + DONE
        if self._usage and self._usage.chunk:
            last = self._usage.chunk
        else:  # with a choice, as many clients read the first of every chunk
            last = self._chunk({"index": 0, "delta": {}, "finish_reason": None})
        return Event.of(last | {"demur": demur}).raw + DONE

    def broke_off(self, error: UpstreamError) -> None:
        self.fault = errors.of_upstream(error)
        self._reply.is_readable = False

    def replaced(self, events: Iterable[Event], doubted: set[int], trusted: set[int], message: str) -> list[Event]:
        """The same stream, with `message` in place of each doubted choice."""
        kept = []
        for event in events:
            if choices := choices_among(event.chunk or {}, trusted):
                kept.append(Event.of(self._chunk(*choices)))
        for index in sorted(doubted):
            delta = {"role": "assistant", "content": message}
            kept.append(Event.of(self._chunk({"index": index, "delta": delta, "finish_reason": None})))
            kept.append(Event.of(self._chunk({"index": index, "delta": {}, "finish_reason": "stop"})))
        if self._usage and self._usage.chunk:
            self._usage = Event.of(self._chunk() | {"usage": self._usage.chunk["usage"]})
        return kept

    def _take(self, event: Event) -> list[Event]:
        if event.is_done:
            self._has_ended = True
            return []
        if (chunk := event.chunk) is None:
            self._reply.is_readable &= not event.data  # a comment, which keeps the connection alive, has none
            return [event]
        if chunk.get("error"):
            self.fault, self._has_ended, self._reply.is_readable = chunk, True, False
            return []
        self._reply.add(chunk)
        if self._call.adds_logprobs and hide_logprobs(chunk):
            event = Event.of(chunk)
        passing, self._usage = [self._usage] if self._usage else [], None
        if chunk.get("usage") and self._reply.has_finished and not _says_something(chunk):
            self._usage = event
        else:
            passing.append(event)
        return passing

    def _chunk(self, *choices: Document) -> Document:
        return self._reply.envelope | {"object": "chat.completion.chunk", "choices": list(choices)}


def _says_something(chunk: Document) -> bool:
    deltas = [each["delta"] for each in choices_in(chunk) if isinstance(each.get("delta"), dict)]
    return any(value for delta in deltas for name, value in delta.items() if name != "role")
