"""Can a running service tell a right answer from a wrong one to the same question?

    python -m bench.right_or_wrong QUESTIONS.jsonl

Each question is scored with its right answer and with a wrong one drawn at random: by the surrogate alone, or
with `--model` by the mixture.
"""

import argparse
import random
import statistics
from pathlib import Path

from sklearn.metrics import roc_auc_score

from bench.questions import lines
from demur import Client, Decision
from demur.core.task import LETTERS
from demur.policies.mixture import mix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8080")
    parser.add_argument("--first", type=int, default=200)
    parser.add_argument("--model")
    arguments = parser.parse_args()

    rows = lines(arguments.questions)[: arguments.first]
    chance = random.Random(0)
    right: list[Decision] = []
    wrong: list[Decision] = []
    with Client(arguments.url) as demur:
        for row in rows:
            options = dict(zip(LETTERS, row["choices"], strict=False))
            mistake = chance.choice([letter for letter, text in options.items() if text != options[row["gold"]]])
            for decisions, letter in ((right, row["gold"]), (wrong, mistake)):
                decisions.append(
                    demur.score(row["question"], choices=options, answer=f"({letter})", model=arguments.model)
                )

    confidences = [decision.confidence for decision in right + wrong]
    print(f"questions          {len(rows)}")
    print(f"AUROC              {roc_auc_score([True] * len(right) + [False] * len(wrong), confidences):.3f}")
    if arguments.model:
        both = [(each in right, each.signals) for each in right + wrong if not each.degraded]
        for alpha in (0, 0.1, 0.3, 0.5, 0.7, 1):
            mixed = [mix(signals.linguistic, signals.surrogate, alpha) for _, signals in both]
            print(f"  at α {alpha:<12}{roc_auc_score([label for label, _ in both], mixed):.3f} on {len(both)} answers")
    for name, decisions in (("right", right), ("wrong", wrong)):
        print(f"{name} accepted     {statistics.mean(not decision.abstain for decision in decisions):.1%}")


if __name__ == "__main__":
    main()
