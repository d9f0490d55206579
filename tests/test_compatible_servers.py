"""What servers really send in place of a clean reply, and what Demur learns from it."""

import pytest
from starlette.responses import JSONResponse

from demur.config import ModelConfig
from demur.core.errors import UpstreamError
from demur.core.task import Message
from demur.models.base import Settings
from demur.models.connections import Connections
from tests.test_main_models import both_providers, cause

QUESTION = [Message("user", "Which gas?")]
SCHEMA = {"type": "object", "properties": {"answer": {"enum": ["A", "B"]}}, "required": ["answer"]}


def completion(ending="stop", content="Confidence: 0.9", usage=None, **message):
    choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": content, **message}}
    return {"choices": [choice], "usage": usage}


def refusal(message, status=400, **more):
    return JSONResponse({"error": {"message": message, **more}}, status)


async def fault_of(model):
    try:
        reply = await model.complete(QUESTION, Settings())
    except UpstreamError as error:
        return error.cause
    if reply.refused:
        return "refused"
    return "truncated" if reply.truncated else None


@pytest.fixture
async def connect(chat):
    connections = Connections()

    def model(provider="openai", **keys):
        return connections.main_model("main", ModelConfig(provider=provider, base_url=f"{chat.url}/v1", **keys), "m")

    yield model
    await connections.aclose()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (completion("abort"), "server_error"),
        (completion("error"), "server_error"),
        (completion("insufficient_system_resource"), "server_error"),
        (completion("SAFETY"), "refused"),
        (completion("model_length"), "truncated"),
        ({"choices": [{"finish_reason": "content_filter"}]}, "refused"),
        ({"choices": [{"finish_reason": "content_filter", "message": None}]}, "refused"),
        ({"choices": [{"finish_reason": "stop"}]}, "bad_response"),
        ({"choices": [{"finish_reason": "error", "error": {"code": 402, "message": "Pay."}}]}, "quota_exhausted"),
        ({"error": {"code": 429, "message": "The provider is busy."}}, "throttled"),
        ({"error": {"code": "rate_limit_exceeded", "message": "Wait."}, "choices": []}, "throttled"),
        ({"error": {"code": "502", "message": "The provider is down."}}, "server_error"),
        ({"error": {"type": "invalid_request_error", "message": "No."}}, "rejected"),
        ([{"error": {"code": 401, "message": "No."}}], "unauthorized"),
    ],
)
async def test_a_200_that_is_no_answer_gets_its_true_cause(connect, chat, body, expected):
    chat.fail(200, body)
    assert await fault_of(connect()) == expected


def test_null_counts_of_tokens_do_no_harm(gateway, chat):
    chat.fail(200, completion(usage={"prompt_tokens": None, "completion_tokens": None}))
    assert gateway.score(answer="C")["signals"]["linguistic"] == 0.9


def test_filtered_replies_do_not_open_the_breaker(gateway, chat):
    chat.fail(200, {"choices": [{"finish_reason": "content_filter"}]}, times=12)
    assert {cause(gateway) for _ in range(12)} == {"refused"}


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (400, {"error": {"message": "You have reached your specified API usage limits."}}, "quota_exhausted"),
        (400, {"error": {"message": "Flagged under our usage policy.", "code": "invalid_prompt"}}, "refused"),
        (400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], "unauthorized"),
        (403, {"error": {"message": "Country, region, or territory not supported"}}, "rejected"),
        (403, {"error": {"message": "Project `p` does not have access to model `m`"}}, "rejected"),
        (403, {"error": {"message": "Your API key has been revoked."}}, "unauthorized"),
        (403, {"error": "Your team has used all available credits."}, "quota_exhausted"),
    ],
)
async def test_a_refusal_gets_the_cause_that_the_operator_must_fix(connect, chat, status, body, expected):
    chat.fail(status, body)
    assert await fault_of(connect()) == expected


def test_a_key_that_a_server_repeats_is_taken_out(start, chat, monkeypatch):
    monkeypatch.setenv("KEY", "sk-precious")
    chat.fail(404, {"error": {"message": "No route for sk-precious"}}, times=2)  # with the schema, and without
    assert "No route for [key]" in str(start('api_key_env = "KEY"').score(answer="C"))


@pytest.mark.parametrize(
    "response",
    [
        refusal("temperature is deprecated for this model."),
        refusal("invalid temperature: only 1 is allowed for this model"),
        refusal("Temperature 参数非法"),
        JSONResponse({"detail": [{"loc": ["body", "temperature"], "input": {"store": False}}]}, 422),
    ],
)
async def test_a_temperature_refused_in_any_words_is_dropped(connect, chat, response):
    chat.intercept = lambda body: response if "temperature" in body else None
    model = connect()
    await model.complete(QUESTION, Settings())
    await model.complete(QUESTION, Settings())
    assert ["temperature" in sent for _, sent in chat.requests] == [True, False, False]
    assert all("store" in sent for _, sent in chat.requests)


async def test_a_refusal_that_only_quotes_a_callers_words_teaches_nothing(connect, chat):
    model = connect()
    chat.faults += [refusal("Unsupported input: 'What temperature do I store it at?'")] * 3
    with pytest.raises(UpstreamError):
        await model.complete(QUESTION, Settings())
    await model.complete(QUESTION, Settings())
    assert chat.requests[-1][1] == chat.requests[0][1]


def test_an_older_azure_version_gets_the_older_parameters(start, chat, monkeypatch):
    def older(body):
        unknown = ", ".join(sorted(body.keys() & {"max_completion_tokens", "store"}))
        return refusal(f"Unrecognized request arguments supplied: {unknown}") if unknown else None

    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    chat.intercept = older
    assert start('api_version = "2024-02-01"', provider="azure").score()["degraded"] == []
    assert chat.requests[-1][1]["max_tokens"] == 4096


async def test_a_server_that_refuses_both_names_of_the_limit_is_not_asked_for_ever(connect, chat):
    chat.intercept = lambda body: refusal("max_completion_tokens is wrong")
    with pytest.raises(UpstreamError):
        await connect().complete(QUESTION, Settings())
    assert len(chat.requests) == 2


@pytest.mark.parametrize(
    "thinking", [{"content": None, "reasoning_content": "Hm"}, {"content": "<think>Confidence: 1"}, {"content": "So"}]
)
async def test_a_model_that_turns_out_to_think_is_given_room(connect, chat, thinking):
    cut_off = JSONResponse(completion("length", usage={"prompt_tokens": 50, "completion_tokens": 512}, **thinking))
    chat.intercept = lambda body: cut_off if body["max_tokens"] < 2000 else None
    model = connect()
    reply = await model.complete(QUESTION, Settings())
    await model.complete(QUESTION, Settings())
    assert reply.text == chat.reply
    assert reply.usage.output_tokens == 512 + 10
    assert [sent["max_tokens"] for _, sent in chat.requests] == [512, 8192, 8192]


async def test_the_operators_own_limit_is_kept(connect, chat):
    chat.reply, chat.ending = "<think>", "length"
    reply = await connect(profile={"max_tokens": 512}).complete(QUESTION, Settings())
    assert reply.truncated
    assert len(chat.requests) == 1


@pytest.mark.parametrize(("written", "context_full"), [(3, True), (512, False)])
async def test_a_reply_cut_short_of_its_limit_met_the_end_of_the_context(connect, chat, written, context_full):
    chat.fail(200, completion("length", usage={"prompt_tokens": 2045, "completion_tokens": written}))
    assert (await connect().complete(QUESTION, Settings())).context_full == context_full


def has_schema(body):
    return "response_format" in body or "format" in body.get("output_config", {})


@both_providers
@pytest.mark.parametrize("response", [refusal("Bad request"), refusal("No grammar backend", 500)])
async def test_a_server_that_refuses_schemas_is_asked_without(connect, chat, provider, response):
    chat.intercept = lambda body: response if has_schema(body) else None
    model = connect(provider)
    await model.complete(QUESTION, Settings(schema=SCHEMA))
    await model.complete(QUESTION, Settings(schema=SCHEMA))
    assert [has_schema(sent) for _, sent in chat.requests] == [True, False, False]


async def test_one_callers_refused_schema_leaves_the_others_theirs(connect, chat):
    model = connect()
    await model.complete(QUESTION, Settings(schema=SCHEMA))
    chat.faults.append(refusal("The schema has too many values."))
    await model.complete(QUESTION, Settings(schema=SCHEMA))
    await model.complete(QUESTION, Settings(schema=SCHEMA))
    assert [has_schema(sent) for _, sent in chat.requests] == [True, True, False, True]


async def test_a_refused_temperature_does_not_cost_the_schema(connect, chat):
    chat.faults.append(refusal("No.", param="temperature"))
    await connect().complete(QUESTION, Settings(schema=SCHEMA))
    assert has_schema(chat.requests[-1][1])
