"""Main models behind the Messages API."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, NonNegativeInt

from demur.config import Profile
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.task import JsonSchema, Message
from demur.models import faults
from demur.models.base import Completion, Settings, Usage
from demur.models.http import JsonServer
from demur.models.learning import LearningClient
from demur.models.relay import CHAT_PATH, Relay, Relayed, relay_to
from demur.models.special_tokens import defuse

_CONTEXT_FULL = "model_context_window_exceeded"


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None


class AnthropicModel:
    def __init__(self, server: JsonServer, model: str, profile: Profile) -> None:
        self._client = LearningClient(server, "/messages", model, profile)
        self._server = server
        self._model = model

    async def relay(self, relay: Relay) -> Relayed:
        """Chat Completions goes to Anthropic's compatible endpoint, which lies beside its own."""
        if relay.path == CHAT_PATH:
            relay = replace(relay, body=_with_the_format_spelled_out(relay.body))
        return await relay_to(self._server, self._model, self._client.profile, relay)

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        system = "\n\n".join(defuse(each.text) for each in messages if each.role == "system")
        turns = [
            {"role": "assistant" if each.role == "assistant" else "user", "content": _content(each)}
            for each in messages
            if each.role != "system"
        ]

        def write_body(profile: Profile, schema: JsonSchema | None) -> dict[str, Any]:
            limit = profile.max_tokens + settings.more_tokens
            body: dict[str, Any] = {"model": self._model, "max_tokens": limit, "messages": turns}
            if system:
                body["system"] = system
            if profile.supports_temperature:
                body["temperature"] = settings.temperature
            body |= profile.extra_body
            if schema:  # beside the operator's `effort`, which is in the same object
                wanted = {"type": "json_schema", "schema": schema}
                body["output_config"] = {"format": wanted, **body.get("output_config", {})}
            return body

        reply = faults.parse(_Reply, await self._client.post(write_body, settings.schema), self._model)
        if reply.stop_reason == "schema_enforcement_failed":
            raise UpstreamError(Cause.UNREADABLE, "the model could not keep to the schema")
        counts = reply.usage or _Usage()
        return Completion(
            "".join(block.text for block in reply.content if block.type == "text"),
            Usage(counts.input_tokens or 0, counts.output_tokens or 0),
            truncated=reply.stop_reason in ("max_tokens", _CONTEXT_FULL),
            refused=reply.stop_reason == "refusal",
            context_full=reply.stop_reason == _CONTEXT_FULL,
        )


def _with_the_format_spelled_out(body: dict[str, Any]) -> dict[str, Any]:
    """The compatible endpoint ignores `response_format`. Demur's rules then hold the reply to it."""
    match body.get("response_format"):
        case {"type": "json_schema", "json_schema": {"schema": schema}}:
            wanted = f"JSON that fits this schema: {json.dumps(schema)}"
        case {"type": "json_object" | "json_schema"}:
            wanted = "a JSON object."
        case _:
            return body
    instruction = {"role": "system", "content": f"Reply, with no code fence or other text, with only {wanted}"}
    return body | {"messages": [instruction, *body["messages"]]}


def _content(message: Message) -> str | list[dict[str, Any]]:
    images = [{"type": "image", "source": _image_source(url)} for url in message.images]
    return [*images, {"type": "text", "text": defuse(message.text)}] if images else defuse(message.text)


def _image_source(url: str) -> dict[str, str]:
    media_type, is_inline, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data} if is_inline else {"type": "url", "url": url}
