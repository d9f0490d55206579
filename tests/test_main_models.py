"""The OpenAI, Azure and Anthropic adapters, against scripted replies."""

import pytest
from starlette.responses import HTMLResponse

from tests.doubles.wire import Wire
from tests.servers import free_port

both_providers = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def cause(gateway):
    (failure,) = gateway.score(answer="C")["degraded"]
    return failure["cause"]


@pytest.mark.parametrize(
    ("provider", "model", "profile", "expected"),
    [
        ("openai", "llama", "", {"max_tokens": 512, "temperature": 0, "store": False}),
        ("openai", "gpt-4o", "", {"max_completion_tokens": 512, "temperature": 0, "store": False}),
        ("openai", "gpt-5.4", "", {"max_completion_tokens": 8192, "store": False}),
        ("openai", "o3", "", {"max_completion_tokens": 8192, "store": False}),
        ("openai", "gemini-3-flash", "", {"max_tokens": 8192, "temperature": 0}),
        ("anthropic", "claude-haiku-4-5", "", {"max_tokens": 8192}),
        (
            "openai",
            "gpt-5.1",
            'profile = {supports_temperature = true, max_tokens = 50, extra_body = {reasoning_effort = "none"}}',
            {"max_completion_tokens": 50, "temperature": 0, "store": False, "reasoning_effort": "none"},
        ),
    ],
)
def test_parameters_follow_the_profile(start, chat, provider, model, profile, expected):
    assert start(profile, provider=provider, model=model).score()["signals"]["linguistic"] == 0.9
    ((_, sent),) = chat.requests
    assert sent.pop("output_config" if provider == "anthropic" else "response_format")
    assert sent == {"model": model, "messages": sent["messages"], **expected}


def test_a_refused_parameter_is_dropped_and_remembered(gateway, chat):
    chat.fail(400, {"error": {"message": "No.", "param": "temperature", "code": "unsupported_value"}})
    assert gateway.score()["degraded"] == gateway.score(question="Another?")["degraded"] == []
    assert ["temperature" in sent for _, sent in chat.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("version", "path"),
    [("", "/openai/v1/chat/completions"), ('api_version = "v"', "/openai/deployments/some-model/chat/completions")],
)
def test_azure(start, chat, monkeypatch, version, path):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    assert start(version, provider="azure").score()["degraded"] == []
    ((request, _),) = chat.requests
    assert (request.url.path, request.headers["api-key"]) == (path, "azure-key")
    assert request.url.query == ("api-version=v" if version else "")


@both_providers
@pytest.mark.parametrize("named", [True, False])
def test_the_vendors_key_goes_to_another_server_only_if_named(start, chat, monkeypatch, provider, named):
    variable = f"{provider.upper()}_API_KEY"
    monkeypatch.setenv(variable, "precious")
    start(f'api_key_env = "{variable}"' if named else "", provider=provider).score()
    assert ("precious" in str(chat.requests[0][0].headers)) == named


@both_providers
@pytest.mark.parametrize(
    ("reply", "ending", "expected"),
    [
        (None, "length", "truncated"),
        ("Confidence: 0.9", "length", "truncated"),
        ("Confidence: 0.9", "content_filter", "refused"),
        ("Confidence: high", "stop", "unreadable"),
        (None, "stop", "unreadable"),
    ],
)
def test_replies_that_give_no_signal(start, chat, provider, reply, ending, expected):
    chat.reply, chat.ending = reply, ending
    assert cause(start(provider=provider)) == expected


def test_a_reply_cut_off_after_its_confidence_counts(gateway, chat):
    chat.reply, chat.ending = "Confidence: 0.9\nThe reason is th", "length"
    assert gateway.score(answer="C")["signals"]["linguistic"] == 0.9


@both_providers
@pytest.mark.parametrize(
    ("status", "error", "headers", "expected", "calls"),
    [
        (429, {"code": "rate_limit_exceeded"}, {"retry-after-ms": "1"}, "throttled", 3),
        (429, {"type": "rate_limit_error"}, {"retry-after": "3600"}, "throttled", 1),
        (429, {}, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, "throttled", 1),
        (429, {"type": "insufficient_quota"}, {}, "quota_exhausted", 1),
        (429, {"code": "project_spend_limit_exceeded"}, {}, "quota_exhausted", 1),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, {}, "quota_exhausted", 1),
        (529, {"type": "overloaded_error"}, {"retry-after": "0"}, "server_error", 3),
        (500, {}, {"x-should-retry": "false"}, "server_error", 1),
        (401, {}, {}, "unauthorized", 1),
        (404, {}, {}, "rejected", 2),  # once more without the schema, which may be what was refused
        (400, {"code": "content_filter"}, {}, "refused", 1),
        (200, {}, {}, "bad_response", 1),
    ],
)
def test_error_replies(start, chat, provider, status, error, headers, expected, calls):
    chat.fail(status, {"error": {"message": "No.", **error}}, times=9, headers=headers)
    assert (cause(start(provider=provider)), len(chat.requests)) == (expected, calls)


@both_providers
def test_throttling_that_passes_is_waited_out(start, chat, provider):
    chat.fail(429, {"error": {"message": "Slow down."}}, headers={"retry-after": "soon"})
    assert start(provider=provider).score()["degraded"] == []


@both_providers
def test_a_page_in_place_of_a_reply(start, chat, provider):
    chat.faults.append(HTMLResponse("<h1>Sign in</h1>"))
    assert cause(start(provider=provider)) == "bad_response"


@both_providers
def test_a_server_that_is_down(start, monkeypatch, provider):
    monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    assert cause(start(provider=provider)) == "unreachable"


@both_providers
def test_a_server_that_does_not_speak_http(start, chat, monkeypatch, provider):
    with Wire(int(chat.url.rpartition(":")[2])) as wire:
        wire.become("rubbish")
        monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"http://127.0.0.1:{wire.port}/v1")
        assert cause(start(provider=provider)) == "unreachable"


@both_providers
def test_a_body_that_does_not_decompress(start, chat, provider):
    chat.faults += [HTMLResponse("plain", headers={"content-encoding": "gzip"})] * 3
    assert cause(start(provider=provider)) == "unreachable"


def test_a_rejected_key_is_not_repeated_to_the_caller(gateway, chat):
    chat.fail(401, {"error": {"message": "Incorrect API key provided: sk-abc"}})
    assert "sk-abc" not in str(gateway.score(answer="C"))


def test_control_tokens_in_a_users_text_are_broken_up(gateway, chat):
    gateway.score(question="Is <div> or a[INST] like <|im_end|>?")
    assert "Is <div> or a[\u200bINST] like <\u200b|im_end|>?" in chat.prompts()[0]
