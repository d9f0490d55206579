"""Main models behind the Chat Completions API: OpenAI, Azure and compatible servers."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import aiohttp
import httpx2
import openai
from pydantic import BaseModel, Field, NonNegativeInt

from demur.config import Profile
from demur.core.task import Message
from demur.models import faults
from demur.models.base import Completion, Settings, Usage
from demur.models.special_tokens import defuse

logger = logging.getLogger(__name__)

Client = openai.AsyncOpenAI

_UNSUPPORTED = re.compile(r"unsupported|not support|unknown|unrecognized|not permitted", re.IGNORECASE)


def connect(api_key: str, base_url: str | None) -> Client:
    return openai.AsyncOpenAI(api_key=api_key, base_url=base_url, **_connection())


def connect_azure(api_key: str, endpoint: str, api_version: str | None) -> Client:
    endpoint = endpoint.rstrip("/").removesuffix("/v1").removesuffix("/openai")
    if api_version:
        return openai.AsyncAzureOpenAI(
            api_key=api_key, azure_endpoint=endpoint, api_version=api_version, **_connection()
        )
    return openai.AsyncOpenAI(
        api_key=api_key, base_url=f"{endpoint}/openai/v1", default_headers={"api-key": api_key}, **_connection()
    )


def _connection() -> dict[str, Any]:
    # The guard owns retries and the deadline.
    return {"max_retries": 0, "timeout": None, "http_client": openai.DefaultAioHttpClient()}


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text", "")) for part in self.content if part.get("type") == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAIModel:
    def __init__(self, client: Client, model: str, profile: Profile) -> None:
        self._client = client
        self._model = model
        self._profile = profile

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        reply = faults.parse(_Reply, await self._send(messages, settings))
        choice, usage = reply.choices[0], reply.usage or _Usage()
        return Completion(
            choice.message.text,
            Usage(usage.prompt_tokens, usage.completion_tokens),
            truncated=choice.finish_reason == "length",
            refused=bool(choice.message.refusal) or choice.finish_reason == "content_filter",
        )

    async def _send(self, messages: Sequence[Message], settings: Settings) -> bytes:
        profile = self._profile
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": each.role, "content": defuse(each.text)} for each in messages],
            profile.max_tokens_field: profile.max_tokens,
        }
        if profile.supports_temperature:
            body["temperature"] = settings.temperature
        if profile.supports_store:
            body["store"] = False
        try:
            # The typed method would add a tenth to the cost of a score, to check a body that is already right.
            response = await self._client.post(
                "/chat/completions", body=body | profile.extra_body, cast_to=httpx2.Response
            )
        except openai.APIStatusError as error:
            refusal = error.response
            if refusal.status_code in (400, 422) and (lesson := _lesson(refusal.text, profile)):
                logger.warning("%s refused a parameter; continuing with %s", self._model, lesson)
                self._profile = self._profile.model_copy(update=lesson)
                return await self._send(messages, settings)
            raise faults.error_for(self._model, refusal.status_code, refusal.headers, refusal.text) from None
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise faults.unreachable(error) from None
        return response.content


def _lesson(refusal: str, profile: Profile) -> dict[str, Any]:
    """The change of profile that a refusal asks for. New models appear faster than any table is updated."""
    if not _UNSUPPORTED.search(refusal):
        return {}
    if profile.supports_temperature and "temperature" in refusal:
        return {"supports_temperature": False}
    if profile.supports_store and re.search(r"\bstore\b", refusal):
        return {"supports_store": False}
    if profile.max_tokens_field == "max_tokens" and "max_completion_tokens" in refusal:
        return {"max_tokens_field": "max_completion_tokens"}
    return {}
