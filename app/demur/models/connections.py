"""Opens the upstreams that a configuration names, once each, and closes them together."""

import os
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

from demur.config import EMBEDDED, Config, ModelConfig, SurrogateConfig, secret
from demur.core.errors import ConfigError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import Message
from demur.models import embedded, vllm
from demur.models.base import Completion, MainModel, Settings, Surrogate
from demur.models.http import JsonServer
from demur.models.profiles import profile_for

if TYPE_CHECKING:
    from demur.models.embedded.model import EmbeddedModel

USUAL_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "azure": "AZURE_OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


class _SdkClient(Protocol):
    async def close(self) -> None: ...


SdkClient = TypeVar("SdkClient", bound=_SdkClient)


class Connections:
    def __init__(self) -> None:
        self._exits = AsyncExitStack()
        self._sdk_clients: dict[tuple[object, ...], _SdkClient] = {}
        self._embedded = cache(self._load_embedded)

    async def aclose(self) -> None:
        await self._exits.aclose()

    def surrogate(self, name: str, config: SurrogateConfig) -> Surrogate:
        if config.url is None:
            return self._embedded(config.model)
        return vllm.VllmSurrogate(self._server(config.url, _surrogate_key(name, config)), config.model)

    def main_model(self, name: str, config: ModelConfig, model: str) -> MainModel:
        if config.provider == EMBEDDED:
            return self._embedded(model)
        key, profile = _model_key(name, config), profile_for(config.provider, model, config.profile)
        if config.provider == "anthropic":
            from demur.models import anthropic

            return anthropic.AnthropicModel(self._shared(anthropic.connect, key, config.base_url), model, profile)
        from demur.models import openai

        if config.provider == "openai":
            return openai.OpenAIModel(self._shared(openai.connect, key, config.base_url), model, profile)
        if not (endpoint := config.base_url or os.environ.get("AZURE_OPENAI_ENDPOINT")):
            raise ConfigError(f"models.{name}.base_url: give the Azure endpoint, or set AZURE_OPENAI_ENDPOINT")
        return openai.OpenAIModel(self._shared(openai.connect_azure, key, endpoint, config.api_version), model, profile)

    def _server(self, url: str, api_key: str | None) -> JsonServer:
        return self._shared(JsonServer, url.rstrip("/").removesuffix("/v1"), api_key)

    def _shared(self, connect: Callable[..., SdkClient], *arguments: str | None) -> SdkClient:
        """Models on the same server and key share a pool of connections."""
        if (identity := (connect, *arguments)) not in self._sdk_clients:
            self._sdk_clients[identity] = connect(*arguments)
            self._exits.push_async_callback(self._sdk_clients[identity].close)
        return self._sdk_clients[identity]  # type: ignore[return-value]

    def _load_embedded(self, name: str) -> "EmbeddedModel":
        model = embedded.load(name)
        self._exits.callback(model.close)
        return model


def check_requirements(config: Config) -> None:
    """Report a missing key or package at once, not after a download or from inside a worker."""
    for name, surrogate in config.surrogates.items():
        _surrogate_key(name, surrogate)
    for name, model in config.models.items():
        if model.provider != EMBEDDED:
            _model_key(name, model)
    if config.uses_embedded:
        embedded.require_extra('The embedded model (the default, unless a --config file names a "vllm" surrogate)')


def _surrogate_key(name: str, config: SurrogateConfig) -> str | None:
    return config.api_key_env and secret(config.api_key_env, f"surrogates.{name}.api_key_env")


def _model_key(name: str, config: ModelConfig) -> str:
    """The vendor's usual key goes to the vendor only. Another server gets one only if `api_key_env` says so."""
    if config.base_url and not config.api_key_env and config.provider != "azure":
        return "unused"
    return secret(config.api_key_env or USUAL_KEY_VARIABLES[config.provider], f"models.{name}.api_key_env")


class KeylessModel:
    """A hosted model for which the service has no key. Callers who state the confidence never reach it."""

    def __init__(self, variable: str) -> None:
        self._variable = variable

    async def complete(self, messages: Sequence[Message], settings: Settings) -> Completion:
        raise UpstreamError(Cause.UNAUTHORIZED, f"no API key: set {self._variable} and start Demur again")
