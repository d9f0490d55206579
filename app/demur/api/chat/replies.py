"""A Chat Completions reply, whether it comes whole or in chunks."""

from collections.abc import Collection, Iterable

from pydantic import BaseModel, ValidationError

from demur.api.proxy.events import Document, Event, parse_object
from demur.api.proxy.replies import CallSoFar, Choice, Reply, error_in, objects_in
from demur.models.openai import ReplyMessage

_DONE = b"data: [DONE]\n\n"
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


class _Message(ReplyMessage):
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    audio: object = None
    images: object = None

    @property
    def has_unseen_content(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        return bool(self.audio or self.images) or any(part.get("type") not in ("text", "thinking") for part in parts)


class _Choice(BaseModel):
    index: int | None = None
    message: _Message | None = None
    delta: _Message | None = None
    text: str | None = None  # as the older Completions API has it
    finish_reason: str | None = None
    logprobs: object = None
    error: object = None


class _Reply(BaseModel):
    choices: list[_Choice] | None = None


class ChatReply(Reply):
    can_end_unfinished = True
    harmless = Reply.harmless | {"created", "system_fingerprint", "prompt_filter_results"}

    def __init__(self, *, hides_logprobs: bool) -> None:
        super().__init__()
        self._hides_logprobs = hides_logprobs
        # Clients look for the usage in the last chunk, so if there is one of that kind, it carries the decision.
        self._last: Event | None = None
        self._open_calls: dict[tuple[int, object], CallSoFar] = {}

    def charge_for(self, others: Iterable[Reply]) -> None:
        super().charge_for(others)
        self._move_usage_to_the_end()

    def withhold(self, doubted: Collection[int], message: str) -> None:
        said = {"role": "assistant", "content": message}
        if self.whole is not None:
            choices = self._trusted_in(self.whole, doubted)
            choices += (
                {"index": each, "message": said | {"refusal": None}, "logprobs": None, "finish_reason": "stop"}
                for each in doubted
            )
            choices.sort(key=lambda each: each["index"])
            self.whole = self._without_answers(self.whole, doubted) | {"choices": choices}
            return
        self.envelope = self._without_answers(self._fields_of_the_stream(), doubted) | self.envelope
        kept = [
            self._chunk(*choices) for event in self.held if (choices := self._trusted_in(event.chunk or {}, doubted))
        ]
        for index in sorted(doubted):
            kept.append(self._chunk({"index": index, "delta": said, "finish_reason": None}))
            kept.append(self._chunk({"index": index, "delta": {}, "finish_reason": "stop"}))
        self.held = list(map(Event.of, kept))
        if self._last and self._last.chunk:
            self._last = Event.of(self._without_answers(self._last.chunk, doubted) | {"choices": []})
        self._move_usage_to_the_end()

    def ending(self, added: Document) -> bytes:
        if self.fault:
            return Event.of(self.fault | added).raw + _DONE
        if not added:
            return (self._last.raw if self._last else b"") + _DONE
        return Event.of(self._last_chunk() | added).raw + _DONE

    def _read(self, document: Document) -> None:
        self._add(document)
        if self._hides_logprobs:
            _hide_logprobs(document)

    def _follow(self, event: Event, chunk: Document) -> list[Event]:
        self._add(chunk)
        if self._hides_logprobs and _hide_logprobs(chunk):
            event = Event.of(chunk)
        passing, self._last = [self._last] if self._last else [], None
        if chunk.get("usage") and self.has_finished and not _says_something(chunk):
            self._last = event
        else:
            passing.append(event)
        return passing

    def _add(self, document: Document) -> None:
        if not self.envelope.get("id"):  # Azure's first chunk has a blank one
            self.envelope = {name: document[name] for name in _ENVELOPE if name in document}
        if isinstance(usage := document.get("usage"), dict):
            self.usage_fields = usage
        try:
            parts = _Reply.model_validate(document).choices or []
        except ValidationError:
            self.is_readable = False
            return
        for place, part in enumerate(parts):
            self._add_to_a_choice(place if part.index is None else part.index, part)

    def _add_to_a_choice(self, index: int, part: _Choice) -> None:
        choice = self.choices.setdefault(index, Choice())
        choice.error = choice.error or error_in({"error": part.error})
        choice.finish_reason = "error" if choice.error else part.finish_reason or choice.finish_reason
        match part.logprobs:
            case {"content": [*tokens]}:
                choice.log_probabilities += (each.get("logprob") if isinstance(each, dict) else None for each in tokens)
        is_piece = self.whole is None and part.delta is not None
        message = (part.delta if is_piece else part.message or part.delta) or _Message()
        choice.refusal += filter(None, [message.refusal])
        if text := message.text or part.text:
            choice.pieces.append(text)
        if part.text and part.text != text:
            self.is_readable = False
        choice.has_unseen_content |= message.has_unseen_content
        for place, call in enumerate(message.tool_calls or ()):
            self._add_call(
                index, call.index if is_piece else place, call.id, call.function or call.custom or _Function()
            )
        if message.function_call:
            self._add_call(index, "function_call", None, message.function_call)

    def _add_call(self, index: int, key: object, call_id: str | None, function: _Function) -> None:
        calls, call = self.choices[index].calls, self._open_calls.get((index, key))
        if key is None and call_id:  # without numbers, only its id says which call a piece goes on with
            call = next((each for each in reversed(calls) if each.id == call_id), call)
        if call is None or _is_another(call, call_id, function):
            calls.append(call := CallSoFar())
        self._open_calls[index, key] = call
        call.id, call.name = call.id or call_id, call.name or function.name or ""
        call.is_custom |= function.input is not None
        call.pieces.append(function.arguments or function.input or "")

    def _fields_of_the_stream(self) -> Document:
        """One that changes from chunk to chunk may repeat each piece of the answer, too short to be known by it."""
        chunks = [each.chunk for each in self.held if each.chunk]
        speaking = list(filter(_says_something, chunks))
        latest = {name: value for chunk in chunks for name, value in chunk.items() if value is not None}
        return {
            name: value
            for name, value in latest.items()
            if name not in ("choices", "usage")
            and (name in self.harmless or all(each.get(name) == value for each in speaking))
        }

    def _trusted_in(self, document: Document, doubted: Collection[int]) -> list[Document]:
        numbered = ({"index": place} | each for place, each in enumerate(objects_in(document.get("choices"))))
        return [
            each for each in numbered if self.is_readable and each["index"] in [*self.choices.keys() - set(doubted)]
        ]

    def _move_usage_to_the_end(self) -> None:
        if self.whole is None and self.usage_fields:
            self.held = [
                Event.of(each.chunk | {"usage": None}) if each.chunk and each.chunk.get("usage") else each
                for each in self.held
            ]
            self._last = Event.of(self._last_chunk() | {"usage": self.usage_fields})

    def _last_chunk(self) -> Document:
        """One that is added has a choice, as many clients read the first of every chunk."""
        return (self._last and self._last.chunk) or self._chunk({"index": 0, "delta": {}, "finish_reason": None})

    def _chunk(self, *choices: Document) -> Document:
        return self.envelope | {"object": "chat.completion.chunk", "choices": list(choices)}


def _is_another(call: CallSoFar, call_id: str | None, function: _Function) -> bool:
    """Some servers give every call the same number or id, or none. Others repeat a call's name with each piece."""
    if not function.name:
        return False
    if (call_id and call.id and call_id != call.id) or call.name not in ("", function.name):
        return True
    arguments = function.arguments
    opens_arguments = arguments is not None and (call_id is None or arguments.lstrip().startswith("{"))
    is_named_again = bool(call.name) and opens_arguments
    return is_named_again and parse_object("".join(call.pieces).encode(errors="replace")) is not None


def _says_something(chunk: Document) -> bool:
    choices = objects_in(chunk.get("choices"))
    deltas = [each["delta"] for each in choices if isinstance(each.get("delta"), dict)]
    has_a_delta = any(value for delta in deltas for name, value in delta.items() if name != "role")
    return has_a_delta or any(each.get("text") or each.get("message") for each in choices)


def _hide_logprobs(document: Document) -> bool:
    """Take out those that only Demur asked for, and say whether there were any."""
    having = [each for each in objects_in(document.get("choices")) if each.get("logprobs") is not None]
    for choice in having:
        choice["logprobs"] = None
    return bool(having)
