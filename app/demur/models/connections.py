"""Opens the upstreams that a configuration names, once each, and closes them together."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import cache

from demur.config import EMBEDDED, Config, ModelConfig, SurrogateConfig, secret
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.task import Message
from demur.models import embedded, vllm
from demur.models.anthropic import AnthropicModel
from demur.models.base import Completion, MainModel, Settings, Surrogate
from demur.models.endpoints import endpoint_for, without_version
from demur.models.http import JsonServer
from demur.models.openai import OpenAIModel
from demur.models.profiles import profile_for
from demur.models.relay import Relay, Relayed

USUAL_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "azure": "AZURE_OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


class Connections:
    def __init__(self, *, load_lazily: bool = False) -> None:
        self._load_lazily = load_lazily
        self._exits = AsyncExitStack()
        self._servers: dict[tuple[object, ...], JsonServer] = {}
        self._embedded = cache(self._load_embedded)

    async def aclose(self) -> None:
        await self._exits.aclose()

    def surrogate(self, name: str, config: SurrogateConfig) -> Surrogate:
        if config.url is None:
            return self._embedded(config.model)
        return vllm.VllmSurrogate(self.server(config.url, _surrogate_key(name, config)), config.model)

    def main_model(self, name: str, config: ModelConfig, model: str) -> MainModel:
        if config.provider == EMBEDDED:
            return self._embedded(model)
        key, profile = _model_key(name, config), profile_for(config.provider, model, config.profile)
        url, headers = endpoint_for(name, config, model, key)
        adapter = AnthropicModel if config.provider == "anthropic" else OpenAIModel
        return adapter(self._shared(url, key, headers, by_proxy=True), model, profile)

    def server(self, url: str, api_key: str | None) -> JsonServer:
        """One of the operator's own, such as vLLM."""
        return self._shared(str(without_version(url)), api_key, None, by_proxy=False)

    def _shared(self, url: str, api_key: str | None, headers: dict[str, str] | None, *, by_proxy: bool) -> JsonServer:
        """Models on the same server and key share a pool of connections."""
        if (identity := (url, api_key, repr(headers), by_proxy)) not in self._servers:
            self._servers[identity] = JsonServer(url, api_key, headers, by_proxy=by_proxy)
            self._exits.push_async_callback(self._servers[identity].close)
        return self._servers[identity]

    def _load_embedded(self, name: str) -> "embedded.Model":
        model = embedded.load(name, lazily=self._load_lazily)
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
        embedded.require_extra('An embedded model (the default, unless a --config file names a "vllm" surrogate)')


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
        raise self._no_key()

    async def relay(self, relay: Relay) -> Relayed:
        raise self._no_key()

    def _no_key(self) -> UpstreamError:
        return UpstreamError(Cause.UNAUTHORIZED, f"no API key: set {self._variable} and start Demur again")
