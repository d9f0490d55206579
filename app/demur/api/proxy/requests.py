"""Reads what Demur needs of a request in any protocol. The rest is the model's server's to judge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from fastapi import Request

from demur.api.chats import Chat, read_json_with_media, read_options
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply
from demur.core.errors import InputError
from demur.core.requests import MAX_BODY_BYTES

_MAX_MODEL_CHARS = 200
# A router such as LiteLLM would take these for the address and the key of the next server.
_NOT_PASSED_ON = ("demur", "api_base", "base_url", "api_key", "user_config", "extra_headers")
# They choose a version or a feature of the protocol.
_HEADERS_PASSED_ON = ("anthropic-version", "anthropic-beta", "openai-beta")


class WireProtocol(ABC):
    """One translation to and from a chat. `path` lies under /v1, and `vendor` serves a model that is not configured."""

    path: str
    vendor: str

    @abstractmethod
    def read(self, body: Document) -> Chat:
        """What the model is shown. Raises InputError for a request that is none of this protocol's."""

    @abstractmethod
    def with_feedback(self, body: Document, feedback: str) -> Document:
        """The same request, with the feedback as one more turn of the user's."""

    @abstractmethod
    def new_reply(self, *, hides_logprobs: bool) -> Reply: ...

    def to_be_scored(self, body: Document) -> Document:
        """With whatever Demur has to ask for to see the model's sources."""
        return body

    def with_logprobs(self, body: Document) -> Document | None:
        """None where the caller has asked for them already, or the protocol has none."""
        return None


@dataclass(frozen=True, slots=True)
class Asked:
    """`body` and `headers` are for the model's server, and `options` what the caller put under `demur`."""

    model: str
    body: Document
    headers: dict[str, str] = field(default_factory=dict)
    options: Document = field(default_factory=dict)

    def chat(self, protocol: WireProtocol) -> Chat:
        chat = protocol.read(self.body)
        fields = dict(chat.fields) | self.options
        if (own := chat.fields.get("context")) and (given := self.options.get("context")):
            fields["context"] = [*([given] if isinstance(given, str) else given), *own]
        return replace(chat, model=self.model, fields=fields)


async def read_request(request: Request, default_model: str | None, max_text_bytes: int = MAX_BODY_BYTES) -> Asked:
    if not isinstance(body := await read_json_with_media(request, max_text_bytes), dict):
        raise InputError("body", "it should be an object with named fields")
    model = body.get("model") or default_model
    if not isinstance(model, str) or len(model) > _MAX_MODEL_CHARS or not model.isprintable():
        raise InputError("model", "name a model; GET /v1/models lists them")
    return Asked(
        model,
        {name: value for name, value in body.items() if name not in _NOT_PASSED_ON},
        {name: request.headers[name] for name in _HEADERS_PASSED_ON if name in request.headers},
        read_options(body.get("demur"), "demur"),
    )


def with_turn_of_the_user(turns: list[object], said: str) -> list[object]:
    """A request that ends with the model's own words may be asking it to go on from them, so they stay at the end."""
    place = len(turns)
    while place and _is_the_models(turns[place - 1]):
        place -= 1
    return [*turns[:place], {"role": "user", "content": said}, *turns[place:]]


def _is_the_models(turn: object) -> bool:
    """In Responses, a thought must stay next to its message."""
    return isinstance(turn, dict) and (turn.get("role") == "assistant" or turn.get("type") == "reasoning")


def messages_of(body: Document) -> list[object]:
    if not isinstance(messages := body.get("messages"), list) or not messages:
        raise InputError("messages", "give a list of at least one message")
    return messages
