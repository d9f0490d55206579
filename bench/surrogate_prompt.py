"""What the instruction, worked examples, the chat template and removing the letter bias are each worth.

    python -m bench.surrogate_prompt QUESTIONS.jsonl RECORDS.jsonl --readings readings.jsonl

Choose on the first half of the questions, and report the second. The letter bias is the first half's mean.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.questions import LETTERS, Answers, Row, halves, lines
from bench.readings import Readings
from demur.cases.options import read_task
from demur.core.arrays import Floats
from demur.models.base import Prompt
from demur.models.letters import LETTER_CUE
from demur.policies import defaults
from demur.policies.mixture import EMBEDDED_ALPHA, mix
from demur.signals.surrogate.prompts import choice_prompt

ALPHAS = 0.05, 0.1, 0.2, 0.3, 1


def as_chat(prompt: Prompt) -> Prompt:
    task = "Answer this multiple-choice question with the letter of the correct option.\n\n"
    return replace(prompt, fixed=task, variable=prompt.variable.removesuffix(f"\n{LETTER_CUE}"))


VARIANTS: dict[str, Callable[[Prompt], Prompt]] = {
    "plain": lambda prompt: replace(prompt, fixed=""),
    "instruction": lambda prompt: replace(
        prompt, fixed="The following is a multiple-choice question, with its correct answer.\n\n"
    ),
    "chat template": as_chat,
    "worked examples": lambda prompt: prompt,
}


def report(name: str, rows: list[Row], answers: Answers, probabilities: Floats) -> Floats:
    accuracy = np.mean(probabilities.argmax(axis=1) == [LETTERS.index(row["gold"]) for row in rows])
    surrogate: Floats = probabilities[answers.question, answers.option]
    aurocs = "".join(f"{answers.auroc(mix(answers.stated, surrogate, alpha)):8.3f}" for alpha in ALPHAS)
    print(f"{name:24}{accuracy:9.1%}{aurocs}   {probabilities.mean(axis=0).round(2)}", flush=True)
    return surrogate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("records", type=Path)
    parser.add_argument("--readings", type=Path, required=True, help="keeps the model's work between runs")
    arguments = parser.parse_args()

    readings, records = Readings(arguments.readings), lines(arguments.records)
    biases: dict[str, Floats] = {}
    for half, rows in zip(("first", "second"), halves(lines(arguments.questions)), strict=True):
        answers = Answers(rows, records)
        served = [choice_prompt(read_task(row["question"], row["choices"]), None) for row in rows]
        print(f"\n{half} half, {len(rows)} questions: stated confidence alone {answers.auroc(answers.stated):.3f}")
        print(f"{'':24} accuracy{''.join(f'  α {alpha:<4}' for alpha in ALPHAS)}   mean of each letter")
        for name, variant in VARIANTS.items():
            probabilities = readings.of(list(map(variant, served)), LETTERS, chat=variant is as_chat)
            surrogate = report(name, rows, answers, probabilities)
            evened = probabilities / biases.setdefault(name, probabilities.mean(axis=0))
            report("  without letter bias", rows, answers, evened / evened.sum(axis=1, keepdims=True))
        mixture = mix(answers.stated, surrogate, EMBEDDED_ALPHA)
        print(f"as served, mixture: {answers.accepted(mixture, defaults.THRESHOLD)}")
        print(f"as served, surrogate alone: {answers.accepted(surrogate, defaults.SURROGATE_THRESHOLD)}")


if __name__ == "__main__":
    main()
