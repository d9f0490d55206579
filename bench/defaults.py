"""What α and the thresholds do with a recorded surrogate. The defaults in policies/defaults.py were chosen from this.

    python -m bench.defaults RECORDS.jsonl

Choose on the first half of the questions, and report the second.
"""

import argparse
from pathlib import Path

import numpy as np

from bench.questions import Answers, halves, lines
from demur.policies.mixture import ALPHA, mix
from demur.signals.opinion import Opinion


def report(answers: Answers, surrogate: str, opinion: str) -> None:
    probability = np.array([each["surrogates"][surrogate][each["answer"]] for each in answers.records])
    support = np.array([Opinion(**each["opinions"][opinion]).support(each["answer"]) for each in answers.records])
    mixture = mix(answers.stated, probability, ALPHA)
    for alpha in (0, 0.001, 0.1, 0.2, 0.3, 0.5, 1):
        print(f"  α {alpha:<6} mean AUROC {answers.auroc(mix(answers.stated, probability, alpha)):.3f}")
    for weight in (0.1, 0.3, 0.5, 0.7):
        print(f"  {opinion} at weight {weight}: mean AUROC {answers.auroc(mix(mixture, support, weight)):.3f}")
    for threshold in (0.7, 0.8, 0.9):
        print(f"  mixture {answers.accepted(mixture, threshold)}")
    for threshold in (0.3, 0.5, 0.7):
        print(f"  surrogate alone {answers.accepted(probability, threshold)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("--surrogate", default="llama-2-70b")
    parser.add_argument("--opinion", default="gemma-4-31b")
    arguments = parser.parse_args()

    records = lines(arguments.records)
    questions = list({record["id"]: record for record in records}.values())
    for half, rows in zip(("first", "second"), halves(questions), strict=True):
        answers = Answers(rows, records)
        print(f"{half} half, {len(rows)} questions: {1 - answers.right.mean():.1%} of the answers are wrong")
        report(answers, arguments.surrogate, arguments.opinion)


if __name__ == "__main__":
    main()
