"""What surrogates are asked. Policies are stamped with these prompts, so a released one must never change."""

from functools import cache

from demur.core.stamps import fingerprint
from demur.core.task import Task
from demur.models.base import Prompt
from demur.models.letters import LETTER_CUE
from demur.signals import quoting
from demur.signals.quoting import compose, propose, show
from demur.signals.surrogate import examples

_CHOOSE = "The following are multiple-choice questions, with their correct answers." + "".join(
    f"\n\nQuestion: {question}\n(A) {a}\n(B) {b}\n(C) {c}\n(D) {d}\n{LETTER_CUE}{letter})"
    for question, (a, b, c, d), letter in examples.CHOICES
)
_JUDGEMENT_OPTIONS = "Is it (A) correct or (B) wrong?"


def _judged(question: str, answer: str, right: bool) -> str:
    judgement = "(A) correct" if right else "(B) wrong"
    return f"Question: {question}\nProposed answer: {answer}\n{_JUDGEMENT_OPTIONS}\nAnswer: {judgement}"


_JUDGEMENT_TASK = "Each question below comes with a proposed answer and the right verdict on it."
_JUDGED = [_judged(*example) for example in examples.JUDGEMENTS]
_JUDGE = "\n\n".join([_JUDGEMENT_TASK, *_JUDGED])
_JUDGE_IN_CONTEXT = "\n\n".join(
    [
        f"{_JUDGEMENT_TASK} Where there is a context, an answer that differs from it is wrong.",
        *_JUDGED,
        *(f"Context: {context}\n{_judged(*example)}" for context, example in examples.JUDGEMENTS_IN_CONTEXT.items()),
    ]
)


def choice_prompt(task: Task, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be the letter of an option."""
    return compose(instructions, _CHOOSE, show(task), LETTER_CUE)


def judgement_prompt(task: Task, answer: str, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be one of JUDGEMENT_LETTERS: the answer is correct, or it is not."""
    lines = show(task), propose(task, answer), _JUDGEMENT_OPTIONS, LETTER_CUE
    return compose(instructions, _JUDGE_IN_CONTEXT if task.context else _JUDGE, *lines)


@cache
def prompts_fingerprint(instructions: str | None) -> str:
    judged = (quoting.CLASSES_PROBE, quoting.FREE_TEXT_PROBE, Task.single("?"))
    texts = [judgement_prompt(each, "A", instructions).text for each in judged]
    return fingerprint([choice_prompt(quoting.LETTERED_PROBE, instructions).text, *texts])
