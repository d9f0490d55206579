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

from demur.models.checker import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from demur.models.embedded.head import Head
from demur.signals.grounding.weights import NO_HEAD, WEIGHTS, WEIGHTS_FILE
from training import report, sets
from training.claims import ReadAnswer, read
from training.examples import Example
from training.fitting import Trained, train
from training.readings import Readings


def read_all(examples: Sequence[Example], readings: Readings) -> list[ReadAnswer]:
    return [read(each, readings) for each in tqdm(examples, readings.encoder.head, disable=None)]


def train_both(data: Path, english: Readings, multilingual: Readings) -> None:
    weights = {}
    for readings, examples in ((english, sets.in_english(data)), (multilingual, sets.in_many_languages(data))):
        trained = train(read_all(examples, readings), readings.encoder.head)
        trained.head.save(readings.encoder.head_file)
        weights[trained.name] = asdict(trained.weights)
        weights.setdefault(NO_HEAD, asdict(trained.headless))
    document = {"trained_on": sets.CREDITS, "weights": weights}
    WEIGHTS_FILE.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def measure(data: Path, english: Readings, multilingual: Readings) -> None:
    never_seen = []
    for readings in (english, multilingual):
        name = readings.encoder.head
        shipped = Trained(name, Head.load(readings.encoder.head_file), WEIGHTS[name], WEIGHTS[NO_HEAD])
        its_own = [each for each in sets.only_to_measure(data) if each.dataset.endswith("en") == (readings is english)]
        never_seen += report.scored(read_all(its_own, readings), shipped)
    print(*report.table("Never trained on", never_seen), sep="\n", flush=True)

    answers = read_all(sets.in_many_languages(data), multilingual)
    results = report.cross_validated(answers, MULTILINGUAL_ENCODER.head)
    print(*report.table("Multilingual, cross-validated", results), sep="\n", flush=True)

    answers = read_all(sets.in_english(data), english)
    results = report.cross_validated(answers, ENGLISH_ENCODER.head)
    print(*report.table("Cross-validated", results), "", *report.of_parts(results), sep="\n", flush=True)
    print(*report.table("The set left out", report.each_set_left_out(answers, ENGLISH_ENCODER.head)), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["train", "report"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the encoders' readings are kept: 4 GB")
    arguments = parser.parse_args()
    english, multilingual = (Readings(each, arguments.cache) for each in (ENGLISH_ENCODER, MULTILINGUAL_ENCODER))
    {"train": train_both, "report": measure}[arguments.job](arguments.data, english, multilingual)


if __name__ == "__main__":
    main()
