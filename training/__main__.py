"""Train the checker's heads and weights, or measure what that training gives.

    python -m training train DATA --cache readings.db     # rewrites the files that ship
    python -m training report DATA --cache readings.db

DATA is the folder that holds grounded.jsonl, current.jsonl, chats.jsonl, edits.jsonl and languages.jsonl.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from demur.models.checker import DEFAULT_ENCODERS, NO_HEAD
from demur.models.embedded.head import Head
from demur.signals.grounding.weights import WEIGHTS, WEIGHTS_FILE
from training import report, sets
from training.claims import ReadAnswer, read
from training.examples import Example
from training.fitting import Trained, train, with_second_looks
from training.readings import Readings


def read_all(examples: Sequence[Example], readings: Readings) -> list[ReadAnswer]:
    return [read(each, readings) for each in tqdm(examples, readings.encoder.head, disable=None)]


def train_all(data: Path, english: Readings, large: Readings, multilingual: Readings) -> None:
    weights = {}
    for encoder, answers in (
        (english.encoder, with_second_looks(read_all(sets.in_english(data), english), large)),
        (multilingual.encoder, read_all(sets.in_many_languages(data), multilingual)),
    ):
        trained = train(answers, encoder.head)
        trained.save_heads(encoder.head_file.parent)
        weights[trained.name] = asdict(trained.weights)
        weights.setdefault(NO_HEAD, asdict(trained.headless))
    document = {"trained_on": sets.CREDITS, "weights": weights}
    WEIGHTS_FILE.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def measure(data: Path, english: Readings, large: Readings, multilingual: Readings) -> None:
    never_seen = []
    for readings in (english, multilingual):
        name, heads = readings.encoder.head, [Head.load(each.encoder.head_file) for each in (readings, large)]
        shipped = Trained(name, heads[0], WEIGHTS[name], WEIGHTS[NO_HEAD], heads[1])
        its_own = [each for each in sets.only_to_measure(data) if each.dataset.endswith("en") == (readings is english)]
        never_seen += report.scored(read_all(its_own, readings), shipped, large)
    print(*report.table("Never trained on", never_seen), sep="\n", flush=True)

    answers = read_all(sets.in_many_languages(data), multilingual)
    results = report.cross_validated(answers, multilingual.encoder.head, large)
    print(*report.table("Multilingual, cross-validated", results), sep="\n", flush=True)

    answers = with_second_looks(read_all(sets.in_english(data), english), large)
    results = report.cross_validated(answers, english.encoder.head, large)
    print(*report.table("Cross-validated", results), "", *report.of_parts(results), sep="\n", flush=True)
    print(*report.table("The set left out", report.each_set_left_out(answers, english.encoder.head, large)), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["train", "report"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the encoders' readings are kept: 7 GB")
    arguments = parser.parse_args()
    english, large, multilingual = (Readings(each, arguments.cache) for each in DEFAULT_ENCODERS)
    {"train": train_all, "report": measure}[arguments.job](arguments.data, english, large, multilingual)


if __name__ == "__main__":
    main()
