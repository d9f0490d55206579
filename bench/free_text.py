"""The embedded surrogate's verdict on free-text answers: with the options hidden, and with a passage.

    python -m bench.free_text QUESTIONS.jsonl RECORDS.jsonl --readings readings.jsonl

Choose on the first half of the questions, and report the second.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from bench.questions import Answers, Row, halves, lines
from bench.readings import Readings
from demur.cases.options import read_task
from demur.core.arrays import Floats
from demur.policies.mixture import EMBEDDED_ALPHA, mix
from demur.signals.quoting import JUDGEMENT_LETTERS
from demur.signals.surrogate.prompts import judgement_prompt

THRESHOLDS_ALONE = 0.5, 0.6, 0.65, 0.7
WITH_PASSAGES = 100
PASSAGE = 'The class went over this question on Monday. According to the textbook, the answer is "{}".'


def verdicts(readings: Readings, cases: Sequence[tuple[str, str | None, str]]) -> Floats:
    """The probability of "correct" for each question, passage and answer."""
    prompts = [judgement_prompt(read_task(text, [], passage), answer, None) for text, passage, answer in cases]
    return readings.of(prompts, JUDGEMENT_LETTERS)[:, 0]


def options_hidden(readings: Readings, rows: list[Row], answers: Answers) -> None:
    """Each recorded answer is proposed by its text."""
    pairs = zip(answers.question, answers.option, strict=True)
    surrogate = verdicts(readings, [(rows[row]["question"], None, rows[row]["choices"][pick]) for row, pick in pairs])
    print(f"options hidden: the verdict's mean is {surrogate.mean():.2f}")
    for alpha in (0, 0.05, 0.1, 0.2, 0.3, 1):
        print(f"  α {alpha:<6} mean AUROC {answers.auroc(mix(answers.stated, surrogate, alpha)):.3f}")
    for threshold in (0.8, 0.85, 0.9):
        print(f"  mixture {answers.accepted(mix(answers.stated, surrogate, EMBEDDED_ALPHA), threshold)}")
    for threshold in THRESHOLDS_ALONE:
        print(f"  surrogate alone {answers.accepted(surrogate, threshold)}")


def with_passages(readings: Readings, rows: list[Row]) -> None:
    """An option drawn at random is proposed twice: with a passage that names it, and with one that names another."""
    chance, cases = random.Random(0), []
    for row in rows[:WITH_PASSAGES]:
        proposed, other = chance.sample(sorted(set(row["choices"])), 2)
        cases += [(row["question"], PASSAGE.format(named), proposed) for named in (proposed, other)]
    surrogate = verdicts(readings, cases)
    supported = np.arange(len(cases)) % 2 == 0
    print(f"with passages: AUROC {roc_auc_score(supported, surrogate):.3f}")
    for name, scores in (("supporting", surrogate[supported]), ("contradicting", surrogate[~supported])):
        shares = ", ".join(f"{np.mean(scores >= each):.0%} at {each}" for each in THRESHOLDS_ALONE)
        print(f"  {name}: mean {scores.mean():.2f}; alone it accepts {shares}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("records", type=Path)
    parser.add_argument("--readings", type=Path, required=True, help="keeps the model's work between runs")
    arguments = parser.parse_args()

    readings, records = Readings(arguments.readings), lines(arguments.records)
    for half, rows in zip(("first", "second"), halves(lines(arguments.questions)), strict=True):
        answers = Answers(rows, records)
        print(f"\n{half} half, {len(rows)} questions: {1 - answers.right.mean():.1%} of the answers are wrong")
        with_passages(readings, rows)
        options_hidden(readings, rows, answers)


if __name__ == "__main__":
    main()
