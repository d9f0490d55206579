"""LiteLLM's generic guardrail: its two calls by hand, and then a real LiteLLM proxy configured as the docs say."""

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
            return body["messages"][0]["content"].removeprefix("Say: ")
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


def test_only_doubted_texts_are_replaced_and_a_doubted_tool_call_is_blocked(start):
    gateway = start(f'{JUDGED}on_abstain = "replace"\ngrounded = "never"')
    before(gateway)
    assert after(gateway, texts=[RIGHT, WRONG])["texts"] == [RIGHT, "Ask a person."]
    call = {"function": {"name": "book", "arguments": '{"city": "Sydney"}'}}
    assert after(gateway, tool_calls=[call])["action"] == "BLOCKED"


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


def documented_guardrail(name, url):
    (guardrail,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["guardrails"]
    settings = guardrail["litellm_params"] | {"api_base": url, "default_on": False}
    settings["additional_provider_specific_params"] = {"model": name}
    if name == "replacing":
        del settings["streaming_buffer_until_moderated"]
        settings["streaming_transform_mode"] = "incremental_diff"
    return {"guardrail_name": name, "litellm_params": settings}


def test_a_real_litellm_passes_blocks_and_replaces(start, chat, tmp_path):
    need(python := programs.find_client("litellm"), "needs LiteLLM")
    replacing = f'[models.replacing]\nprovider = "openai"\nmodel = "some-model"\nbase_url = "{chat.url}/v1"\n{JUDGED}'
    gateway = start(f'{JUDGED}{replacing}on_abstain = "replace"', KEYS)
    model = {"model": "openai/answering", "api_base": f"{chat.url}/v1", "api_key": "unused"}
    settings = {
        "model_list": [{"model_name": "chat", "litellm_params": model}],
        "guardrails": [documented_guardrail(name, str(gateway.base_url)) for name in ("main", "replacing")],
        "general_settings": {"master_key": "sk-of-this-test"},
    }
    (tmp_path / "litellm.yaml").write_text(yaml.safe_dump(settings))
    url = f"http://127.0.0.1:{(port := free_port())}"

    def ask(guardrail, answer, stream):
        messages = [{"role": "user", "content": f"Say: {answer}"}]
        body = {"model": "chat", "messages": messages, "stream": stream, "guardrails": [guardrail]}
        headers = {"authorization": "Bearer sk-of-this-test"}
        return httpx.post(f"{url}/v1/chat/completions", json=body, headers=headers, timeout=120)

    command = [python.with_name("litellm"), "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]
    environment = CLIENT_ENVIRONMENT | {"DEMUR_KEY": "a"}
    with running(command, f"{url}/health/liveliness", env=environment, stdout=subprocess.DEVNULL):
        for stream in (False, True):
            for guardrail in ("main", "replacing"):
                assert "Canberra" in ask(guardrail, RIGHT, stream).text
                doubted = ask(guardrail, WRONG, stream)
                assert "Sydney" not in doubted.text
                assert "Ask a person." in doubted.text
                assert ('"error"' in doubted.text) == (guardrail == "main")
    assert 'demur_confidence_count{model="main"} 4' in gateway.get("/metrics").text
    assert 'demur_confidence_count{model="replacing"} 4' in gateway.get("/metrics").text
    assert gateway.call("/reviews/claim", {}, headers={"x-api-key": "a"})["answer"] == WRONG
