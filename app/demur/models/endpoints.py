"""Where each provider's server is, and which headers it wants."""

import logging
import os
from typing import NamedTuple
from urllib.parse import quote

from yarl import URL

from demur.config import ModelConfig
from demur.core.errors import ConfigError

logger = logging.getLogger(__name__)

ANTHROPIC_VERSION = "2026-10-21"

_VENDORS_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


class Endpoint(NamedTuple):
    """The address under which `/chat/completions` or `/messages` lies, and the headers, with the key."""

    url: str
    headers: dict[str, str]


def endpoint_for(name: str, config: ModelConfig, model: str, key: str) -> Endpoint:
    if config.provider == "azure":
        return _azure(name, config, model, key)
    url = address_of(name, config)
    if not config.base_url and url != _sdk_url(config.provider):
        variable = f"{config.provider.upper()}_BASE_URL"
        logger.warning(
            "models.%s has no base_url, so it is called at %s. %s does not apply to it.", name, url, variable
        )
    headers = {"Authorization": f"Bearer {key}"}
    if url == _sdk_url(config.provider):
        headers |= _headers_from_environment(config.provider)
    if config.provider == "openai":
        return Endpoint(url, headers)
    headers = {"anthropic-version": ANTHROPIC_VERSION, **headers}
    if url != _VENDORS_URLS["anthropic"]:
        headers["x-api-key"] = key  # some gateways know only the older header
    return Endpoint(str(_with_ending(without_version(url), "/v1")), headers)


def address_of(name: str, config: ModelConfig) -> str:
    """`openai/NAME` goes where the vendor's SDK would. Any other model goes where its configuration says."""
    if config.base_url:
        return config.base_url
    if config.provider != "azure":
        return _sdk_url(config.provider) if name.startswith(f"{config.provider}/") else _VENDORS_URLS[config.provider]
    if endpoint := os.environ.get("AZURE_OPENAI_ENDPOINT"):
        return endpoint
    raise ConfigError(f"models.{name}.base_url: give the Azure endpoint, or set AZURE_OPENAI_ENDPOINT")


def without_version(url: str) -> URL:
    """People write a server's address both with and without its `/v1`."""
    return _without_ending(URL(url), "/v1")


def _azure(name: str, config: ModelConfig, deployment: str, key: str) -> Endpoint:
    root = _without_ending(without_version(address_of(name, config)), "/openai")
    if config.api_version:
        url = _with_ending(root, f"/openai/deployments/{quote(deployment, safe='')}")
        return Endpoint(str(url.update_query({"api-version": config.api_version})), {"api-key": key})
    return Endpoint(str(_with_ending(root, "/openai/v1")), {"api-key": key, "Authorization": f"Bearer {key}"})


def _sdk_url(provider: str) -> str:
    """The one server that the variables of the vendor's SDK are about."""
    return os.environ.get(f"{provider.upper()}_BASE_URL") or _VENDORS_URLS[provider]


def _headers_from_environment(provider: str) -> dict[str, str]:
    headers = {}
    for variable, header in _ACCOUNT_HEADERS.items():
        if provider == "openai" and os.environ.get(variable):
            headers[header] = os.environ[variable]
    for line in os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines():
        header, colon, value = line.partition(":")
        if colon:
            headers[header.strip()] = value.strip()
    return headers


def _without_ending(url: URL, ending: str) -> URL:
    return url.with_path(url.raw_path.rstrip("/").removesuffix(ending), encoded=True, keep_query=True)


def _with_ending(url: URL, ending: str) -> URL:
    return url.with_path(url.raw_path.rstrip("/") + ending, encoded=True, keep_query=True)
