"""Responses, Messages and embeddings through the vendors' own SDKs, with a scripted model and the real checker."""

import asyncio
import json
import threading

import anthropic
import openai
import pytest
from pydantic import TypeAdapter
from starlette.responses import StreamingResponse

from demur.api import departure
from demur.api.proxy import exchange
from demur.scoring import turns as kept_turns
from tests.doubles import vendors
from tests.doubles.chat import USAGE, asks_a_judge, chunk, event, verdict
from tests.servers import wait_until
from tests.test_proxy import both_ways

POLICY = "You have 30 days to return an item. Refunds go to your card."
QUESTION = "How long do I have to return an item?"
RIGHT, WRONG = "You have 30 days to return an item.", "You have 90 days to return an item."
ASKED = [{"role": "user", "content": QUESTION}]
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
PATHS = ("chat/completions", "responses", "messages")


class Chats:
    def __init__(self, gateway):
        self.sdk = openai.OpenAI(base_url=str(gateway.base_url.join("/v1")), api_key="a", max_retries=0)

    def ask(self, stream, model="main"):
        """The reply's text, its decision and its output tokens."""
        asked = {"model": model, "messages": [{"role": "system", "content": POLICY}, *ASKED]}
        if not stream:
            reply = self.sdk.chat.completions.create(**asked)
            return reply.choices[0].message.content, reply.demur, reply.usage.completion_tokens
        with self.sdk.chat.completions.stream(**asked, stream_options={"include_usage": True}) as events:
            *_, last = (each.chunk for each in events if each.type == "chunk")
            reply = events.get_final_completion()
        return reply.choices[0].message.content, last.demur, reply.usage.completion_tokens


class Responses(Chats):
    def create(self, stream, model="main", **asked):
        if not stream:
            return self.sdk.responses.create(model=model, **asked)
        with self.sdk.responses.stream(model=model, **asked) as events:
            shown = "".join(each.delta for each in events if each.type == "response.output_text.delta")
            reply = events.get_final_response()
        assert shown == reply.output_text
        return reply

    def ask(self, stream, model="main"):
        reply = self.create(stream, model, instructions=POLICY, input=QUESTION)
        return reply.output_text, reply.demur, reply.usage.output_tokens


class RawResponses(Responses):
    """The SDK's helper for streams needs indices that llama.cpp's server leaves out."""

    def create(self, stream, model="main", **asked):
        reply = self.sdk.responses.create(model=model, stream=stream, **asked)
        return list(reply)[-1].response if stream else reply


class Messages:
    def __init__(self, gateway):
        self.sdk = anthropic.Anthropic(base_url=str(gateway.base_url), api_key="a", max_retries=0)

    def create(self, stream, model="main", **asked):
        if not stream:
            reply = self.sdk.messages.create(model=model, max_tokens=99, **asked)
            return reply, reply.demur
        with self.sdk.messages.stream(model=model, max_tokens=99, **asked) as events:
            (last,) = (each for each in events if each.type == "message_delta")
            return events.get_final_message(), last.demur

    def ask(self, stream, model="main"):
        reply, decision = self.create(stream, model, system=POLICY, messages=ASKED)
        return "".join(each.text for each in reply.content if each.type == "text"), decision, reply.usage.output_tokens


on_every_protocol = pytest.mark.parametrize("client", [Chats, Responses, Messages])


@pytest.fixture
def in_front(start, checker, chat):
    def started(more="", top=""):
        chat.reply = lambda body: (
            verdict(0.9) if asks_a_judge(body) else RIGHT if "did not pass" in str(body) else WRONG
        )
        return start(f'method = "linguistic"\nabstain_message = "Ask a person."\n{more}', top=f"{top}\n{checker}")

    return started


def request_to(path, turns=ASKED, **fields):
    shown = {
        "chat/completions": {"messages": [{"role": "system", "content": POLICY}, *turns]},
        "responses": {"instructions": POLICY, "input": turns},
        "messages": {"system": POLICY, "messages": turns},
    }
    return {"model": "main", **shown[path], **fields}


def events_of(path, text):
    if path == "responses":
        return vendors.response_events(json.loads(vendors.response([vendors.said(text)]).body))
    if path == "messages":
        return vendors.message_events(json.loads(vendors.message([{"type": "text", "text": text}]).body))
    return [chunk({"content": text}), chunk({}, "stop"), chunk({}) | {"choices": [], "usage": USAGE}]


def test_the_doubles_replies_are_of_the_sdks_types():
    whole = json.loads(vendors.response([vendors.said("It is."), vendors.function_call("f", "{}")]).body)
    for each in vendors.response_events(whole):
        TypeAdapter(openai.types.responses.ResponseStreamEvent).validate_python(each)
    whole = json.loads(vendors.message([{"type": "text", "text": "It is."}]).body)
    for each in vendors.message_events(whole):
        TypeAdapter(anthropic.types.RawMessageStreamEvent).validate_python(each)


@on_every_protocol
@both_ways
def test_a_wrong_number_is_caught_in_the_applications_own_prompt(in_front, client, stream):
    text, decision, _ = client(in_front()).ask(stream)
    assert text == WRONG
    assert decision["findings"][0]["kind"] == "contradicted"
    assert decision["parts"][0]["evidence"][0] == {"passage": None, "message": 0, "start": 0, "end": len(RIGHT)}


@on_every_protocol
@both_ways
def test_nothing_of_a_doubted_reply_gets_through(in_front, client, stream):
    text, decision, tokens = client(in_front('on_abstain = "replace"')).ask(stream)
    assert (text, decision["abstain"], tokens) == ("Ask a person.", True, 10)
    assert "90 days" not in str(decision)
    with pytest.raises((openai.UnprocessableEntityError, anthropic.UnprocessableEntityError), match="Ask a person"):
        client(in_front('on_abstain = "error"')).ask(stream)


@on_every_protocol
@both_ways
def test_a_doubted_reply_is_mended_with_one_decision_and_the_usage_of_both(in_front, chat, client, stream):
    gateway = in_front("retries = 1")
    text, decision, tokens = client(gateway).ask(stream)
    assert (text, decision["abstain"], decision["attempts"], tokens) == (RIGHT, False, 2, 20)
    (first,) = gateway.call(f"/decisions/{decision['id']}")["other_attempts"]
    assert (first["number"], first["answer"]) == (1, WRONG)
    assert gateway.claim() is None
    metrics = gateway.get("/metrics").text
    assert 'demur_confidence_count{model="main"} 1.0' in metrics
    assert 'demur_retried_total{model="main",outcome="mended"} 1.0' in metrics
    assert 'demur_retry_tokens_total{direction="output",model="main"} 10.0' in metrics
    (retry,) = (json.dumps(body) for _, body in chat.requests if "did not pass" in str(body))
    assert f"> {WRONG}" in retry
    assert f"> {RIGHT}" in retry


def test_a_withheld_response_hides_its_accepted_text_too_and_the_conversation_goes_on(in_front, chat):
    client = Responses(in_front('on_abstain = "replace"'))
    chat.faults.append(vendors.response([vendors.said(RIGHT), vendors.function_call("refund", "{")]))
    reply = client.create(False, instructions=POLICY, input=QUESTION)
    assert "30 days" not in str([reply.output, reply.demur])
    assert client.create(False, input=[*ASKED, reference(reply.output[0].id), *ASKED]).demur["id"]
    assert chat.bodies("/responses")[-1]["input"] == ASKED * 2


def test_a_reply_that_stays_wrong_makes_one_review_and_the_feedback_is_no_source(in_front, chat):
    gateway = in_front('retries = 2\non_abstain = "replace"')
    chat.reply = lambda body: verdict(0.9) if asks_a_judge(body) else WRONG
    text, decision, tokens = Chats(gateway).ask(stream=False)
    assert (text, decision["attempts"], tokens) == ("Ask a person.", 3, 30)
    assert "90 days" not in str(decision)
    item = gateway.claim()
    assert (item["id"], len(item["messages"]), len(item["other_attempts"])) == (decision["id"], 2, 2)
    gateway.label(item, correct=False)
    assert gateway.claim() is None


def test_another_model_may_write_the_retry_and_its_failure_costs_only_the_retry(in_front, chat):
    strong = f'[models.strong]\nprovider = "openai"\nbase_url = "{chat.url}/v1"'
    client = Chats(in_front(f'retries = 1\nretry_with = "strong"\n{strong}'))
    assert client.ask(stream=False)[0] == RIGHT
    assert [body["model"] for _, body in chat.requests if "did not pass" in str(body)] == ["strong"]
    chat.intercept = lambda body: vendors.Response(status_code=500) if body["model"] == "strong" else None
    text, decision, _ = client.ask(stream=True)
    assert (text, decision["abstain"], decision["attempts"]) == (WRONG, True, 2)
    assert decision["other_attempts"][0]["failure"] == "its server answered with HTTP 500"


def test_a_writer_without_the_requests_protocol_is_not_asked_and_that_is_said(in_front, chat, caplog):
    claude = f'[models.claude]\nprovider = "anthropic"\nbase_url = "{chat.url}"'
    gateway = in_front(f'retries = 1\nretry_with = "claude"\non_abstain = "replace"\n{claude}')
    assert "models.main.retry_with: the server of claude has no /v1/responses" in caplog.text
    decision = Responses(gateway).ask(stream=False)[1]
    for shown in (decision, gateway.claim()):
        (failed,) = shown["other_attempts"]
        assert (failed["model"], failed["answer"], failed["failure"]) == (
            "claude",
            "",
            "its server has no /v1/responses",
        )
    assert "The retry by claude failed: its server has no /v1/responses." in caplog.text
    assert "claude" not in [body["model"] for _, body in chat.requests]
    assert Chats(gateway).ask(stream=False)[0] == RIGHT


@pytest.mark.parametrize("path", PATHS)
def test_a_retry_goes_on_from_the_same_prefill(in_front, chat, path):
    gateway, prefill = in_front("retries = 1"), {"role": "assistant", "content": "Returns: "}
    assert gateway.call(f"/v1/{path}", request_to(path, [*ASKED, prefill]))["demur"]["attempts"] == 2
    (retry,) = (body for _, body in chat.requests if "did not pass" in str(body))
    *_, asked, feedback, last = retry.get("input") or retry["messages"]
    assert ([asked], feedback["role"], last) == (ASKED, "user", prefill)
    chat.reply = lambda body: (
        verdict(0.9) if asks_a_judge(body) else f"Returns: {RIGHT}" if "did not pass" in str(body) else WRONG
    )
    decision = gateway.call(f"/v1/{path}", request_to(path, [*ASKED, prefill]))["demur"]
    assert (decision["answer"], decision["other_attempts"][0]["failure"]) == (WRONG, "it wrote the prefill again")


def test_each_doubted_answer_of_the_served_reply_makes_one_review_however_many_attempts_there_were(in_front, chat):
    gateway = in_front("retries = 2")
    items = [vendors.said(WRONG), vendors.function_call("refund", "{"), vendors.function_call("cancel", "{")]
    chat.intercept = lambda body: None if asks_a_judge(body) else vendors.response(items)
    decision = Responses(gateway).ask(stream=False)[1]
    assert (decision["attempts"], len(decision["answers"])) == (3, 3)
    assert sorted(each["id"] for each in iter(gateway.claim, None)) == sorted(
        each["id"] for each in decision["answers"]
    )


def test_an_outage_is_not_retried_and_attempts_keep_no_text_where_none_is_stored(in_front, chat, tmp_path):
    client = Chats(in_front("retries = 1", top="cache_ttl_s = 0\nledger.store_text = false"))
    assert client.ask(stream=False)[1]["attempts"] == 2
    assert not any(b"90 days" in each.read_bytes() for each in tmp_path.glob("demur.db*"))
    chat.reply = RIGHT
    chat.intercept = lambda body: vendors.Response(status_code=400) if asks_a_judge(body) else None
    decision = client.ask(stream=False)[1]
    assert (decision["reason"], decision["attempts"]) == ("signal_unavailable", 1)


def test_retries_are_in_the_stamp(in_front, demur, tmp_path):
    for more in ("", "retries = 1"):
        gateway = in_front(more)
        gateway.label(Chats(gateway).ask(stream=False)[1], correct=True)
    demur("export", "--out", "records.jsonl")
    without, with_one = (
        json.loads(line)["stamp"]["retries"] for line in (tmp_path / "records.jsonl").read_text().splitlines()
    )
    assert without == "0"
    assert with_one.startswith("1 by some-model")


@both_ways
def test_calls_are_held_to_their_tools(in_front, chat, stream):
    gateway = in_front()
    chat.faults.append(vendors.response([vendors.function_call("cancel", '{"order": 7}')], stream=stream))
    tool = {"type": "function", "name": "cancel", "parameters": ORDER}
    by_responses = Responses(gateway).create(stream, input="Cancel order 7.", tools=[tool]).demur
    use = {"type": "tool_use", "id": "toolu_1", "name": "cancel", "input": {"order": 7}}
    chat.faults.append(vendors.message([use], stream=stream, stop_reason="tool_use"))
    asked = {
        "messages": [{"role": "user", "content": "Cancel order 7."}],
        "tools": [{"name": "cancel", "input_schema": ORDER}],
    }
    _, by_messages = Messages(gateway).create(stream, **asked)
    for decision in (by_responses, by_messages):
        assert decision["answer_text"] == 'cancel({"order": 7})'
        assert decision["findings"][0]["kind"] == "malformed"


def test_tools_results_and_documents_are_sources(in_front):
    gateway = in_front()
    result = {"type": "function_call_output", "call_id": "call_policy", "output": POLICY}
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    decisions = [
        Responses(gateway).create(False, input=[*ASKED, thought, vendors.function_call("policy", "{}"), result]).demur
    ]
    use = [
        {"type": "thinking", "thinking": "Hm.", "signature": ""},
        {"type": "tool_use", "id": "1", "name": "policy", "input": {}},
    ]
    result = [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": POLICY}]}]
    document = {
        "type": "document",
        "title": "Returns",
        "source": {"type": "text", "media_type": "text/plain", "data": POLICY},
    }
    for messages in (
        [*ASKED, {"role": "assistant", "content": use}, {"role": "user", "content": result}],
        [{"role": "user", "content": [document, {"type": "text", "text": QUESTION}]}],
    ):
        decisions.append(Messages(gateway).create(False, messages=messages)[1])
    assert [each["checked_against"] for each in decisions] == [["tools"], ["tools"], ["context"]]
    assert {each["findings"][0]["kind"] for each in decisions} == {"contradicted"}


@both_ways
def test_what_the_vendors_own_tools_found_is_a_source(in_front, chat, stream):
    gateway, tools = in_front(), [{"type": "file_search", "vector_store_ids": ["vs_1"]}]
    search = {"id": "fs_1", "type": "file_search_call", "status": "completed", "queries": []}
    for results, reason in (([{"filename": "returns.md", "text": POLICY}], None), (None, "unseen_content")):
        chat.faults.append(vendors.response([search | {"results": results}, vendors.said(RIGHT)], stream=stream))
        assert Responses(gateway).create(stream, input=QUESTION, tools=tools).demur["reason"] == reason
    assert chat.requests[0][1]["include"] == ["file_search_call.results"]

    page = {"url": "https://example.com/returns", "title": "Returns"}
    blocks = [
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "returns"}},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": [{"type": "web_search_result", **page}]},
        {
            "type": "text",
            "text": WRONG,
            "citations": [{"type": "web_search_result_location", "cited_text": POLICY, **page}],
        },
    ]
    chat.faults.append(vendors.message(blocks, stream=stream))
    assert Messages(gateway).create(stream, messages=ASKED)[1]["findings"][0]["kind"] == "contradicted"


def test_a_reply_that_has_acted_is_not_asked_for_again(in_front, chat):
    gateway = in_front("retries = 1")
    acted = {
        "id": "mcp_1",
        "type": "mcp_call",
        "name": "refund",
        "server_label": "shop",
        "arguments": "{}",
        "output": POLICY,
    }
    chat.faults.append(vendors.response([acted, vendors.said(WRONG)]))
    decision = Responses(gateway).create(False, input=QUESTION).demur
    assert (decision["abstain"], decision["attempts"]) == (True, 1)


@pytest.mark.parametrize("store_text", ["true", "false"])
def test_earlier_turns_are_known_by_a_responses_id_to_their_own_key_alone(in_front, two_keys, store_text):
    client = Responses(in_front(top=f"{two_keys}\nledger.store_text = {store_text}"))
    first = client.create(True, input=[{"role": "developer", "content": POLICY}, *ASKED], instructions="Be brief.")
    second = client.create(False, input=QUESTION, previous_response_id=first.id)
    assert second.demur["findings"][0]["kind"] == "contradicted"
    assert second.demur["parts"][0]["evidence"][0]["message"] == 0  # the instructions are not carried over
    client.sdk.api_key = "b"
    for unseen in ({"previous_response_id": first.id}, {"conversation": "conv_1"}):
        decision = client.create(False, input=QUESTION, **unseen).demur
        assert (decision["abstain"], decision["reason"]) == (True, "unseen_turns")
    assert client.create(True, input="Repeat that.", previous_response_id=first.id).output_text == "Ask a person."


@pytest.fixture
def two_keys(monkeypatch):
    monkeypatch.setenv("KEY_A", "a")
    monkeypatch.setenv("KEY_B", "b")
    return "\n".join(f'keys.{name} = {{key_env = "KEY_{name.upper()}", roles = ["score"]}}' for name in "ab")


def reference(name):
    return {"type": "item_reference", "id": name}


@both_ways
@pytest.mark.parametrize("store_text", ["true", "false"])
def test_an_item_is_known_by_its_id_to_its_own_key_alone(in_front, chat, two_keys, store_text, stream):
    client = Responses(in_front(top=f"{two_keys}\nledger.store_text = {store_text}"))
    search = {"id": "fs_1", "type": "file_search_call", "queries": [], "results": [{"text": POLICY}]}
    thought = {"id": "rs_1", "type": "reasoning", "summary": []}
    chat.faults.append(vendors.response([thought, search, vendors.said(RIGHT)], stream=stream))
    client.create(stream, input=[{"id": "msg_policy", "role": "developer", "content": POLICY}, *ASKED])
    for source in (reference("msg_policy"), {"id": "msg_policy"}, reference("fs_1")):
        turns = [*ASKED, reference("rs_1"), reference("msg_1"), source, *ASKED]
        decision = client.create(False, instructions="Be brief.", input=turns).demur
        assert decision["findings"][0]["kind"] == "contradicted"
        assert decision["parts"][0]["evidence"][0]["message"] == 3
    for name in ("msg_unseen", "fc_unseen", "rs_unseen", "fs_unseen"):
        reply = client.create(False, input=[reference(name), *ASKED])
        assert (reply.output_text, reply.demur["reason"]) == (WRONG, "unseen_turns")
    client.sdk.api_key = "b"
    assert client.create(False, input=[reference("msg_policy"), *ASKED]).demur["reason"] == "unseen_turns"
    client.create(False, input=[{"id": "fs_1", "role": "user", "content": "An id does not change hands."}])
    assert (
        client.create(False, input=[reference("msg_unseen"), reference("fs_1"), *ASKED]).output_text == "Ask a person."
    )


@pytest.mark.parametrize(
    "settings", [{"top": "ledger.store_text = false"}, {"more": "scored = false"}], ids=["no text", "not scored"]
)
def test_the_models_own_items_are_known_to_every_gateway_without_their_text(database, in_front, chat, settings):
    search = {"id": "fs_1", "type": "file_search_call", "queries": [], "results": [{"text": POLICY}]}
    chat.faults.append(vendors.response([search, vendors.said(RIGHT)]))
    Responses(in_front(**settings)).create(False, input=QUESTION)
    other = Responses(in_front())
    assert other.create(False, input=[*ASKED, reference("msg_1"), *ASKED]).demur["id"]
    assert other.create(False, input=[*ASKED, reference("fs_1"), *ASKED]).demur["reason"] == "unseen_turns"


REFUSAL = vendors.said("") | {"content": [{"type": "refusal", "refusal": "I can't help with that."}]}


@pytest.mark.parametrize(
    ("items", "fields"),
    [
        ([REFUSAL], {}),
        ([], {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}),
        ([vendors.said("It is")], {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}),
        ([vendors.said("word " * 7000)], {}),
    ],
    ids=["refusal", "empty", "filtered", "too long"],
)
def test_a_turn_without_a_decision_does_not_break_its_chain(in_front, chat, items, fields):
    chat.faults.append(vendors.response(items, **fields))
    reply = Responses(in_front()).create(False, input=[{"role": "developer", "content": POLICY}, *ASKED])
    assert reply.demur["id"] is None
    other = Responses(in_front())
    for _ in range(2):
        reply = other.create(False, input=QUESTION, previous_response_id=reply.id)
        assert reply.demur["findings"][0]["kind"] == "contradicted"


def test_a_turn_that_no_decision_can_erase_soon_stays_only_in_memory(in_front, chat, monkeypatch):
    monkeypatch.setattr(kept_turns, "KEPT_S", -1)
    one, other = Responses(in_front()), Responses(in_front())
    chat.faults.append(vendors.response([REFUSAL]))
    asked = {"input": QUESTION, "previous_response_id": one.create(False, input=QUESTION).id}
    assert other.create(False, **asked).demur["reason"] == "unseen_turns"
    assert one.create(False, **asked).demur["id"]


def test_a_chain_with_a_turn_that_demur_missed_stays_unscored(in_front, chat):
    client = Responses(in_front())
    after_unseen = client.create(False, input=QUESTION, previous_response_id="resp_unseen")
    chat.faults.append(vendors.response([{"id": "fs_1", "type": "file_search_call"}, vendors.said(RIGHT)]))
    for reply in (after_unseen, client.create(False, input=QUESTION)):
        assert client.create(False, input=QUESTION, previous_response_id=reply.id).demur["reason"] == "unseen_turns"


def test_turns_reach_another_gateway_and_are_erased_with_their_decision(in_front, tmp_path):
    one, other = in_front(), in_front()
    named = {"id": "msg_0", "role": "user", "content": f"I am Zebediah. {QUESTION}"}
    first = Responses(one).create(False, input=[named])
    second = Responses(other).create(False, input=QUESTION, previous_response_id=first.id)
    assert second.demur["id"]
    for each in (first, second):
        one.delete(f"/decisions/{each.demur['id']}").raise_for_status()
    assert not any(b"Zebediah" in each.read_bytes() for each in tmp_path.glob("demur.db*"))


def test_a_stream_that_is_cut_broken_or_at_odds_with_itself_is_not_accepted(in_front, chat):
    gateway = in_front()
    whole = json.loads(vendors.response([vendors.said(RIGHT)]).body)
    events, cut = (
        vendors.response_events(whole),
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
    )
    at_odds = [each | {"delta": " 90"} if each.get("delta") == " 30" else each for each in events]
    message_events = vendors.message_events(json.loads(vendors.message([{"type": "text", "text": RIGHT}]).body))
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    refund = vendors.response_events(whole | {"output": [vendors.function_call("refund", "{}")]})
    erase = vendors.function_call("erase", "")
    for path, sent in [
        ("responses", [{"type": "response.output_item.added", "item": erase}, *refund]),
        ("responses", [*refund[:-2], refund[-2] | {"item": erase}, refund[-1]]),
        ("responses", vendors.response_events(whole | cut)),
        ("responses", events[:-1]),
        ("responses", at_odds),
        ("responses", [{"type": "response.output_item.done", "item": vendors.function_call("pay", "{}")}, *events]),
        ("responses", vendors.response_events(whole | {"status": "failed", "error": {"message": "Oh."}})),
        ("messages", message_events[:-2]),
        ("messages", [*message_events[:-2], overloaded]),
    ]:
        chat.faults.append(vendors.stream_of(sent))
        body = {"model": "main", "stream": True, "instructions": POLICY, "input": QUESTION, "messages": ASKED}
        last = json.loads(gateway.post(f"/v1/{path}", json=body).text.rpartition("data: ")[2])
        assert last.get("response", last)["demur"]["reason"] == "reply_incomplete"


@pytest.mark.parametrize(
    ("path", "last_read", "server_goes_on"),
    [
        ("chat/completions", '"stop"', True),
        ("chat/completions", '"stop"', False),
        ("responses", "response.output_text.done", True),
        ("responses", "response.output_item.done", True),
        ("messages", "content_block_stop", True),
    ],
)
def test_an_answer_is_recorded_though_its_client_leaves_on_getting_it(
    in_front, chat, monkeypatch, path, last_read, server_goes_on
):
    gateway, has_left, notice = in_front(), threading.Event(), departure.departure

    async def noticed(receive):
        await notice(receive)
        has_left.set()

    async def stream():
        for each in map(event, events_of(path, WRONG)):
            yield each
            while last_read in each and not (server_goes_on and has_left.is_set()):  # noqa: ASYNC110 - another thread
                await asyncio.sleep(0.01)

    monkeypatch.setattr(departure, "departure", noticed)
    monkeypatch.setattr(exchange, "ENDING_GRACE_S", 600 if server_goes_on else 0.01)
    chat.faults.append(StreamingResponse(stream(), media_type="text/event-stream"))
    with gateway.stream("POST", f"/v1/{path}", json=request_to(path, stream=True)) as response:
        assert any(last_read in line for line in response.iter_lines())
    assert wait_until(gateway.claim, 30)["answer"] == WRONG


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("on_abstain", ["replace", "error"])
def test_an_error_with_status_200_reaches_the_caller_without_the_answer(in_front, chat, path, on_abstain):
    gateway = in_front(f'on_abstain = "{on_abstain}"')
    limited = {"message": "Slow down.", "code": 429}
    quoting = {"message": f"Failed at: {WRONG}", "type": "server_error", "failed_generation": WRONG}
    without_it = {"message": "Failed at: [withheld]", "type": "server_error"}
    answer = {
        "chat/completions": {"choices": [{"message": {"content": WRONG}}]},
        "responses": {"status": "failed", "output": [vendors.said(WRONG)]},
        "messages": {"content": [{"type": "text", "text": WRONG}]},
    }[path]
    broken_off = [*events_of(path, WRONG)[:-2], {"type": "error", "error": quoting}]
    for sent, status, error in [
        (vendors.JSONResponse({"error": limited}), 429, limited),
        (vendors.JSONResponse({"object": "error", **limited}), 429, limited),
        (vendors.JSONResponse({"error": "Slow down."}), 502, {"message": "Slow down."}),
        (vendors.JSONResponse(answer | {"error": quoting}), 502, without_it),
        (vendors.Response("".join(map(event, broken_off)), media_type="text/event-stream"), 502, without_it),
    ]:
        chat.faults.append(sent)
        assert gateway.call(f"/v1/{path}", request_to(path), status) == {"type": "error", "error": error}
    chat.fail(200, {"error": {"message": "Incorrect API key provided: sk-ab***yz", "code": 401}})
    assert "sk-ab" not in str(gateway.call(f"/v1/{path}", request_to(path), 401))


@pytest.mark.parametrize("path", ["responses", "messages"])
def test_a_replaced_stream_keeps_the_fields_of_its_ending(in_front, chat, path):
    events, kept = events_of(path, WRONG), {"service_tier": "flex", "novel": "harmless", "echo": WRONG}
    (events[-1]["response"] if path == "responses" else events[-2]).update(kept)
    chat.faults.append(vendors.stream_of(events))
    text = in_front('on_abstain = "replace"').post(f"/v1/{path}", json=request_to(path, stream=True)).text
    assert '"service_tier":"flex","novel":"harmless"' in text
    assert "90 days" not in text


def test_an_event_that_is_known_only_by_its_name_is_not_passed_on_unchecked(in_front, chat):
    events = vendors.message_events(json.loads(vendors.message([{"type": "text", "text": RIGHT}]).body))
    untyped = {"index": 0, "delta": {"type": "text_delta", "text": WRONG}}
    before, after = (vendors.stream_of(each).body.decode() for each in (events[:-3], events[-3:]))
    sent = f"{before}event: content_block_delta\ndata: {json.dumps(untyped)}\n\n{after}"
    chat.faults.append(vendors.Response(sent, media_type="text/event-stream"))
    assert Messages(in_front('on_abstain = "replace"')).ask(stream=True)[0] == "Ask a person."


def test_a_vendors_plain_names_work_with_no_configuration(serve, chat, monkeypatch):
    for vendor, url in (("OPENAI", f"{chat.url}/v1"), ("ANTHROPIC", chat.url)):
        monkeypatch.setenv(f"{vendor}_BASE_URL", url)
        monkeypatch.setenv(f"{vendor}_API_KEY", "the-operators")
    monkeypatch.setenv("DEMUR_GROUNDED", "never")
    gateway, chat.reply = serve(None), "Confidence: 0.9"
    assert Responses(gateway).ask(False, "gpt-5.4")[1]["model"] == "openai/gpt-5.4"
    assert Chats(gateway).ask(False, "claude-sonnet-5")[1]["model"] == "anthropic/claude-sonnet-5"
    client = Messages(gateway)
    client.sdk = client.sdk.with_options(default_headers={"anthropic-beta": "novel"})
    assert client.ask(False, "claude-sonnet-5")[1]["model"] == "anthropic/claude-sonnet-5"
    assert "novel" in [request.headers.get("anthropic-beta") for request, _ in chat.requests]
    with pytest.raises(openai.BadRequestError, match="use /v1/chat/completions, /v1/messages"):
        Responses(gateway).ask(False, "claude-sonnet-5")


def test_embeddings_go_unchanged_to_the_models_server(start, chat):
    sdk = Chats(start('profile.extra_body = {effort = "low"}')).sdk
    reply = sdk.embeddings.create(model="text-embedding-3-small", input=["a", "b"], encoding_format="float")
    assert [each.embedding for each in reply.data] == [[1.0, 0.5]] * 2
    assert chat.requests[0][1] == {"model": "text-embedding-3-small", "input": ["a", "b"], "encoding_format": "float"}


def test_a_batch_of_embeddings_has_a_limit_of_its_own(gateway, chat):
    batch = {"model": "text-embedding-3-small", "input": [[100_000] * 1000] * 1000}
    assert len(gateway.call("/v1/embeddings", batch)["data"]) == 1000
    refusal = gateway.call("/v1/embeddings", batch | {"input": ["word " * 1000] * 2000}, 413)
    assert "over 8 MiB" in refusal["error"]["message"]
    assert len(chat.requests) == 1


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("odd", ["\x00", "\ud83d"], ids=["NUL", "half a pair"])
def test_a_character_that_can_not_be_stored_leaves_a_turn_scorable(in_front, chat, path, odd):
    gateway, page = in_front(), f"Page{odd}1.\n{POLICY}"
    results = {
        "chat/completions": lambda text: {"role": "tool", "content": text},
        "responses": lambda text: {"type": "function_call_output", "output": text},
        "messages": lambda text: {"role": "user", "content": [{"type": "tool_result", "content": text}]},
    }
    turns = [{"role": "user", "content": f"Hi{odd}"}, *ASKED, results[path](page), results[path](json.dumps([odd]))]
    body = {"model": "main", "input" if path == "responses" else "messages": turns}
    decision = gateway.post(f"/v1/{path}", content=json.dumps(body)).json()["demur"]
    assert decision["findings"][0]["kind"] == "contradicted"
    evidence = decision["parts"][0]["evidence"][0]
    assert (evidence["start"], evidence["end"]) == (page.index(RIGHT), page.index(RIGHT) + len(RIGHT))
    assert chat.requests[0][1] == body | {"model": "some-model"}
    assert gateway.claim()["id"] == decision["id"]


@pytest.mark.parametrize("path", PATHS)
def test_so_does_one_in_the_answer(in_front, chat, path):
    gateway, events = in_front(), json.dumps(events_of(path, f"{WRONG} ODD")).replace("ODD", r"\u0000\ud83d")
    chat.faults.append(vendors.Response("".join(map(event, json.loads(events))), media_type="text/event-stream"))
    assert r"\u0000\ud83d" in gateway.post(f"/v1/{path}", json=request_to(path, stream=True)).text
    assert gateway.claim()["answer"] == f"{WRONG} \x1a\ufffd"
