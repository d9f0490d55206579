"""What the embedded checker costs.

    python -m bench.checker rate DATA      # an answer's time, and the same with ten times the context
    python -m bench.checker memory DATA    # the peak with all three encoders, under large requests
    python -m bench.checker growth         # the time to prepare awkward requests, and ones of twice their size

Set OMP_NUM_THREADS=1 for the figures of one core. Times are the CPU's, since other load distorts those less.
"""

import argparse
import asyncio
import json
import resource
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from demur.models.checker import DEFAULT_CHECKER, MANY_LANGUAGES, Checker, Entailment, Pair
from demur.models.checkers import embedded_checker
from demur.signals.grounding.checking import find_support
from demur.signals.grounding.evidence import Library
from training.examples import Example
from training.sets import in_english, only_to_measure

_MAX_PASSAGE_CHARS = 400_000
_LONGER = 10
_ANSWERS = 16
_SAID = "The Leeds shop has 12 lamps. It opens at nine."


@dataclass(frozen=True)
class Default:
    checker: Checker
    languages = MANY_LANGUAGES

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        return await self.checker.judge(pairs)


def _prose(size: int) -> str:
    return " ".join(f"Shop {number} in Leeds has {number % 97} lamps." for number in range(size // 33))


def _request(passage: str, question: str = "How many lamps?", answer: str = _SAID) -> Example:
    return Example("", "", question, (passage,), answer, correct=True)


# Each makes a request of about so many characters.
AWKWARD: dict[str, Callable[[int], Example]] = {
    "prose": lambda size: _request(_prose(size)),
    "number words in the question": lambda size: _request(_SAID, "twenty one two hundred " * (size // 23)),
    "passages that are also in the question": lambda size: _request(_prose(size // 2), _prose(size // 2)),
    "a huge table head": lambda size: _request("|" + "name|" * (size // 10) + "\n|---|\n" + "|a|1|\n" * (size // 12)),
    "a huge table": lambda size: _request(
        "|Shop|Lamps|Price|\n" + "".join(f"|S{n}|{n}|${n}|\n" for n in range(size // 20))
    ),
    "one cell a line": lambda size: _request("Shop\nLamps\n" + "".join(f"S{n}\n{n}\n" for n in range(size // 12))),
    "JSON nested 400 deep": lambda size: _request('{"a":' * 400 + json.dumps(list(range(size // 7))) + "}" * 400),
    "200 parts": lambda size: _request(_prose(size), answer=_prose(6600)),
}


def lengthened(example: Example, others: Sequence[Example], size: int) -> Example:
    """Its own passages in the middle of other sources', `size` characters in all."""
    foreign = dict.fromkeys(text for other in others for text in other.passages if text not in example.passages)
    filler = "\n".join(foreign)[: size - sum(map(len, example.passages))]
    return replace(example, passages=(filler[: len(filler) // 2], *example.passages, filler[len(filler) // 2 :]))


async def cpu_seconds(examples: Sequence[Example], checker: Default) -> float:
    """For each answer, when all are asked at once."""
    started = time.process_time()
    await asyncio.gather(*(find_support(each.case, checker) for each in examples))
    return (time.process_time() - started) / len(examples)


def growth() -> None:
    for name, make in AWKWARD.items():
        times = []
        for size in (_MAX_PASSAGE_CHARS // 2, _MAX_PASSAGE_CHARS):
            example, started = make(size), time.process_time()
            Library(example.case).exhibits(example.case.parts)
            times.append(f"{time.process_time() - started:.1f} s for {size:,} characters")
        print(f"{name}: {', '.join(times)}", flush=True)


async def run(job: str, data: Path) -> None:
    prose = [each for each in in_english(data) if each.dataset in ("qa", "summary")]
    spread = prose[:: len(prose) // _ANSWERS][:_ANSWERS]
    checker = Default(embedded_checker(DEFAULT_CHECKER))
    await cpu_seconds(prose[-1:], checker)
    if job == "rate":
        longer = [lengthened(each, prose, _LONGER * sum(map(len, each.passages))) for each in spread]
        print(f"{await cpu_seconds(spread, checker):.2f} s an answer")
        print(f"{await cpu_seconds(longer, checker):.2f} s with {_LONGER} times the context")
        return
    print(f"In English: a peak of {_peak_mb()} MB")
    await cpu_seconds(only_to_measure(data)[-_ANSWERS:], checker)
    print(f"With the multilingual encoder too: {_peak_mb()} MB")
    await cpu_seconds([lengthened(each, prose, _MAX_PASSAGE_CHARS) for each in spread], checker)
    print(f"After {_ANSWERS} requests at once, each of {_MAX_PASSAGE_CHARS:,} characters: {_peak_mb()} MB")


def _peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["rate", "memory", "growth"])
    parser.add_argument("data", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.job == "growth":
        growth()
    else:
        asyncio.run(run(arguments.job, arguments.data))


if __name__ == "__main__":
    main()
