"""The embedded engine, with a real model."""

import asyncio
import json
import math
import threading
from functools import cache

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from demur.api.proxy.events import EventReader
from demur.cases.options import read_task
from demur.core.errors import ConfigError, InputError, PromptTooLongError, UpstreamError
from demur.core.task import Message
from demur.models import embedded
from demur.models.base import Prompt, Settings
from demur.models.embedded.budget import TokenBudget
from demur.models.embedded.network import Network
from demur.models.embedded.vocabulary import Vocabulary
from demur.models.relay import Relay
from demur.signals.surrogate import prompts
from tests.conftest import GASES
from tests.doubles.vllm import SMALL_MODEL
from tests.test_scoring import metric

CONVOLVING = {"layer_types": ["conv", "full_attention"]}


@pytest.fixture(scope="module")
def model():
    return embedded.load(SMALL_MODEL)


def prompt(context=None):
    return prompts.choice_prompt(read_task(GASES["question"], GASES["choices"], context), None)


@pytest.fixture(scope="module")
def plain_probabilities():
    plain = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)

    @cache
    def of(text):
        return plain(**tokenizer(text, return_tensors="pt"), logits_to_keep=1).logits[0, -1].softmax(-1).tolist()

    return of


@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.08)])
async def test_probabilities_match_a_plain_forward_pass(monkeypatch, plain_probabilities, precision, tolerance):
    monkeypatch.setattr("demur.models.embedded.network.hardware", lambda: ("cpu", precision))
    model = embedded.load(SMALL_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    asked = [prompt(), prompt("Leaves are green. " * 120), prompt("Animals take in oxygen."), prompt("Helium!")]
    together = await asyncio.gather(*(model.score_letters(each, "ABCD") for each in asked))
    for each, scores in zip([*asked, asked[0]], [*together, await model.score_letters(asked[0], "ABCD")], strict=True):
        expected = plain_probabilities(each.text)
        for letter, value in scores.log_probabilities.items():
            assert math.exp(value) == pytest.approx(expected[tokenizer.convert_tokens_to_ids(letter)], abs=tolerance)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("llama", {}),
        ("qwen3", {}),
        ("gpt2", {}),
        ("bloom", {}),
        ("mistral", {"sliding_window": 4}),
        ("lfm2", CONVOLVING),
    ],
)
def test_endings_that_share_a_step_do_not_see_each_other(tmp_path, architecture, options):
    torch.manual_seed(0)
    shape = {"vocab_size": 99, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 64}
    plain = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **shape, **heads, **options)).eval()
    plain.save_pretrained(tmp_path)
    network, endings = Network(str(tmp_path), torch.float32), [[5, 6, 7, 8, 9, 10], [11], [12, 13, 14]]
    for prefix in ((), (3, 4, 20)):
        for ending, result in zip(endings, network.finish(prefix, endings), strict=True):
            expected = plain(torch.tensor([[*prefix, *ending]])).logits[0, -1].log_softmax(-1)
            assert torch.allclose(result, expected, atol=1e-4)


async def test_short_prompts_share_steps_and_overtake_a_long_one(model, monkeypatch):
    finish, batches, finished = Network.finish, [], []
    monkeypatch.setattr(Network, "finish", lambda *given: batches.append(len(given[-1])) or finish(*given))

    async def score(context):
        await model.score_letters(prompt(context), "AB")
        finished.append(context)

    long = "Leaves are green. " * 400
    await asyncio.gather(score(long), *(score(f"Passage {number}.") for number in range(6)))
    assert finished[-1] == long
    assert sum(batches) == 6 > len(batches)


async def test_long_prompts_are_admitted_by_their_tokens():
    budget, held, most, order = TokenBudget(100), 0, 0, []

    async def sequence(tokens):
        nonlocal held, most
        async with budget.hold(tokens):
            order.append(tokens)
            held += tokens
            most = max(most, held)
            await asyncio.sleep(0.001)
            held -= tokens

    sizes = [30, 31, 32, 90, 5, 6, 7, 8, 9, 100]
    await asyncio.gather(*map(sequence, sizes))
    assert most == 100
    assert order == sizes


def test_a_long_sequences_cache_takes_half_the_memory_and_gives_much_the_same():
    network, ids = Network(SMALL_MODEL, torch.float32), Vocabulary(SMALL_MODEL).as_text(prompt()).variable
    whole, compact = network.start((1, 2, 3), tokens=100), network.start((1, 2, 3), tokens=8000)
    difference = network.advance(whole, ids).exp() - network.advance(compact, ids).exp()
    assert difference.abs().max() < 0.02
    assert whole.layers[0].keys.nbytes == 2 * compact.layers[0].keys.nbytes


async def test_a_lazy_model_that_cannot_load_is_a_failed_signal(tmp_path):
    with pytest.raises(UpstreamError, match="could not be loaded"):
        await embedded.load(str(tmp_path), lazily=True).score_letters(prompt(), "AB")


async def test_a_reply_matches_plain_generation(model):
    plain = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    asked = Prompt("Be brief.\n\n", "What is the capital of France?")
    chat = [{"role": "user", "content": asked.text}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    expected = plain.generate(**inputs, max_new_tokens=6, do_sample=False)[0, inputs["input_ids"].shape[1] :]
    reply = await model.complete([Message("user", asked.text)], Settings(shared_prefix=asked.fixed))
    assert reply.text.startswith(tokenizer.decode(expected, skip_special_tokens=True))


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

    def as_chat(asked):
        return vocabulary.as_chat([Message("user", asked.text)], Settings(shared_prefix=asked.fixed))

    for encode in (vocabulary.as_text, as_chat):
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

    asked = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 4}
    chat.reply = "Confidence: 0.9"
    for name in ("embedded", "openai/gpt-4o"):
        assert gateway.call("/v1/chat/completions", asked | {"model": name})["demur"]["model"] == name
    keyless = gateway.call("/v1/chat/completions", asked | {"model": "anthropic/claude"}, 502)
    assert "ANTHROPIC_API_KEY" in keyless["error"]["message"]


async def test_a_chat_is_answered_alike_whole_and_streamed(model):
    async def relayed(**fields):
        messages = [{"role": "user", "content": "What is the capital of France?"}]
        return await model.relay(
            Relay("chat/completions", {"messages": messages, "temperature": 0, "max_tokens": 6, **fields})
        )

    whole = json.loads(await (await relayed(logprobs=True)).read())
    (choice,) = whole["choices"]
    text = choice["message"]["content"]
    assert choice["finish_reason"] == "length"
    assert "".join(each["token"] for each in choice["logprobs"]["content"]) == text
    assert whole["usage"]["completion_tokens"] == 6

    stop, stream, reader, deltas = text[6:14], await relayed(stream=True, stop=text[6:14]), EventReader(), []
    while arrived := await stream.read_some():
        deltas += (each.chunk["choices"][0]["delta"] for each in reader.feed(arrived) if each.chunk)
    assert "".join(each.get("content", "") for each in deltas) == text.partition(stop)[0]
    with pytest.raises(InputError, match="plain text only"):
        await relayed(response_format={"type": "json_object"})
