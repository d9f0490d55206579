"""The embedded surrogate through HTTP, beside plain transformers and the bound set by the machine's matrix rate.

    python -m bench.embedded QUESTIONS.jsonl [--first 100]

For a CPU, and Linux for the memory figure. The comparison with fp32 needs 11 GB.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.questions import LETTERS, Row, lines
from bench.servers import demur, memory_mb
from demur import Client
from demur.cases.options import read_task
from demur.config import DEFAULT_MODEL
from demur.models.embedded import network, onednn
from demur.models.embedded.vocabulary import Vocabulary
from demur.signals.surrogate.prompts import choice_prompt

CONFIG = 'cache_ttl_s = 0\n[surrogates.embedded]\nkind = "embedded"'
TOGETHER = 16
LONG_PASSAGE = "The committee met again on the next morning. " * 450
T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


@torch.inference_mode()
def matrix_rate(precision: torch.dtype) -> float:
    """Operations a second: the best of PyTorch's own product and oneDNN's, on a large layer."""
    plain = torch.nn.Linear(2048, 8192, bias=False, dtype=precision)
    packed, inputs = torch.nn.Sequential(plain), torch.randn(1024, 2048, dtype=precision)
    onednn.take_over(packed)
    seconds = min(timed(partial(layer, inputs))[1] for layer in (plain, packed) for _ in range(30))
    return 2 * len(inputs) * plain.weight.numel() / seconds


class Plain:
    """The usual way: one forward pass over the whole prompt, for one question at a time."""

    def __init__(self, precision: torch.dtype) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
        self._model = AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL, dtype=precision)
        self.weights = self._model.num_parameters(exclude_embeddings=True)
        self.read(["Warm up."])

    @torch.inference_mode()
    def read(self, texts: list[str]) -> torch.Tensor:
        ids = self._tokenizer.convert_tokens_to_ids(list(LETTERS))
        outputs = (self._model(**self._tokenizer(text, return_tensors="pt"), logits_to_keep=1) for text in texts)
        return torch.stack([output.logits[0, -1, ids].float().softmax(-1) for output in outputs])


def through_http(rows: list[Row]) -> tuple[dict[str, float], torch.Tensor]:
    """Questions a second, by how many arrive together, and the probabilities of every run."""
    rates, runs = {}, []
    with demur(CONFIG) as gateway, Client(gateway.url) as client, ThreadPoolExecutor(TOGETHER) as threads:

        def score(row: Row, context: str | None = None) -> list[float]:
            decision = client.score(row["question"], choices=row["choices"], answer="(A)", context=context)
            return [decision.signals.surrogates["embedded"][letter] for letter in LETTERS]

        def score_all(each: Callable[..., Iterable[list[float]]]) -> list[list[float]]:
            return list(each(score, rows))

        score(rows[0])
        for name, each in (("one at a time", map), (f"{TOGETHER} at a time", threads.map)):
            probabilities, seconds = timed(partial(score_all, each))
            rates[name] = len(rows) / seconds
            runs.append(probabilities)
        print(f"peak memory: {memory_mb(gateway, 'VmHWM') * 2**20 / 1e9:.1f} GB")

        _, alone = timed(partial(score, rows[0]))
        long, waits = threads.submit(timed, partial(score, rows[0], LONG_PASSAGE)), []
        while not long.done():
            waits.append(timed(partial(score, rows[0]))[1])
        print(
            f"a short question: {alone:.1f} s alone, at worst {max(waits):.1f} s beside one of {long.result()[1]:.0f} s"
        )
    return rates, torch.tensor(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--first", type=int, default=100)
    arguments = parser.parse_args()

    # The service pools the probabilities of options that repeat a text, and plain transformers would not.
    rows = [row for row in lines(arguments.questions) if len(set(row["choices"])) == 4][: arguments.first]
    prompts = [choice_prompt(read_task(row["question"], row["choices"]), None) for row in rows]
    vocabulary, (_, precision) = Vocabulary(DEFAULT_MODEL), network.hardware()
    tokens = sum(len(vocabulary.as_text(prompt).variable) for prompt in prompts) / len(rows)
    rates, probabilities = through_http(rows)

    plain, operations = Plain(precision), matrix_rate(precision)
    bound = operations / (2 * plain.weights * tokens)
    usual = len(rows) / timed(partial(plain.read, [prompt.text for prompt in prompts]))[1]
    print(f"{precision}: {operations / 1e9:.0f} GFLOPS and {tokens:.0f} new tokens bound it at {bound:.2f} a second")
    print(f"plain transformers: {usual:.2f} a second")
    for name, rate in rates.items():
        print(f"Demur, {name}: {rate:.2f} a second, {rate / usual:.2f} times plain, {rate / bound:.0%} of the bound")

    del plain
    exact = network.Network(DEFAULT_MODEL, torch.float32)
    ids = [vocabulary.letter_ids[letter] for letter in LETTERS]
    reference = [
        exact.finish(each.fixed, [each.variable])[0][ids].softmax(-1) for each in map(vocabulary.as_text, prompts)
    ]
    print(f"largest difference from fp32: {(probabilities - torch.stack(reference)).abs().max():.3f}")


if __name__ == "__main__":
    main()
