"""The embedded checker beside plain transformers, the cost of a longer context, and the memory under load.

    python -m bench.checker rate DATA
    python -m bench.checker context DATA
    python -m bench.checker memory DATA

Set OMP_NUM_THREADS=1 for the figures of one core. CPU time is given too, since other load distorts it less.
"""

import argparse
import asyncio
import resource
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from bench.grounding_data import Example, read_examples
from demur.fitting.metrics import measure
from demur.models.checker import DEFAULT_CHECKER, Entailment, Pair
from demur.models.embedded.checker import EmbeddedChecker
from demur.models.embedded.classifier import find_labels
from demur.signals.grounding.checking import find_support
from demur.signals.grounding.signal import Grounding

Judge = Callable[[Sequence[Pair]], Awaitable[Sequence[Entailment]]]
MAX_PASSAGE_CHARS = 400_000


@dataclass(frozen=True)
class InEnglish:
    ask: Judge
    languages = ("en",)

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        return await self.ask(pairs)


_LONGER = 10
_CONCURRENT = 16


@dataclass
class Clock:
    cpu_s: float = 0.0
    wall_s: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        cpu, wall = time.process_time(), time.perf_counter()
        yield
        self.cpu_s += time.process_time() - cpu
        self.wall_s += time.perf_counter() - wall

    def per(self, count: int) -> str:
        return f"{self.cpu_s / count:.3f} s of CPU and {self.wall_s / count:.3f} s on the clock"


class PlainChecker:
    """transformers as its docs have it, in fp32. One pair at a time is its fastest on a CPU: nothing is padded."""

    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()
        self._supporting, _ = find_labels(self._model.config.id2label)

    async def judge(self, pairs: Sequence[Pair]) -> list[Entailment]:
        with torch.inference_mode():
            inputs = [self._tokenizer(pair.premise, pair.hypothesis, return_tensors="pt") for pair in pairs]
            rows = [self._model(**each).logits[0].softmax(-1) for each in inputs]
        return [Entailment(float(row[self._supporting]), 0.0) for row in rows]


async def confidence(example: Example, passages: Sequence[str], judge: Judge) -> float:
    grounded = Grounding.of(await find_support(replace(example, passages=tuple(passages)).case, InEnglish(judge)))
    return 0.5 if grounded.confidence is None else grounded.confidence


async def rate(examples: Sequence[Example], checker: EmbeddedChecker) -> None:
    """The two take turns on each answer, so that they meet the same pairs under the same load."""
    judges: dict[str, Judge] = {"plain transformers": PlainChecker(DEFAULT_CHECKER).judge, "Demur": checker.judge}
    clocks = {name: Clock() for name in judges}
    scores: dict[str, list[float]] = {name: [] for name in judges}
    for example in examples:
        for name, judge in judges.items():
            with clocks[name].running():
                scores[name].append(await confidence(example, example.passages, judge))
    correct = np.array([example.correct for example in examples])
    for name, clock in clocks.items():
        auroc = measure(np.array(scores[name]), correct, "auroc")
        print(f"{name}: {clock.per(len(examples))} an answer, AUROC {auroc:.3f} on {len(examples)} answers")
    plain, ours = scores.values()
    print(f"the confidences differ by {np.abs(np.subtract(plain, ours)).mean():.3f} on average")


def lengthened(example: Example, others: Sequence[Example], size: int) -> list[str]:
    """Its own passages in the middle of other sources', `size` characters in all."""
    foreign = dict.fromkeys(text for other in others for text in other.passages if text not in example.passages)
    filler = "\n".join(foreign)[: size - sum(map(len, example.passages))]
    return [filler[: len(filler) // 2], *example.passages, filler[len(filler) // 2 :]]


async def context(examples: Sequence[Example], others: Sequence[Example], checker: EmbeddedChecker) -> None:
    short, long = Clock(), Clock()
    for example in examples:
        passages = lengthened(example, others, _LONGER * sum(map(len, example.passages)))
        with short.running():
            await confidence(example, example.passages, checker.judge)
        with long.running():
            await confidence(example, passages, checker.judge)
    print(f"as given: {short.per(len(examples))} an answer")
    print(f"{_LONGER} times the context: {long.per(len(examples))} an answer")


async def memory(examples: Sequence[Example], others: Sequence[Example], checker: EmbeddedChecker) -> None:
    print(f"loaded: a peak of {_peak_mb()} MB")
    contexts = [lengthened(example, others, MAX_PASSAGE_CHARS) for example in examples]
    clock = Clock()
    with clock.running():
        await asyncio.gather(*(confidence(*request, checker.judge) for request in zip(examples, contexts, strict=True)))
    print(f"{len(examples)} requests at once, each of {MAX_PASSAGE_CHARS:,} characters: a peak of {_peak_mb()} MB")
    print(f"{clock.per(len(examples))} an answer")


def _peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


async def run(job: str, data: Path, answers: int | None) -> None:
    examples = read_examples(data)
    prose = [example for example in examples if example.dataset in ("qa", "summary")]
    one_for_each_source = list({example.source: example for example in prose}.values())
    spread = one_for_each_source[:: len(one_for_each_source) // (answers or _CONCURRENT)][: answers or _CONCURRENT]
    checker = EmbeddedChecker()
    await checker.judge([Pair("The first pair warms the model up.", "It is warm.")])
    if job == "rate":
        await rate([each for each in examples if each.dataset == "edits" and each.is_held_out][:answers], checker)
    elif job == "context":
        await context(spread, prose, checker)
    else:
        await memory(spread, prose, checker)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["rate", "context", "memory"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--answers", type=int)
    arguments = parser.parse_args()
    asyncio.run(run(arguments.job, arguments.data, arguments.answers))


if __name__ == "__main__":
    main()
