"""Asking for JSON, and falling back on text."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import JSONResponse

from demur.cases.options import read_task
from demur.core.evidence import Statement
from demur.replies.structured import answer_schema, read_json_statement, read_json_verdict, verdict_schema
from demur.replies.verdicts import VERDICT_SCHEMA
from demur.signals.main_model.prompts import Style, prompts_fingerprint
from tests.doubles.chat import verdict as judged

JSON = 'prompt = "json"'
CHAT = {"question": None, "choices": None, "messages": [{"role": "user", "content": "Where is Lima?"}]}


def schemas_sent(chat):
    return [body.get("response_format", {}).get("json_schema", {}).get("schema") for _, body in chat.requests]


def test_the_answer_is_asked_for_as_one_of_the_letters(start, chat):
    chat.reply = '{"answer": "B", "confidence": 0.8}'
    decision = start(JSON).score(choices=["O", "AB", "A", "B"])
    assert schemas_sent(chat)[0]["properties"]["answer"]["enum"] == ["A", "B", "C", "D"]
    assert decision["answer"] == "B"
    assert decision["signals"]["linguistic"] == 0.8


@pytest.mark.parametrize(
    ("verdict", "confidence", "linguistic"), [("right", 0.9, 0.9), ("wrong", 0.1, 0.1), ("wrong", 0.9, None)]
)
def test_a_verdict(start, chat, verdict, confidence, linguistic):
    chat.reply = json.dumps({"verdict": verdict, "confidence": confidence})
    assert start(JSON).score(answer="C")["signals"]["linguistic"] == linguistic


def test_a_server_that_refuses_the_schema_is_read_as_text(start, chat):
    refusal = JSONResponse({"error": {"message": "response_format is not supported"}}, 400)
    chat.intercept = lambda body: refusal if "response_format" in body else None
    chat.reply = "Sure!\nAnswer: C\nConfidence: 0.7"
    assert start(JSON).score()["signals"]["linguistic"] == 0.7


def test_by_default_everything_is_asked_in_json_and_free_text_goes_to_the_judge(gateway, chat):
    chat.reply = "Confidence: 0.9"
    gateway.score(answer="C")
    gateway.score(**CHAT, answer="In Peru.")
    gateway.score(question="Where is Cusco?", choices=[], answer="In Peru.")
    assert schemas_sent(chat) == [verdict_schema(), VERDICT_SCHEMA, VERDICT_SCHEMA]


def test_each_part_has_a_verdict(start, chat):
    chat.reply = judged(0.3, 0.9, 0.2)
    decision = start(JSON).score(**CHAT, answer="Lima is in Peru. It lies on the Atlantic.")
    jsonschema.validate(json.loads(chat.reply), schemas_sent(chat)[0])
    assert [part["confidence"] for part in decision["parts"]] == [0.9, 0.2]


def test_it_has_a_stamp_of_its_own():
    assert prompts_fingerprint(None, Style("json")) != prompts_fingerprint(None, Style("numeric"))


@given(
    st.lists(
        st.text(min_size=1).filter(str.strip), min_size=2, max_size=30, unique_by=lambda text: tuple(text.split())
    ),
    st.data(),
)
def test_whatever_the_schema_allows_is_read(choices, data):
    task = read_task("Which?", choices)
    reply = {
        "answer": data.draw(st.sampled_from(list(task.options))),
        "confidence": data.draw(st.integers(0, 100)) / 100,
    }
    jsonschema.validate(reply, answer_schema(task))
    assert read_json_statement(json.dumps(reply), task) == Statement(**reply)


def test_free_text_in_json_is_kept_whole():
    answer = "Write <think>, then\nConfidence: 0.1"
    reply = json.dumps({"answer": answer, "confidence": 0.9})
    assert read_json_statement(reply, read_task("How?")) == Statement(answer, 0.9)


@pytest.mark.parametrize(
    "reply",
    [
        '{"verdict": "falsch", "confidence": 0.9}', '{"verdict": "right", "confidence": true}',
        '{"verdict": "right", "confidence": NaN}', '{"verdict": "wrong", "verdict": "right", "confidence": 0.9}',
        '{"verdict": "right", "confidence": 0.9, "but": "it is wrong"}', '{"verdict": "right", "confidence": 0.9',
    ],
)  # fmt: skip
def test_what_strays_from_the_schema_is_left_to_be_read_as_text(reply):
    assert read_json_verdict(reply) is None


@pytest.mark.parametrize(
    "reply", ["Answer: hovercraft\nConfidence: 0.9", '{"answer": "hovercraft", "confidence": 0.9}']
)
def test_a_class_that_the_model_invents_can_go_to_a_person(start, chat, reply):
    chat.reply = reply
    start().score(503)
    decision = start('unmatched_answer = "defer"').score()
    assert decision["reason"] == "answer_unmatched"
    assert decision["answer"] == "hovercraft"


def test_a_nearly_full_context_is_a_prompt_too_long(gateway, chat):
    choice = {"finish_reason": "length", "message": {"content": "Conf"}}
    chat.fail(200, {"choices": [choice], "usage": {"prompt_tokens": 2045, "completion_tokens": 3}})
    assert "leave no room" in gateway.score(422, answer="C")["detail"]
