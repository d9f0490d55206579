"""Reads what Demur needs of a Chat Completions request. The rest is the model's server's to judge."""

from dataclasses import dataclass
from typing import Any

from fastapi import Request

from demur.api.chats import Chat, read_json_with_media, read_options
from demur.core.errors import InputError
from demur.core.requests import MAX_BATCH_ITEMS

_MAX_MODEL_CHARS = 200

# A router such as LiteLLM would take these for the address and the key of the next server.
_NOT_PASSED_ON = ("demur", "api_base", "base_url", "api_key", "user_config", "extra_headers")


@dataclass(frozen=True, slots=True)
class ChatRequest:
    model: str
    chat: Chat
    body: dict[str, Any]  # for the model's server

    @property
    def choices(self) -> int:
        n = self.body.get("n")
        return n if isinstance(n, int) else 1

    @property
    def wants_logprobs(self) -> bool:
        return bool(self.body.get("logprobs"))


async def read_request(request: Request, default_model: str | None) -> ChatRequest:
    if not isinstance(body := await read_json_with_media(request), dict):
        raise InputError("body", "it should be an object with named fields")
    model, messages = body.get("model") or default_model, body.get("messages")
    if not isinstance(model, str) or len(model) > _MAX_MODEL_CHARS or not model.isprintable():
        raise InputError("model", "name a model; GET /v1/models lists them")
    if not isinstance(messages, list) or not messages:
        raise InputError("messages", "give a list of at least one message")
    functions = body["functions"] if isinstance(body.get("functions"), list) else []  # the older form of tools
    asked = {
        "tools": body.get("tools") or [{"function": each} for each in functions],
        "response_format": body.get("response_format"),
    }
    chat = Chat(model, messages, asked | read_options(body.get("demur"), "demur"))
    read = ChatRequest(model, chat, {name: value for name, value in body.items() if name not in _NOT_PASSED_ON})
    if read.choices > MAX_BATCH_ITEMS:
        raise InputError("n", f"ask for at most {MAX_BATCH_ITEMS} choices")
    return read
