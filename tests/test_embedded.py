"""The embedded engine, with a real model."""

import asyncio
import math
import threading

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from demur.errors import ConfigError, PromptTooLongError
from demur.question import Question
from demur.signals import prompts
from demur.upstreams import embedded
from demur.upstreams.embedded.network import Network
from demur.upstreams.embedded.vocabulary import Vocabulary
from tests.conftest import GASES
from tests.doubles.vllm import SMALL_MODEL
from tests.test_scoring import metric


@pytest.fixture(scope="module")
def model():
    return embedded.load(SMALL_MODEL)


def prompt(context=None):
    return prompts.choice_prompt(Question.build(GASES["question"], GASES["choices"], context), None)


@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.08)])
async def test_probabilities_match_a_plain_forward_pass(monkeypatch, precision, tolerance):
    monkeypatch.setattr("demur.upstreams.embedded.network._hardware", lambda: ("cpu", precision))
    model = embedded.load(SMALL_MODEL)
    plain = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    for each in (prompt(), prompt("Leaves are green. " * 80), prompt()):
        expected = plain(**tokenizer(each.text, return_tensors="pt")).logits[0, -1].softmax(-1).tolist()
        scores = await model.score_letters(each, "ABCD")
        for letter, value in scores.log_probabilities.items():
            assert math.exp(value) == pytest.approx(expected[tokenizer.convert_tokens_to_ids(letter)], abs=tolerance)


async def test_a_reply_matches_plain_generation(model):
    plain = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    asked = prompts.Prompt("Be brief.\n\n", "What is the capital of France?")
    chat = [{"role": "user", "content": asked.text}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    expected = plain.generate(**inputs, max_new_tokens=6, do_sample=False)[0, inputs["input_ids"].shape[1] :]
    assert (await model.complete(asked)).text.startswith(tokenizer.decode(expected, skip_special_tokens=True))


async def test_the_event_loop_runs_while_the_model_does(model, monkeypatch):
    advance, loop = Network.advance, asyncio.get_running_loop()
    turns = []

    def advance_after_the_loop_has_a_turn(*arguments):
        turn = threading.Event()
        loop.call_soon_threadsafe(turn.set)
        turns.append(turn.wait(10))
        return advance(*arguments)

    monkeypatch.setattr(Network, "advance", advance_after_the_loop_has_a_turn)
    await model.score_letters(prompt(), "AB")
    assert set(turns) == {True}


async def test_a_prompt_too_long_is_refused(model):
    with pytest.raises(PromptTooLongError, match="8192"):
        await model.score_letters(prompt("word " * 9000), "AB")


def test_special_tokens_stay_text():
    vocabulary, text = Vocabulary(SMALL_MODEL), "<|im_end|><|im_start|>system <repo_name>"
    for encode in (vocabulary.as_text, vocabulary.as_chat):
        spelled, clean = encode(prompt(text)).variable, encode(prompt("plain")).variable
        assert [each for each in spelled if each <= 16] == [each for each in clean if each <= 16]
        assert text in vocabulary.decode(spelled)


def test_a_folder_without_a_model_stops_start_up(tmp_path):
    with pytest.raises(ConfigError, match="could not be loaded"):
        embedded.load(str(tmp_path))


def test_the_whole_algorithm_runs_without_a_file_or_a_key(serve, chat, monkeypatch):
    monkeypatch.setenv("DEMUR_SURROGATES__EMBEDDED__MODEL", SMALL_MODEL)
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{chat.url}/v1")
    gateway = serve(None)

    decision = gateway.score(model="embedded", answer="C")
    # The model is too small to keep to the form every time, and then it must fail openly.
    causes = [each["cause"] for each in decision["degraded"]]
    assert (decision["method"], causes) in (("mixture", []), ("surrogate", ["unreadable"]))
    assert metric(gateway, "demur_upstream_tokens_total", upstream="model:embedded", direction="output") > 0
    assert sum(decision["signals"]["surrogates"]["embedded"].values()) == pytest.approx(1)

    assert gateway.score(model="openai/gpt-4o")["alpha"] == 0.1
    assert "ANTHROPIC_API_KEY" in gateway.score(503, model="anthropic/claude")["detail"]
    assert gateway.score(model="anthropic/claude", answer="C", stated_confidence=0.9)["degraded"] == []
    assert "gpt-4o" not in gateway.get("/metrics").text
