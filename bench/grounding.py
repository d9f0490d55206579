"""Fit the grounding weights on half of the sources, and measure them on the other half.

    python -m bench.grounding fit DATA --cache verdicts.db
    python -m bench.grounding report DATA --cache verdicts.db

DATA is the folder that holds grounded.jsonl, chats.jsonl and edits.jsonl. `fit` rewrites the weights that ship.
"""

import argparse
import asyncio
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bench.grounding_cache import CachedChecker
from bench.grounding_data import Example, read_examples
from bench.grounding_fit import Examined, fit
from bench.grounding_planted import PLANTED, planted
from bench.grounding_report import Scored, report
from demur.models.checker import DEFAULT_CHECKER
from demur.signals.grounding import checking, weights
from demur.signals.grounding.checking import Checker
from demur.signals.grounding.languages import UnknownLanguageError
from demur.signals.grounding.signal import Grounding

# Answers from data have the most sentences, and planted errors must not outnumber those that models made.
_MOST_FITTED_ON = {"data2txt": 90} | dict.fromkeys(PLANTED, 40)
_CREDITS = [
    "RAGTruth (Niu et al. 2024, MIT), labelled by its authors' annotators",
    "MT-RAG (Katsis et al. 2025, Apache-2.0), rated by its annotators",
    "SummEdits (Laban et al. 2023, Apache-2.0), labelled by its annotators",
    "bench/grounding_forms.toml, model-labelled",
]


def first_of_each_set(examples: Sequence[Example], limits: dict[str, int]) -> list[Example]:
    sets: dict[str, list[Example]] = {}
    for example in examples:
        sets.setdefault(example.dataset, []).append(example)
    return [example for name, members in sets.items() for example in members[: limits.get(name)]]


async def examined(example: Example, checker: Checker) -> Examined:
    case = example.case
    claims = [pair for pair in zip(await checking.measure(case, checker), case.parts, strict=True) if pair[0]]
    labels = [example.is_right(part) if example.wrong_spans is not None else None for _, part in claims]
    return Examined(example, [measured.features for measured, _ in claims if measured], labels)


async def scored(example: Example, checker: Checker) -> Scored:
    case = example.case
    try:
        return Scored(example, case.parts, Grounding.of(await checking.find_support(case, checker)))
    except UnknownLanguageError:
        return Scored(example, case.parts, None)


async def refit(examples: Sequence[Example], checker: Checker, name: str) -> None:
    tuning = first_of_each_set([each for each in examples if not each.is_held_out], _MOST_FITTED_ON)
    fitted = fit([await examined(example, checker) for example in tuning])
    document = {"checker": name, "fitted_on": _CREDITS, "answers": len(tuning), "weights": asdict(fitted)}
    Path(weights.__file__).with_suffix(".json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    print(fitted)


async def measure(examples: Sequence[Example], checker: Checker, limits: dict[str, int]) -> None:
    held_out = first_of_each_set([each for each in examples if each.is_held_out], limits)
    report([await scored(example, checker) for example in held_out])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fit", "report"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the checker's verdicts are kept")
    parser.add_argument("--checker", default=DEFAULT_CHECKER)
    parser.add_argument("--most", nargs="*", default=[], metavar="SET=N", help="report only a set's first N answers")
    arguments = parser.parse_args()

    examples = read_examples(arguments.data)
    examples += list(planted(examples))
    checker = CachedChecker(arguments.checker, arguments.cache)
    if arguments.job == "fit":
        asyncio.run(refit(examples, checker, arguments.checker))
    else:
        limits = {name: int(count) for name, count in (each.split("=") for each in arguments.most)}
        asyncio.run(measure(examples, checker, limits))


if __name__ == "__main__":
    main()
