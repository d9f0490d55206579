"""Main models behind the Messages API."""

from collections.abc import Sequence
from typing import Any

import aiohttp
import anthropic
from pydantic import BaseModel, Field, NonNegativeInt

from demur.config import Profile
from demur.core.task import Message
from demur.models import faults
from demur.models.base import Completion, Settings, Usage
from demur.models.special_tokens import defuse

Client = anthropic.AsyncAnthropic


def connect(api_key: str, base_url: str | None) -> Client:
    return anthropic.AsyncAnthropic(
        api_key=api_key,
        # The SDK adds /v1 itself, whereas OpenAI's wants it in the address.
        base_url=base_url and base_url.rstrip("/").removesuffix("/v1"),
        # Some gateways know only the older header.
        default_headers={"x-api-key": api_key} if base_url else None,
        max_retries=0,
        timeout=None,
        http_client=anthropic.DefaultAioHttpClient(),
    )


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage = Field(default_factory=_Usage)


class AnthropicModel:
    def __init__(self, client: Client, model: str, profile: Profile) -> None:
        self._messages = client.messages.with_raw_response
        self._model = model
        self._profile = profile

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        system = "\n\n".join(defuse(each.text) for each in messages if each.role == "system")
        turns: list[Any] = [
            {"role": "assistant" if each.role == "assistant" else "user", "content": defuse(each.text)}
            for each in messages
            if each.role != "system"
        ]
        sampling = {"temperature": settings.temperature} if self._profile.supports_temperature else {}
        try:
            response = await self._messages.create(
                model=self._model,
                max_tokens=self._profile.max_tokens,
                system=system or anthropic.omit,
                messages=turns,
                extra_body=sampling | self._profile.extra_body,
            )
        except anthropic.APIStatusError as error:
            refusal = error.response
            raise faults.error_for(self._model, refusal.status_code, refusal.headers, refusal.text) from None
        except (anthropic.APIConnectionError, aiohttp.ClientError) as error:
            raise faults.unreachable(error) from None
        reply = faults.parse(_Reply, response.http_response.content)
        return Completion(
            "".join(block.text for block in reply.content if block.type == "text"),
            Usage(reply.usage.input_tokens, reply.usage.output_tokens),
            truncated=reply.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            refused=reply.stop_reason == "refusal",
        )
