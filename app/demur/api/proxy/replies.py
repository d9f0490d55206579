"""A model's reply in any protocol: the answers in it, and how it goes back to the caller."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar

from demur.api.chats import Observations, answers_in
from demur.api.proxy.events import Document, Event
from demur.core.case import Answer, Call
from demur.models.base import Usage
from demur.models.openai import BROKEN_OFF, CUT_OFF, FILTERED
from demur.signals.logprobs import LOGPROBS, TokenProbabilities

WITHHELD = "[withheld]"

_CHARS_COMPARED = 40
_ERROR_FIELDS = ("message", "type", "param", "code")


@dataclass(slots=True)
class CallSoFar:
    id: str | None = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    is_custom: bool = False


@dataclass(slots=True)
class Choice:
    """What has come of one choice so far. `finish_reason` is in the words of Chat Completions."""

    pieces: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    calls: list[CallSoFar] = field(default_factory=list)
    log_probabilities: list[object] = field(default_factory=list)
    finish_reason: str = ""
    has_unseen_content: bool = False
    error: Document | None = None

    @property
    def broke_off(self) -> bool:
        cut_by_a_filter = FILTERED.search(self.finish_reason) and (self.pieces or self.calls)
        is_nameless = any(not each.name for each in self.calls)
        return bool(BROKEN_OFF.search(self.finish_reason) or cut_by_a_filter or is_nameless)

    @property
    def texts(self) -> list[str]:
        """Its own, and each call's arguments."""
        return ["".join(self.pieces), *("".join(each.pieces) for each in self.calls)]

    def answers(self) -> list[tuple[str | None, Answer]]:
        """Its text and each of its tool calls, with that call's id. A choice with neither gives a blank answer."""
        text = "".join(self.pieces)
        if self.refusal and (text.strip() or self.calls):  # alone, it is no answer
            text += "\n" + "".join(self.refusal)
        texts = [text] if text.strip() or not self.calls else []
        calls = [Call(each.name, "".join(each.pieces), each.is_custom) for each in self.calls]
        ids = [*(None for _ in texts), *(each.id for each in self.calls)]
        return list(zip(ids, answers_in(texts, calls, is_cut=bool(CUT_OFF.search(self.finish_reason))), strict=True))

    def observations(self) -> Observations:
        own = TokenProbabilities.of(self.log_probabilities)
        return {LOGPROBS.named(): own} if own else {}


class Reply(ABC):
    """It comes `whole`, or as a stream, whose events may be `held` and whose `fault` is the error that ended it.

    `is_readable` turns false when some of it is not of the protocol's shape, and so might hide an answer.
    `tool_results` are those of the vendor's own tools, as messages of Chat Completions. It `has_acted` if one of those
    may have changed something. `items` has the messages of each part that a later request can refer to, by its id.
    """

    # Whether a stream that says that it is done needs no reason for ending.
    can_end_unfinished = False
    # The top-level fields that can't hold the answer.
    harmless: ClassVar[frozenset[str]] = frozenset({"id", "object", "model", "usage", "service_tier", "moderation"})

    def __init__(self) -> None:
        self.whole: Document | None = None
        self.held: list[Event] = []
        self.fault: Document | None = None
        self.has_ended = False
        self.is_readable = True
        self.choices: dict[int, Choice] = {}
        self.tool_results: list[Document] = []
        self.items: dict[str, list[Document]] = {}
        self.has_acted = False
        self.envelope: Document = {}
        self.usage_fields: Document = {}
        self._is_after_an_answer = False

    @property
    def id(self) -> str | None:
        return str(self.envelope.get("id") or "") or None

    @property
    def was_all_seen(self) -> bool:
        return self.is_readable and not any(each.has_unseen_content for each in self.choices.values())

    @property
    def has_finished(self) -> bool:
        return bool(self.choices) and all(each.finish_reason for each in self.choices.values())

    @property
    def seems_finished(self) -> bool:
        """To a client that has read the stream so far, and may well stop there."""
        return self.has_finished or self._is_after_an_answer

    @property
    def error(self) -> Document | None:
        """What the server reported in place of a reply, though its status was 200."""
        if error := error_in(self.fault or self.whole or {}):
            return error
        of_choices = [each.error for each in self.choices.values()]
        return of_choices[0] if of_choices and all(of_choices) else None

    @property
    def usage(self) -> Usage:
        match self.usage_fields:
            case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
                return Usage(max(0, read), max(0, written))
            case {"input_tokens": int(read), "output_tokens": int(written)}:
                return Usage(max(0, read), max(0, written))
        return Usage()

    def take_whole(self, document: Document) -> None:
        self.whole = document
        self._read(document)

    def take_event(self, event: Event) -> list[Event]:
        """Those to pass on now. The last ones wait for `ending`."""
        if event.is_done:
            self.has_ended = True
            return []
        if (chunk := event.chunk) is None:
            self.is_readable &= not event.data  # a comment, which keeps the connection alive, has none
            return [event]
        if error_in(chunk):
            self.break_off(chunk)
            return []
        return self._follow(event, chunk)

    def break_off(self, fault: Document) -> None:
        self.fault, self.has_ended, self.is_readable = fault, True, False

    def charge_for(self, others: Iterable["Reply"]) -> None:
        """Add the usage of the replies that were not served."""
        self.usage_fields = reduce(_sum, (each.usage_fields for each in others), self.usage_fields)
        if self.whole is not None and self.usage_fields:
            self.whole["usage"] = self.usage_fields

    def error_without_answers(self) -> Document:
        """Some servers put what the model wrote into a further field of the error, or quote it in the message."""
        error = self.error or {}
        kept = {name: error[name] for name in _ERROR_FIELDS if isinstance(error.get(name), str | int)}
        message = str(kept.get("message", "The model's server reported an error."))
        for opening in _openings(self._texts_so_far()):
            for quoted in (opening, json.dumps(opening)[1:-1]):
                message = re.sub(rf"(?<!\w){re.escape(quoted)}.*", WITHHELD, message, flags=re.DOTALL)
        return kept | {"message": message}

    @abstractmethod
    def withhold(self, doubted: Collection[int], message: str) -> None:
        """Put the message in the place of each doubted choice, in what is `whole` or `held`."""

    @abstractmethod
    def ending(self, added: Document) -> bytes:
        """The rest of a stream, with these fields added where clients will find them."""

    @abstractmethod
    def _read(self, document: Document) -> None:
        """Find the answers in a whole reply."""

    @abstractmethod
    def _follow(self, event: Event, chunk: Document) -> list[Event]: ...

    def _texts_so_far(self) -> list[str]:
        """Even of a stream that has broken off."""
        return [text for choice in self.choices.values() for text in choice.texts]

    def _without_answers(self, document: Document, doubted: Collection[int]) -> Document:
        """A server may repeat an answer in a field of its own. Where none was found, any such field may hold one."""
        choices = [self.choices[each] for each in doubted if each in self.choices]
        openings = [json.dumps(each)[1:-1] for each in _openings(text for each in choices for text in each.texts)]
        return {
            name: value
            for name, value in document.items()
            if name in self.harmless
            or (self.is_readable and openings and not any(each in json.dumps(value) for each in openings))
        }


def error_in(document: Document) -> Document | None:
    match document:
        case {"error": dict(error)} if error:
            return error
        case {"error": error} if error:
            return {"message": error}
        case {"type": "error"} | {"object": "error"}:
            return {name: document.get(name) for name in ("code", "message", "param")}
        case _:
            return None


def objects_in(listed: object) -> list[Document]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _openings(texts: Iterable[str]) -> list[str]:
    return [each.strip()[:_CHARS_COMPARED] for each in texts if each.strip()]


def _sum(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: _sum(one.get(name), other.get(name)) for name in one | other}
    if isinstance(one, int | float) and isinstance(other, int | float):
        return one + other
    return other if one is None else one
