"""The embedded checker, with tiny models of random weights. tests/test_grounding.py runs the real one."""

import asyncio
import os
import subprocess
import sys
import threading

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from demur.core.errors import ConfigError, PromptTooLongError, UpstreamError
from demur.models.checker import DEFAULT_CHECKER, Pair, encoder_named
from demur.models.embedded import int8
from demur.models.embedded.checker import EmbeddedChecker
from demur.models.embedded.classifier import Classifier
from demur.models.embedded.stored_rows import StoredRows
from demur.runtime.fairness import current_caller
from demur.runtime.threads import in_thread, stop_if_abandoned
from tests.doubles.vllm import SMALL_MODEL

POLICY = "Returns are accepted within 30 days of delivery."
RIGHT, WRONG = Pair(POLICY, "You can return it within 30 days."), Pair(POLICY, "You have 90 days.")
# Past 128 tokens DeBERTa's distances share buckets.
LONG = Pair("The shop sells lamps and chairs. " * 24 + POLICY, "The shop sells tables.")
NLI_LABELS = ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(DEFAULT_CHECKER)


@pytest.fixture(scope="module")
def save_tiny_model(tmp_path_factory, tokenizer):
    def save(labels, config=None):
        torch.manual_seed(0)
        config = config or AutoConfig.for_model("bert", vocab_size=len(tokenizer))
        sizes = {"hidden_size": 16, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
        config.update(sizes | {"id2label": dict(enumerate(labels)), "label2id": None, "initializer_range": 0.3})
        folder = tmp_path_factory.mktemp("model")
        AutoModelForSequenceClassification.from_config(config).half().save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return save


@pytest.fixture(scope="module")
def tiny_model(save_tiny_model):
    return save_tiny_model(NLI_LABELS)


@pytest.fixture(scope="module")
def tiny(tiny_model):
    checker = EmbeddedChecker(encoder_named(tiny_model))
    yield checker
    checker.close()


@pytest.fixture
def batches(monkeypatch):
    """The lengths of the pairs in each batch that reaches a model."""
    seen, classify = [], Classifier.classify

    def recording(self, batch):
        seen.append([len(pair) for pair in batch])
        return classify(self, batch)

    monkeypatch.setattr(Classifier, "classify", recording)
    return seen


@torch.inference_mode()
def plain_probabilities(name, tokenizer, pairs):
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
    logits = [model(**tokenizer(each.premise, each.hypothesis, return_tensors="pt")).logits for each in pairs]
    return torch.cat(logits).softmax(-1)


def test_the_lean_deberta_agrees_with_plain_transformers_whatever_its_batch(save_tiny_model, tokenizer):
    name = save_tiny_model(NLI_LABELS, AutoConfig.from_pretrained(DEFAULT_CHECKER, pooler_hidden_size=16))
    pairs = [RIGHT, LONG, WRONG]
    expected = plain_probabilities(name, tokenizer, pairs)[:, 2].tolist()
    assert max(expected) - min(expected) > 0.01

    exact = Classifier(encoder_named(name), exact=True)
    assert [each.supports for each in exact.classify(exact.encode(pairs))] == pytest.approx(expected, abs=1e-4)

    fastest = Classifier(encoder_named(name))
    together, (alone,) = fastest.classify(fastest.encode(pairs)), fastest.classify(fastest.encode([WRONG]))
    assert alone.supports == pytest.approx(together[2].supports, abs=1e-5)


def test_stored_rows_are_those_of_the_table(tmp_path):
    table = torch.arange(24.0).view(6, 4).half()
    save_file({"before": torch.ones(3), "table": table}, tmp_path / "model.safetensors")
    assert StoredRows(tmp_path / "model.safetensors", "table")([5, 0, 5]).equal(table[[5, 0, 5]])
    with pytest.raises(ValueError, match="F32"):
        StoredRows(tmp_path / "model.safetensors", "before")


def test_int8_keeps_small_weights_beside_a_huge_one():
    if not int8.is_supported():
        pytest.skip("needs an x86 processor with AVX2")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(200, 64).requires_grad_(False), torch.randn(21, 200)
    linear.weight[:, 7] = 20
    assert (int8.Int8Linear(linear)(inputs) - linear(inputs)).abs().max() < 0.05


async def test_another_architecture_is_read_in_its_own_order_of_labels(tiny, tiny_model, tokenizer):
    pairs = [LONG, RIGHT, WRONG]
    expected = plain_probabilities(tiny_model, tokenizer, pairs)
    verdicts = await tiny.judge(pairs)
    assert [each.supports for each in verdicts] == pytest.approx(expected[:, 2].tolist(), abs=1e-4)
    assert [each.contradicts for each in verdicts] == pytest.approx(expected[:, 0].tolist(), abs=1e-4)


async def test_a_model_that_is_not_for_nli_is_refused(save_tiny_model):
    with pytest.raises(ConfigError, match="its labels are negative, positive"):
        await EmbeddedChecker(encoder_named(save_tiny_model(["negative", "positive"]))).check()


async def test_nothing_loads_until_it_is_needed(tmp_path):
    checker = EmbeddedChecker(encoder_named(str(tmp_path)))
    assert await checker.judge([]) == []
    with pytest.raises(ConfigError, match="could not be loaded"):
        await checker.judge([RIGHT])


def test_importing_brings_no_pytorch_or_numpy():
    modules = "demur.models.embedded.checker, demur.signals.grounding.checking, demur.cases.parts"
    code = f"import sys, {modules}; assert not {{'torch', 'numpy'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})


async def test_a_pair_that_is_too_long_fails_alone_and_is_not_cut(tiny):
    too_long, other = await asyncio.gather(
        tiny.judge([Pair(POLICY * 80, "Yes.")]), tiny.judge([RIGHT]), return_exceptions=True
    )
    assert isinstance(too_long, PromptTooLongError)
    assert len(other) == 1


async def test_odd_text_is_judged(tiny):
    assert len(await tiny.judge([Pair("", ""), Pair("half an emoji \ud83d", "[SEP]")])) == 2


async def test_requests_share_batches_that_are_bounded_by_tokens(tiny, batches):
    await asyncio.gather(*(tiny.judge([pair]) for pair in [RIGHT] * 40 + [LONG] * 6))
    assert len(batches) < 20
    assert all(max(batch) * len(batch) <= 512 for batch in batches)


async def test_a_large_request_does_not_hold_up_a_small_one_and_stops_when_cancelled(tiny, batches):
    large = asyncio.create_task(tiny.judge([LONG] * 200))
    await asyncio.sleep(0)
    await tiny.judge([RIGHT])
    assert not large.done()
    large.cancel()
    await tiny.judge([RIGHT] * 100)
    assert sum(length > 100 for batch in batches for length in batch) < 20


async def test_keys_take_turns_however_many_requests_one_has_sent(tiny, batches):
    async def ask(key, pair):
        current_caller.set(key)
        await tiny.judge([pair] * 3)

    flood = [asyncio.create_task(ask("flood", LONG)) for _ in range(50)]
    await asyncio.sleep(0)
    await ask("quiet", LONG)
    assert sum(each.done() for each in flood) < 5
    await asyncio.gather(*flood)


def test_the_checker_and_the_surrogate_load_at_the_same_time(tiny_model):
    code = f"""
import asyncio
from demur.models import embedded
from demur.models.checker import encoder_named
from demur.models.embedded.checker import EmbeddedChecker

async def both():
    checker = EmbeddedChecker(encoder_named({tiny_model!r}))
    await asyncio.gather(checker.check(), asyncio.to_thread(embedded.load, {SMALL_MODEL!r}))

asyncio.run(both())
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})


async def test_work_in_a_thread_stops_when_its_caller_leaves():
    started, stopped = threading.Event(), threading.Event()

    def work():
        started.set()
        try:
            while True:
                stop_if_abandoned()
        finally:
            stopped.set()

    waiting = asyncio.create_task(in_thread(work))
    await asyncio.to_thread(started.wait)
    waiting.cancel()
    assert await asyncio.to_thread(stopped.wait, 60)


async def test_a_pair_that_breaks_the_model_fails_only_its_own_request(tiny, monkeypatch):
    classify = Classifier.classify

    def fragile(self, batch):
        if any(len(pair) < 8 for pair in batch):
            raise RuntimeError("out of memory")
        return classify(self, batch)

    monkeypatch.setattr(Classifier, "classify", fragile)
    requests = [[RIGHT], [WRONG], [Pair("a", "b")], [RIGHT]]
    outcomes = await asyncio.gather(*map(tiny.judge, requests), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [list, list, UpstreamError, list]
