"""Finds the answers in a Chat Completions reply, whether it comes whole or in chunks."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from demur.api.chats import Observations, answers_in
from demur.core.case import Answer, Call
from demur.models.base import Usage
from demur.models.openai import BROKEN_OFF, CUT_OFF, FILTERED
from demur.signals.logprobs import LOGPROBS, TokenProbabilities

Document = dict[str, Any]

_ENVELOPE = ("id", "object", "created", "model", "system_fingerprint")


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None
    input: str | None = None  # a custom tool's free text


class _ToolCall(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    custom: _Function | None = None


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    audio: object = None
    images: object = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text", "")) for part in self.content if part.get("type") == "text")
        return self.content or ""

    @property
    def has_unseen_content(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        return bool(self.audio or self.images) or any(part.get("type") not in ("text", "thinking") for part in parts)


class _Choice(BaseModel):
    index: int | None = None
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    logprobs: object = None
    error: object = None


class _Reply(BaseModel):
    choices: list[_Choice] | None = None


@dataclass(slots=True)
class _CallSoFar:
    id: str | None = None
    name: str = ""
    is_custom: bool = False
    pieces: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Choice:
    """What has come of one choice so far."""

    pieces: list[str] = field(default_factory=list)
    calls: dict[object, _CallSoFar] = field(default_factory=dict)
    log_probabilities: list[object] = field(default_factory=list)
    finish_reason: str = ""
    has_unseen_content: bool = False

    @property
    def broke_off(self) -> bool:
        cut_by_a_filter = FILTERED.search(self.finish_reason) and (self.pieces or self.calls)
        is_nameless = any(not each.name for each in self.calls.values())
        return bool(BROKEN_OFF.search(self.finish_reason) or cut_by_a_filter or is_nameless)

    def answers(self) -> list[tuple[str | None, Answer]]:
        """Its text and each of its tool calls, with that call's id. A choice with neither gives a blank answer."""
        text = "".join(self.pieces)
        texts = [text] if text.strip() or not self.calls else []
        calls = [Call(each.name, "".join(each.pieces), each.is_custom) for each in self.calls.values()]
        ids = [*(None for _ in texts), *(each.id for each in self.calls.values())]
        return list(zip(ids, answers_in(texts, calls, is_cut=bool(CUT_OFF.search(self.finish_reason))), strict=True))

    def observations(self) -> Observations:
        own = TokenProbabilities.of(self.log_probabilities)
        return {LOGPROBS.named(): own} if own else {}

    def add(self, part: _Choice) -> None:
        self.finish_reason = "error" if part.error else part.finish_reason or self.finish_reason
        match part.logprobs:
            case {"content": [*tokens]}:
                self.log_probabilities += (each.get("logprob") if isinstance(each, dict) else None for each in tokens)
        if (message := part.delta or part.message) is None:
            return
        if text := message.text:
            self.pieces.append(text)
        self.has_unseen_content |= message.has_unseen_content
        for place, call in enumerate(message.tool_calls or ()):
            key = place if part.delta is None else self._key_in_a_stream(call)
            self._add_call(key, call.id, call.function or call.custom or _Function())
        if message.function_call:
            self._add_call("function_call", None, message.function_call)

    def _key_in_a_stream(self, call: _ToolCall) -> object:
        """Some servers number no call. There a new id starts one, and a piece without any continues the last."""
        if call.index is not None:
            return call.index
        return call.id or next(reversed(self.calls), None)

    def _add_call(self, key: object, call_id: str | None, function: _Function) -> None:
        call = self.calls.setdefault(key, _CallSoFar())
        call.id, call.name = call.id or call_id, call.name or function.name or ""
        call.is_custom |= function.input is not None
        call.pieces.append(function.arguments or function.input or "")


class Reply:
    """`is_readable` turns false when some of it is not of the protocol's shape, and so might hide an answer."""

    def __init__(self) -> None:
        self.choices: dict[int, Choice] = {}
        self.envelope: Document = {}
        self.usage = Usage()
        self.is_readable = True

    @property
    def has_finished(self) -> bool:
        return bool(self.choices) and all(each.finish_reason for each in self.choices.values())

    def add(self, document: Document) -> None:
        """Take in a whole reply, or the next chunk of a stream."""
        if not self.envelope.get("id"):  # Azure's first chunk has a blank one
            self.envelope = {name: document[name] for name in _ENVELOPE if name in document}
        match document.get("usage"):
            case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
                self.usage = Usage(max(0, read), max(0, written))
        try:
            parts = _Reply.model_validate(document).choices or []
        except ValidationError:
            self.is_readable = False
            return
        for place, part in enumerate(parts):
            self.choices.setdefault(place if part.index is None else part.index, Choice()).add(part)


def choices_in(document: Document) -> list[Document]:
    choices = document.get("choices")
    return [each for each in choices if isinstance(each, dict)] if isinstance(choices, list) else []


def choices_among(document: Document, indices: set[int]) -> list[Document]:
    numbered = ({"index": place} | each for place, each in enumerate(choices_in(document)))
    return [each for each in numbered if each["index"] in indices]


def hide_logprobs(document: Document) -> bool:
    """Take out those that only Demur asked for, and say whether there were any."""
    having = [each for each in choices_in(document) if each.get("logprobs") is not None]
    for choice in having:
        choice["logprobs"] = None
    return bool(having)
