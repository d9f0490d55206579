"""Demur's own transport must send what the vendors' SDKs would, and only to where it is meant."""

from contextlib import aclosing

import anthropic
import openai
import pytest

from demur.config import ModelConfig
from demur.core.task import Message
from demur.models.base import Settings
from demur.models.connections import Connections
from demur.models.endpoints import endpoint_for
from tests.test_compatible_servers import SCHEMA
from tests.test_main_models import both_providers

MESSAGES = [{"role": "user", "content": "Qu’est-ce que 😀?"}]
MEANINGFUL_HEADERS = (
    *("content-type", "authorization", "api-key", "x-api-key", "anthropic-version"),
    *("openai-organization", "openai-project", "x-team"),
)
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA}}


async def ask(name, **keys):
    async with aclosing(Connections()) as connections:
        model = connections.main_model(name, ModelConfig(**keys), "m 1")
        return await model.complete([Message("user", MESSAGES[0]["content"])], Settings(schema=SCHEMA))


def assert_same_requests(chat, but=()):
    (ours, our_body), (theirs, their_body) = chat.requests
    assert ours.url == theirs.url
    assert our_body == their_body
    for name in set(MEANINGFUL_HEADERS) - set(but):
        assert ours.headers.get(name) == theirs.headers.get(name)


@pytest.fixture
def _sdk_variables(monkeypatch, chat):
    for vendor, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
        monkeypatch.setenv(f"{vendor}_API_KEY", "secret")
        monkeypatch.setenv(f"{vendor}_BASE_URL", f"{chat.url}/ambient{path}")
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Team: ambient")
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "ambient")


@pytest.mark.usefixtures("_sdk_variables")
async def test_openai_is_called_as_its_sdk_calls_it(chat):
    ours = await ask("openai/m", provider="openai")
    theirs = openai.OpenAI().chat.completions.create(
        model="m 1", messages=MESSAGES, max_tokens=512, temperature=0, store=False, response_format=RESPONSE_FORMAT
    )
    assert_same_requests(chat)
    assert ours.text == theirs.choices[0].message.content
    assert ours.usage.input_tokens == theirs.usage.prompt_tokens


async def test_azure_is_called_as_its_sdk_calls_it(chat, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "secret")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", chat.url)
    await ask("main", provider="azure", api_version="2024-10-21")
    openai.AzureOpenAI(api_version="2024-10-21").chat.completions.create(
        model="m 1",
        messages=MESSAGES,
        max_completion_tokens=4096,
        temperature=0,
        store=False,
        response_format=RESPONSE_FORMAT,
    )
    assert_same_requests(chat)


@pytest.mark.usefixtures("_sdk_variables")
async def test_anthropic_is_called_as_its_sdk_calls_it(chat):
    ours = await ask("anthropic/m", provider="anthropic", profile={"extra_body": {"output_config": {"effort": "low"}}})
    output_config = {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}}
    theirs = anthropic.Anthropic().messages.create(
        model="m 1", messages=MESSAGES, max_tokens=512, output_config=output_config
    )
    assert_same_requests(chat, but=["x-api-key"])
    assert ours.text == theirs.content[-1].text


@both_providers
@pytest.mark.usefixtures("_sdk_variables")
async def test_the_sdks_variables_do_not_reach_another_server(chat, provider):
    await ask("main", provider=provider, base_url=f"{chat.url}/v1")
    ((request, _),) = chat.requests
    assert "ambient" not in f"{request.url} {request.headers}"


@both_providers
@pytest.mark.usefixtures("_sdk_variables")
def test_a_configured_model_is_not_moved_by_the_environment(provider, caplog):
    endpoint = endpoint_for("main", ModelConfig(provider=provider), "m", "secret")
    assert endpoint.url == f"https://api.{provider}.com/v1"
    assert "ambient" not in str(endpoint)
    assert "BASE_URL does not apply" in caplog.text


@pytest.mark.parametrize(
    ("provider", "path"),
    [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages"), ("azure", "/openai/v1/chat/completions")],
)
async def test_a_query_string_stays_at_the_end(chat, monkeypatch, provider, path):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "secret")
    await ask("main", provider=provider, base_url=f"{chat.url}/v1/?tenant=a%26b")
    ((request, _),) = chat.requests
    assert request.url.path == path
    assert dict(request.query_params) == {"tenant": "a&b"}


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
async def test_the_usual_proxy_variables_are_obeyed(chat, monkeypatch, exempt):
    """The double is its own proxy."""
    monkeypatch.setenv("http_proxy", chat.url.replace("//", "//me:word@"))
    monkeypatch.setenv("no_proxy", exempt)
    await ask("main", provider="openai", base_url=f"{chat.url}/v1")
    ((request, _),) = chat.requests
    assert ("proxy-authorization" in request.headers) == (not exempt)
