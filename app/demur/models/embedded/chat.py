"""Chat Completions from the embedded model: text only, whole or streamed."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt

from demur.core.conversations import Messages
from demur.core.errors import InputError
from demur.core.task import Message
from demur.core.validation import Storable, validate
from demur.models.relay import EVENT_STREAM

# A reply holds its memory from the start, and a longer one would keep other callers waiting for theirs.
MAX_TOKENS = 1024

Document = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Step:
    """One more token. `text` is the whole reply so far."""

    text: str
    token: str
    log_probability: float
    is_end: bool


# From a temperature and a limit to the reply's steps.
Write = Callable[[float, int], AsyncGenerator[Step]]


def _as_list(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    messages: Annotated[Messages, Storable]
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    n: int | None = Field(default=None, ge=1, le=8)
    stop: Annotated[list[str] | None, Field(max_length=16), BeforeValidator(_as_list)] = None
    logprobs: bool | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    @classmethod
    def read(cls, body: Document) -> "ChatRequest":
        """What would change the reply's form is refused. Ignoring it would hand the caller what they can't parse."""
        for name in ("tools", "functions", "response_format"):
            if body.get(name) and body[name] != {"type": "text"}:
                raise InputError(name, "the embedded model writes plain text only: remove it, or use another model")
        return validate(cls, body)

    def conversation(self) -> list[Message]:
        if any(part.type != "text" for each in self.messages for part in each.content or ()):
            raise InputError("messages", "the embedded model reads text only")
        return [
            Message(
                "system" if each.role == "developer" else each.role,
                "\n".join(part.text or "" for part in each.content or ()),
            )
            for each in self.messages
        ]


class EmbeddedReply:
    """The model writes only as the reply is read, and stops when it is closed."""

    def __init__(self, model: str, request: ChatRequest, prompt_tokens: int, write: Write) -> None:
        self.status = 200
        self.headers: Mapping[str, str] = {"content-type": EVENT_STREAM if request.stream else "application/json"}
        self._request = request
        self._write = write
        self._envelope = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        self._prompt_tokens = prompt_tokens
        self._written_tokens = 0
        self._events = self._stream()

    async def read(self) -> bytes:
        choices = []
        for index in range(self._request.n or 1):
            pieces = [each async for each in self._pieces(index)]
            tokens = [token for each in pieces for token in (each["logprobs"] or {}).get("content", ())]
            message = {"role": "assistant", "content": "".join(each["delta"].get("content", "") for each in pieces)}
            ending = {"logprobs": self._logprobs(tokens), "finish_reason": pieces[-1]["finish_reason"]}
            choices.append({"index": index, "message": message, **ending})
        reply = self._envelope | {"object": "chat.completion", "choices": choices, "usage": self._usage()}
        return json.dumps(reply).encode()

    async def read_some(self) -> bytes:
        return await anext(self._events, b"")

    async def aclose(self) -> None:
        await self._events.aclose()

    async def _stream(self) -> AsyncGenerator[bytes]:
        def event(**fields: object) -> bytes:
            return f"data: {json.dumps(self._envelope | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()

        for index in range(self._request.n or 1):
            async with aclosing(self._pieces(index)) as pieces:
                async for piece in pieces:
                    yield event(choices=[piece])
        if self._request.stream_options and self._request.stream_options.include_usage:
            yield event(choices=[], usage=self._usage())
        yield b"data: [DONE]\n\n"

    async def _pieces(self, index: int) -> AsyncGenerator[Document]:
        """One choice, as a stream's chunks would hold it."""

        def piece(delta: Document, logprobs: Document | None = None, ending: str | None = None) -> Document:
            return {"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": ending}

        request, stops = self._request, [each for each in self._request.stop or () if each]
        limit = min(MAX_TOKENS, request.max_completion_tokens or request.max_tokens or MAX_TOKENS)
        text, sent, has_stopped = "", 0, False
        yield piece({"role": "assistant", "content": ""})
        async with aclosing(self._write(1.0 if request.temperature is None else request.temperature, limit)) as steps:
            async for step in steps:
                self._written_tokens += 1
                text = step.text[: min((step.text.find(each) for each in stops if each in step.text), default=None)]
                if has_stopped := step.is_end or text != step.text:
                    break
                settled = max(sent, _settled_length(text, stops))
                token = {"token": step.token, "logprob": step.log_probability, "bytes": None, "top_logprobs": []}
                yield piece({"content": text[sent:settled]}, self._logprobs([token]))
                sent = settled
        if text[sent:]:
            yield piece({"content": text[sent:]})
        yield piece({}, ending="stop" if has_stopped else "length")

    def _logprobs(self, tokens: list[Document]) -> Document | None:
        return {"content": tokens} if self._request.logprobs else None

    def _usage(self) -> Document:
        read, written = self._prompt_tokens, self._written_tokens
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _settled_length(text: str, stops: list[str]) -> int:
    """The rest may be half of a character, or the start of a stop sequence."""
    return len(text.rstrip("\ufffd")) - max((len(each) - 1 for each in stops), default=0)
