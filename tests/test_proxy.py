"""POST /v1/chat/completions, against a scripted model. Its own probabilities decide, so that no other call is made."""

import json
import random

import openai
import pytest
from starlette.responses import JSONResponse, Response

from demur.api.proxy.events import EventReader
from demur.signals.logprobs import TokenProbabilities
from tests.doubles.chat import ENVELOPE, USAGE, chunk, event
from tests.servers import free_port, wait_until

PATH = "/v1/chat/completions"
ANSWER = "Canberra is the capital."
ASKED = {"model": "main", "messages": [{"role": "user", "content": "What is the capital of Australia?"}]}

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def proxy(start, chat):
    def started(more="", **options):
        chat.reply = ANSWER
        return start(f'method = "logprobs"\nabstain_message = "Ask a person."\n{more}', **options)

    return started


def ask(gateway, **fields):
    return gateway.post(PATH, json=ASKED | fields)


def chunks_of(response):
    *chunks, last = [each.removeprefix("data: ") for each in response.text.split("\n\n") if each.startswith("data")]
    assert last == "[DONE]"
    return list(map(json.loads, chunks))


def text_and_decision(response):
    if "event-stream" not in response.headers["content-type"]:
        return response.json()["choices"][0]["message"]["content"], response.json()["demur"]
    chunks = chunks_of(response)
    deltas = [choice["delta"] for each in chunks for choice in each.get("choices", ())]
    return "".join(each.get("content") or "" for each in deltas), chunks[-1]["demur"]


def choice(index=0, probability=-0.01, **message):
    logprobs = {"content": [{"token": "x", "logprob": probability}]}
    return {"index": index, "message": {"role": "assistant", **message}, "finish_reason": "stop", "logprobs": logprobs}


def script_stream(chat, *events):
    chat.faults.append(Response("".join(events), media_type="text/event-stream"))


def tool_call(name, arguments):
    return {"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": arguments}}


def test_the_reply_comes_back_unchanged_with_its_decision(proxy, chat):
    gateway = proxy()
    sent = ENVELOPE | {"choices": [choice(content=ANSWER, novel=[1.5])], "usage": USAGE, "vendor": {"é": None}}
    chat.fail(200, sent, headers={"x-ratelimit-remaining-requests": "7", "set-cookie": "session=1"})
    response = ask(gateway, logprobs=True)
    reply = response.json()
    decision = reply.pop("demur")
    assert reply == sent
    assert response.headers["x-demur-decision"] == decision["id"]
    assert float(response.headers["x-demur-confidence"]) == decision["confidence"]
    assert response.headers["x-demur-abstain"] == "false"
    assert response.headers["x-ratelimit-remaining-requests"] == "7"
    assert "set-cookie" not in response.headers
    assert gateway.call(f"/decisions/{decision['id']}")["answer"] == ANSWER


def test_only_the_models_own_parameters_go_upstream(proxy, chat, monkeypatch):
    monkeypatch.setenv("APP_KEY", "callers-secret")
    gateway = proxy('profile.extra_body = {effort = "low"}', top='keys.app = {key_env = "APP_KEY", roles = ["score"]}')
    passed = {"seed": 7, "novel": {"a": [1]}, "response_format": {"type": "json_object"}}
    assert ask(gateway).json()["error"]["code"] == "invalid_api_key"
    gateway.headers["Authorization"] = "Bearer callers-secret"
    options = {"metadata": {"ticket": 7}, "threshold": 0.95}
    decision = ask(gateway, **passed, demur=options, api_base=chat.url, effort="high").json()["demur"]
    ((request, body),) = chat.requests
    assert body == ASKED | passed | {"model": "some-model", "effort": "low", "logprobs": True}
    assert "callers-secret" not in str(request.headers)
    assert decision["metadata"] == {"ticket": 7}
    assert decision["abstain"]


@both_ways
def test_the_models_own_probabilities_cost_no_call_and_are_shown_only_on_request(proxy, chat, vllm, stream):
    gateway = proxy()
    unasked = ask(gateway, stream=stream)
    _, decision = text_and_decision(unasked)
    assert decision["confidence"] == pytest.approx(0.9)
    assert decision["signals"]["logprobs"] == pytest.approx(0.9)
    assert len(chat.requests) + len(vllm.requests) == 1
    assert '"token"' not in unasked.text
    assert '"token"' in ask(gateway, stream=stream, logprobs=True).text


def test_a_server_that_refuses_logprobs_still_answers_and_nothing_is_accepted(proxy, chat):
    gateway = proxy()
    chat.fail(400, {"error": {"message": "logprobs is not supported with tools + stream"}})
    text, decision = text_and_decision(ask(gateway))
    assert text == ANSWER
    assert decision["reason"] == "signal_unavailable"
    assert decision["degraded"][0]["signal"] == "logprobs"


@pytest.mark.parametrize("values", [[], [-0.1, None], [3.2, -1.0], [float("nan")]])
def test_what_are_not_log_probabilities_give_no_signal(values):
    assert TokenProbabilities.of(values) is None


def test_the_default_method_asks_the_model_and_the_surrogate(gateway, chat, vllm):
    chat.reply = lambda body: ANSWER if body["messages"] == ASKED["messages"] else "Confidence: 0.9"
    vllm.letters = {"A": 0.5, "B": 0.5}
    _, decision = text_and_decision(ask(gateway))
    assert "logprobs" not in chat.requests[0][1]
    assert decision["method"] == "mixture"
    assert decision["confidence"] == pytest.approx(0.6 * 0.9 + 0.4 * 0.5)


def test_a_stream_is_passed_on_as_it_arrives_and_stops_when_the_client_leaves(proxy, chat):
    gateway = proxy()
    chat.flowing.clear()
    with gateway.stream("POST", PATH, json=ASKED | {"stream": True}) as response:
        lines = response.iter_lines()
        assert any("Canberra" in line for line in lines)
        assert chat.open_streams
    wait_until(lambda: not chat.open_streams, 30)


def test_the_sdks_stream_helper_gets_the_text_the_usage_and_the_decision(proxy):
    client = openai.OpenAI(base_url=str(proxy().base_url.join("/v1")), api_key="unused")
    with client.chat.completions.stream(**ASKED, stream_options={"include_usage": True}) as stream:
        *_, last = (each.chunk for each in stream if each.type == "chunk")
        whole = stream.get_final_completion()
    assert whole.choices[0].message.content == ANSWER
    assert whole.choices[0].finish_reason == "stop"
    assert whole.usage.completion_tokens == USAGE["completion_tokens"]
    assert last.demur["abstain"] is False
    assert [each.id for each in client.models.list()] == ["main"]
    assert client.models.retrieve("main").id == "main"


def test_events_are_the_same_wherever_the_network_cuts_them():
    sent = ': alive\n\ndata: {"a":\r\ndata: "é"}\r\n\r\nevent: x\ndata:{"b": 2}\n\ndata: [DONE]'.encode()
    chance = random.Random(0)
    for _ in range(200):
        cuts = sorted(chance.sample(range(1, len(sent)), chance.randint(0, 20)))
        pieces = [sent[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        reader = EventReader()
        events = [each for piece in [*pieces, b""] for each in reader.feed(piece)]
        assert [each.chunk for each in events] == [None, {"a": "é"}, {"b": 2}, None]
        assert b"".join(each.raw for each in events) == sent + b"\n\n"


def test_a_stream_that_breaks_off_ends_in_an_error_and_is_not_accepted(proxy, chat):
    gateway = proxy()
    for ending in ("", event({"error": {"message": "Overloaded."}})):
        script_stream(chat, event(chunk({"content": "Canb"}, logprobs={"content": [{"logprob": 0}]})), ending)
        first, last = chunks_of(ask(gateway, stream=True))
        assert first["choices"][0]["delta"] == {"content": "Canb"}
        assert last["error"]["message"]
        assert last["demur"]["reason"] == "reply_incomplete"


@both_ways
def test_a_doubted_answer_is_replaced_and_waits_for_review(proxy, chat, stream):
    gateway = proxy('on_abstain = "replace"')
    accepted = ask(gateway, stream=stream)
    assert text_and_decision(accepted)[0] == ANSWER
    assert accepted.headers["x-demur-abstain"] == "false"
    chat.token_probability = 0.2
    doubted = ask(gateway, stream=stream, logprobs=True)
    assert text_and_decision(doubted)[0] == "Ask a person."
    assert "Canberra" not in doubted.text
    assert gateway.claim()["id"] == doubted.headers["x-demur-decision"]


@both_ways
def test_a_doubted_answer_can_be_an_error(proxy, chat, stream):
    gateway = proxy('on_abstain = "error"')
    chat.token_probability = 0.2
    response = ask(gateway, stream=stream)
    assert response.status_code == 422
    assert response.json()["error"]["code"] == "abstained"
    assert response.json()["demur"]["reason"] == "low_confidence"
    assert "Canberra" not in response.text


def test_each_choice_is_scored_and_the_least_trusted_speaks_for_the_reply(proxy, chat):
    gateway = proxy('on_abstain = "replace"')
    chat.fail(200, {"choices": [choice(0, content="Canberra"), choice(1, -2.0, content="Sydney")]})
    reply = ask(gateway, n=2).json()
    assert [each["message"]["content"] for each in reply["choices"]] == ["Canberra", "Ask a person."]
    assert [each["abstain"] for each in reply["demur"]["answers"]] == [False, True]
    assert reply["demur"]["abstain"]


def test_json_and_tool_calls_are_scored_as_json(proxy, chat, checker):
    gateway = proxy(checker)
    calls = [tool_call("weather", '{"city":"Paris"}'), tool_call("time", '{"zone":"CET"}')]
    chat.fail(200, {"choices": [choice(content='{"capital":"Canberra"}'), choice(1, tool_calls=calls)]})
    answers = ask(gateway, n=2).json()["demur"]["answers"]
    assert [each["answer"] for each in answers] == ['{"capital":"Canberra"}', '{"city":"Paris"}', '{"zone":"CET"}']
    assert [each["tool_call"] for each in answers] == [None, "call-weather", "call-time"]
    assert [part["pointer"] for each in answers[1:] for part in each["parts"]] == [None, "/city", None, "/zone"]


def test_a_streamed_tool_call_is_put_together(proxy, chat):
    gateway = proxy('grounded = "never"')
    pieces = [tool_call("weather", '{"ci'), {"function": {"arguments": 'ty":"Paris"}'}}]
    chunks = [chunk({"tool_calls": [each | {"index": 0}]}, logprobs={"content": [{"logprob": 0}]}) for each in pieces]
    script_stream(chat, *map(event, chunks), event(chunk({}, "tool_calls")))
    assert text_and_decision(ask(gateway, stream=True))[1]["answer"] == '{"city":"Paris"}'


@pytest.mark.parametrize("on_abstain", ["annotate", "error"])
def test_what_no_signal_can_judge_is_never_accepted_and_passes_only_if_annotating(proxy, chat, on_abstain):
    gateway = proxy(f'on_abstain = "{on_abstain}"\njudge_when = "never"')
    photo = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2**21}}
    with_image = ask(gateway, messages=[{"role": "user", "content": [photo]}])
    with_file = ask(gateway, messages=[{"role": "user", "content": [{"type": "file", "file": {"file_id": "f"}}]}])
    chat.fail(200, {"choices": [choice(refusal="No.")]})
    refusal = ask(gateway)
    for unseen in (with_image, with_file):
        assert (ANSWER in unseen.text) == (on_abstain == "annotate")
        assert unseen.json()["demur"]["reason"] == "unseen_content"
    assert refusal.json()["demur"]["reason"] == "nothing_to_score"
    for response in (with_image, with_file, refusal):
        assert response.status_code == (200 if on_abstain == "annotate" else 422)
        assert response.headers["x-demur-abstain"] == "true"
        assert "x-demur-confidence" not in response.headers


def test_a_call_without_arguments_is_scored_and_withheld_if_it_is_doubted(start, chat, checker):
    gateway = start(f'method = "linguistic"\non_abstain = "error"\n{checker}')
    chat.fail(200, {"choices": [choice(tool_calls=[tool_call("erase_all", "{}")])]})
    chat.reply = "Confidence: 0.05"
    response = ask(gateway)
    assert response.status_code == 422
    assert response.json()["demur"]["reason"] == "low_confidence"


def test_an_answer_that_can_not_be_scored_is_withheld_whole(proxy, chat):
    gateway = proxy('on_abstain = "replace"')
    chat.reply = "word " * 7000
    text, result = text_and_decision(ask(gateway))
    assert text == "Ask a person."
    assert result["abstain"]
    assert "word word" not in str(result)
    for broken in (choice(content=ANSWER) | {"finish_reason": "abort"}, choice(content={"text": ANSWER})):
        chat.fail(200, {"choices": [broken], "output_text": ANSWER})
        assert "Canberra" not in ask(gateway).text
    chat.fail(200, {"message": {"content": ANSWER}})
    assert "Canberra" not in ask(gateway).text


def test_the_servers_errors_come_through_once_and_do_not_shut_others_out(proxy, chat):
    gateway = proxy()
    error = {"error": {"message": "Slow down.", "code": "rate_limit_exceeded", "novel": 1}}
    chat.fail(429, error, headers={"retry-after": "7"})
    response = ask(gateway, stream=True)
    assert response.status_code == 429
    assert response.json() == error
    assert response.headers["retry-after"] == "7"
    chat.fail(500, error, times=12)
    assert {ask(gateway).status_code for _ in range(12)} == {500}
    assert ask(gateway).status_code == 200
    chat.faults.append(JSONResponse({"error": {"message": "Incorrect API key provided: sk-ab***yz"}}, 401))
    assert "sk-ab" not in ask(gateway).text


def test_a_server_that_is_down_or_silent(proxy, chat, monkeypatch):
    chat.hangs = True
    assert ask(proxy(top="timeout_s = 1")).status_code == 504
    monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    assert ask(proxy()).json()["error"]["code"] == "unreachable"


def test_a_wrong_request_is_refused_before_it_costs_anything(proxy, chat):
    gateway = proxy()
    for fields, status, param in [
        ({"model": "mian"}, 404, "model"),
        ({"model": ["main"]}, 400, "model"),
        ({"messages": "Hi"}, 400, "messages"),
        ({"n": 1000}, 400, "n"),
        ({"demur": {"treshold": 0.5}}, 400, "demur.treshold"),
        ({"demur": {"threshold": 2}}, 400, "demur.threshold"),
        ({"user": "x" * 2**21}, 413, None),
    ]:
        response = ask(gateway, **fields)
        assert response.status_code == status
        assert response.json()["error"]["param"] == param
    assert "does not serve" in gateway.post("/v1/images/generations").json()["error"]["message"]
    assert chat.requests == []


@pytest.mark.parametrize(
    ("provider", "path"), [("anthropic", "/v1/chat/completions"), ("azure", "/openai/v1/chat/completions")]
)
def test_other_providers_are_reached_at_their_compatible_endpoints(proxy, chat, monkeypatch, provider, path):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    assert text_and_decision(ask(proxy(provider=provider)))[0] == ANSWER
    assert chat.requests[0][0].url.path == path


def streamed_calls(proxy, chat, *pieces):
    chunks = [chunk({"tool_calls": [each]}, logprobs={"content": [{"logprob": 0}]}) for each in pieces]
    script_stream(chat, *map(event, chunks), event(chunk({}, "tool_calls")))
    decision = text_and_decision(ask(proxy('grounded = "never"'), stream=True))[1]
    return [each["answer_text"] for each in decision.get("answers", [decision])]


@pytest.mark.parametrize("numbers", [{"index": 0}, {}], ids=["all at index 0", "no index"])
@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), (None, None)], ids=["ids", "one id", "no ids"])
def test_parallel_calls_stay_apart_however_they_are_numbered(proxy, chat, numbers, ids):
    pieces = []
    for call_id, city in zip(ids, ("Paris", "Rome"), strict=True):
        pieces.append(numbers | {"id": call_id, "function": {"name": "weather", "arguments": '{"city":'}})
        pieces.append(numbers | {"function": {"arguments": f'"{city}"}}'}})
    assert streamed_calls(proxy, chat, *pieces) == ['weather({"city":"Paris"})', 'weather({"city":"Rome"})']


@pytest.mark.parametrize("numbers", [{"index": 0}, {}], ids=["all at index 0", "no index"])
@pytest.mark.parametrize("arguments", ["", '{"days":30}'])
def test_another_name_is_another_call_even_under_the_same_id(proxy, chat, numbers, arguments):
    pieces = [numbers | {"id": "a", "function": {"name": name, "arguments": arguments}} for name in ("refund", "erase")]
    assert [each.partition("(")[0] for each in streamed_calls(proxy, chat, *pieces)] == ["refund", "erase"]


def test_pieces_without_numbers_find_their_call_by_its_id(proxy, chat):
    begun = [{"id": each, "function": {"name": each, "arguments": '{"n":'}} for each in "fg"]
    ended = [{"id": each, "function": {"arguments": f"{number}}}"}} for number, each in enumerate("fg")]
    assert streamed_calls(proxy, chat, *begun, *ended) == ['f({"n":0})', 'g({"n":1})']


def test_a_name_that_is_repeated_in_every_chunk_starts_no_new_call(proxy, chat):
    pieces = [{"index": 0, "id": "a", "function": {"name": "f", "arguments": each}} for each in ('{"a"', ":1}", "")]
    assert streamed_calls(proxy, chat, *pieces) == ['f({"a":1})']


DOUBTED = {"logprobs": {"content": [{"logprob": -9}]}}


@pytest.mark.parametrize(
    "first",
    [
        "\ufeff" + event(chunk({"content": "Sydney"}, **DOUBTED)),
        event({"choices": [{"index": 0, "text": "Sydney", **DOUBTED}]}),
        event(chunk({"content": "Sydney"}, index=[0])),
    ],
    ids=["byte-order mark", "text", "list as index"],
)
def test_an_odd_chunk_is_never_passed_on_unchecked(proxy, chat, first):
    gateway = proxy('on_abstain = "replace"')
    script_stream(chat, first, event(chunk({"content": " it is."}, "stop", logprobs={"content": [{"logprob": 0}]})))
    response = ask(gateway, stream=True)
    assert text_and_decision(response)[0] == "Ask a person."
    assert "Sydney" not in response.text


def test_a_replaced_reply_keeps_its_other_fields_and_its_usage(proxy, chat):
    gateway = proxy('on_abstain = "replace"')
    others = {"moderation": {"flagged": False}, "service_tier": "flex", "verbose": {"content": ANSWER}}
    chat.fail(200, {"choices": [choice(0, -9, content=ANSWER)], **others})
    reply = ask(gateway).json()
    assert (reply["moderation"], reply["service_tier"]) == ({"flagged": False}, "flex")
    assert "Canberra" not in str(reply)
    others |= {"citations": ["https://example.com"], "text": ANSWER}
    pieces = [
        chunk({"content": each}, **DOUBTED) | others | {"token": each} for each in ("Canberra is", " the capital.")
    ]
    script_stream(chat, *map(event, pieces), event(chunk({}, "stop") | {"token": " the capital."}))
    response = ask(gateway, stream=True)
    for name in ("moderation", "service_tier", "citations"):
        assert chunks_of(response)[0][name] == others[name]
    assert "capital" not in response.text
    script_stream(chat, event(chunk({"content": ANSWER}, "stop", **DOUBTED) | {"usage": USAGE}))
    assert [each["usage"] for each in chunks_of(ask(gateway, stream=True)) if each.get("usage")] == [USAGE]


@both_ways
def test_the_vendors_request_id_comes_back(proxy, chat, stream):
    gateway, body = proxy(), event(chunk({"content": ANSWER}, "stop")) if stream else "{}"
    for sent, name in (({}, "x-request-id"), ({"x-request-id": "mine"}, "x-upstream-request-id")):
        chat.faults.append(
            Response(body, headers={"x-request-id": "req_7"}, media_type="text/event-stream" if stream else None)
        )
        headers = gateway.post(PATH, json=ASKED, headers=sent).headers
        assert headers[name] == "req_7"
    assert headers["x-request-id"] == "mine"


@pytest.mark.parametrize("path", ["chat/completions", "responses", "messages", "embeddings"])
def test_the_vendors_request_id_comes_back_with_demurs_own_errors(proxy, chat, path):
    gateway = proxy()
    for sent, body, status in [(401, "Incorrect API key", 401), (301, "", 502), (200, "<html>", 502)]:
        if (path, sent) != ("embeddings", 200):  # that is passed on unread
            chat.faults.append(Response(body, sent, {"x-request-id": "req_7"}))
            response = gateway.post(f"/v1/{path}", json=ASKED)
            assert (response.status_code, response.headers["x-request-id"]) == (status, "req_7")


@both_ways
def test_an_error_inside_the_only_choice_is_not_replaced(proxy, chat, stream):
    failed = chunk({"content": ANSWER}, "error", error={"code": 503, "message": "Overloaded."})
    script_stream(chat, event(failed)) if stream else chat.fail(200, failed)
    response = ask(proxy('on_abstain = "replace"'), stream=stream)
    assert (response.status_code, response.json()["error"]) == (503, {"code": 503, "message": "Overloaded."})


def test_earlier_thoughts_and_custom_calls_leave_a_turn_scorable(proxy):
    thought = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Hi."}],
    }
    called = {"role": "assistant", "tool_calls": [{"type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}]}
    assert ask(proxy(), messages=[thought, called, *ASKED["messages"]]).json()["demur"]["id"]


def test_text_that_is_dressed_as_media_is_still_text(proxy, chat):
    dressed = "data:image/png;base64," + "A" * 2**21
    for content in (dressed, [{"type": "text", "text": dressed}]):
        assert ask(proxy(), messages=[{"role": "user", "content": content}]).status_code == 413
    assert chat.requests == []


def test_claude_is_told_the_format_that_its_compatible_endpoint_ignores(proxy, chat):
    wanted = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object", "required": ["city"]}}}
    decision = ask(proxy(provider="anthropic"), response_format=wanted).json()["demur"]
    assert '"required": ["city"]' in chat.prompts()[0]
    assert decision["findings"][0]["kind"] == "malformed"


@both_ways
def test_a_model_that_is_not_scored_is_only_passed_on(start, chat, stream):
    gateway, chat.reply = start("scored = false"), ANSWER
    response = ask(gateway, stream=stream)
    assert "capital" in response.text
    assert "demur" not in response.text
    assert len(chat.requests) == 1
    assert gateway.claim() is None
