"""LiteLLM's generic guardrail: its two calls by hand, and then a real LiteLLM proxy configured as the docs say."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from tests import programs
from tests.conftest import need
from tests.servers import free_port, running
from tests.test_recipes import CLIENT_ENVIRONMENT

PATH = "/beta/litellm_basic_guardrail_api"
PAGE = (Path(__file__).parents[1] / "docs" / "proxy.md").read_text()
MESSAGES = [{"role": "user", "content": "What is the capital of Australia?"}]
RIGHT, WRONG = "It is Canberra, which lies inland, between two larger cities.", "It is Sydney, as all the world knows."
KEYS = '\nkeys.a = {key_env = "KEY_A", roles = ["score", "review"]}\nkeys.b = {key_env = "KEY_B", roles = ["score"]}'
JUDGED = 'method = "linguistic"\nabstain_message = "Ask a person."\n'


@pytest.fixture(autouse=True)
def _judge(chat, monkeypatch):
    monkeypatch.setenv("KEY_A", "a")
    monkeypatch.setenv("KEY_B", "b")

    def reply(body):
        if body["model"] != "some-model":  # LiteLLM's own call, which names the answer to give
            return RIGHT if "Canberra" in str(body) else WRONG
        parts = body["messages"][0]["content"].partition("\nPart 1:")[2]  # the rest of the reply is shown before them
        return "Confidence: 0.1" if "Sydney" in parts else "Confidence: 0.95"

    chat.reply = reply


def before(gateway, key="a", expect=200, **fields):
    body = {"input_type": "request", "litellm_call_id": "1", "model": "main", "structured_messages": MESSAGES}
    return gateway.call(PATH, body | fields, expect, {"x-api-key": key})


def after(gateway, key="a", **fields):
    body = {"input_type": "response", "litellm_call_id": "1", "model": "some-model-0613", "texts": [RIGHT]}
    return gateway.call(PATH, body | fields, headers={"x-api-key": key})


def test_the_two_calls_are_joined_across_gateways_for_one_key_only(database, start):
    first, second = start(JUDGED, KEYS), start(JUDGED, KEYS)
    assert before(first)["action"] == "NONE"
    assert after(second, key="b")["action"] == "BLOCKED"
    passed = after(second)
    assert passed["action"] == "NONE"
    stored = second.call(f"/decisions/{passed['demur']['id']}", headers={"x-api-key": "a"})
    assert stored["question"] == MESSAGES[0]["content"]
    assert after(second, texts=[WRONG])["blocked_reason"].startswith("Ask a person.")


def test_without_stored_text_the_question_is_not_in_the_ledger(start, tmp_path):
    gateway = start(JUDGED, "ledger.store_text = false")
    before(gateway)
    assert not any(b"Australia" in each.read_bytes() for each in tmp_path.glob("demur.db*"))
    assert after(gateway)["action"] == "NONE"


def test_a_doubted_text_or_call_is_blocked_even_where_the_proxy_would_replace_it(start):
    gateway = start(f'{JUDGED}on_abstain = "replace"\ngrounded = "never"')
    before(gateway)
    assert after(gateway, texts=[RIGHT, WRONG])["blocked_reason"].startswith("Ask a person.")
    for city, action in (("Sydney", "BLOCKED"), ("Canberra", "NONE")):
        function = {"function": {"name": "book", "arguments": f'{{"city": "{city}"}}'}}
        for call in (function, {"function": None, "custom": {"name": "book", "input": f"Book {city}."}}):
            assert after(gateway, texts=[], tool_calls=[call])["action"] == action


def test_an_image_that_no_signal_saw_is_blocked_and_a_wrong_setting_is_named(start):
    gateway = start(JUDGED)
    before(gateway, images=["data:image/png;base64,AAAA"])
    unscored = after(gateway)
    assert unscored["action"] == "BLOCKED"
    assert unscored["demur"]["reason"] == "unseen_content"
    assert (
        "did you mean 'main'"
        in before(gateway, expect=422, additional_provider_specific_params={"model": "mian"})["detail"]
    )


def test_characters_that_can_not_be_stored_block_nothing(start):
    gateway, odd = start(JUDGED), "\x00\ud83d"
    asked = {
        "input_type": "request",
        "texts": [odd],
        "structured_messages": [{"role": "user", "content": odd}, *MESSAGES],
    }
    for body in (asked, {"input_type": "response", "texts": [RIGHT + odd]}):
        sent = json.dumps(body | {"litellm_call_id": "1", "model": "main"})
        assert gateway.post(PATH, content=sent).json()["action"] == "NONE"


def documented_guardrail(name, url):
    (guardrail,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["guardrails"]
    settings = guardrail["litellm_params"] | {"api_base": url, "default_on": False}
    settings["additional_provider_specific_params"] = {"model": name}
    return {"guardrail_name": name, "litellm_params": settings}


def test_a_real_litellm_passes_and_blocks_on_every_protocol(start, chat, tmp_path):
    need(python := programs.find_client("litellm"), "needs LiteLLM")
    gateway = start(f'{JUDGED}on_abstain = "replace"', KEYS)
    models = {"chat": ("openai/answering", f"{chat.url}/v1"), "claude": ("anthropic/answering", chat.url)}
    settings = {
        "model_list": [
            {"model_name": name, "litellm_params": {"model": model, "api_base": base, "api_key": "unused"}}
            for name, (model, base) in models.items()
        ],
        "guardrails": [documented_guardrail("main", str(gateway.base_url))],
        "general_settings": {"master_key": "sk-of-this-test"},
    }
    (tmp_path / "litellm.yaml").write_text(yaml.safe_dump(settings))
    url = f"http://127.0.0.1:{(port := free_port())}"

    def ask(path, answer, stream):
        messages = [{"role": "user", "content": f"Say: {answer}"}]
        body = {
            "chat/completions": {"model": "chat", "messages": messages},
            "responses": {"model": "chat", "input": messages},
            "messages": {"model": "claude", "messages": messages, "max_tokens": 99},
        }[path] | {"stream": stream, "guardrails": ["main"]}
        return httpx.post(
            f"{url}/v1/{path}", json=body, headers={"authorization": "Bearer sk-of-this-test"}, timeout=120
        )

    command = [python.with_name("litellm"), "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]
    environment = CLIENT_ENVIRONMENT | {"DEMUR_KEY": "a"}
    with running(command, f"{url}/health/liveliness", env=environment, stdout=subprocess.DEVNULL):
        for path, stream in itertools.product(("chat/completions", "responses", "messages"), (False, True)):
            assert "Canberra" in ask(path, RIGHT, stream).text, (path, stream)
            doubted = ask(path, WRONG, stream)
            assert "Sydney" not in doubted.text, (path, stream)
            assert "Ask a person." in doubted.text, (path, stream)
    assert 'demur_confidence_count{model="main"} 12' in gateway.get("/metrics").text
    assert gateway.call("/reviews/claim", {}, headers={"x-api-key": "a"})["answer"] == WRONG
