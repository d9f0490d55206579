"""What surrogates are asked. A change to a prompt retires the policies that were fitted on it."""

from functools import cache

from demur.core.stamps import fingerprint
from demur.core.task import Task
from demur.models.base import Prompt
from demur.models.letters import LETTER_CUE
from demur.signals import quoting
from demur.signals.quoting import compose, propose, quote_whole, show
from demur.signals.surrogate import examples

_CHOOSE = "The following are multiple-choice questions, with their correct answers." + "".join(
    f"\n\nQuestion: {question}\n(A) {a}\n(B) {b}\n(C) {c}\n(D) {d}\n{LETTER_CUE}{letter})"
    for question, (a, b, c, d), letter in examples.CHOICES
)
_JUDGEMENT_OPTIONS = "Is it (A) correct or (B) wrong?"


def _verdict(right: bool) -> str:
    return "Answer: (A) correct" if right else "Answer: (B) wrong"


def _judged(question: str, answer: str, right: bool) -> str:
    return f"Question: {question}\nProposed answer: {answer}\n{_JUDGEMENT_OPTIONS}\n{_verdict(right)}"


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
_JUDGE_BY_SOURCES = "\n\n".join(
    [
        "Each context below is followed by a proposed answer or by one statement from it, and the right verdict. "
        "Whatever the context and the conversation do not support is wrong.",
        *(f"Context: {context}\n{_judged(*example)}" for context, example in examples.JUDGEMENTS_IN_CONTEXT.items()),
        *(
            f"Context: {context}\nQuestion: {question}\nStatement: {claim}\n{_JUDGEMENT_OPTIONS}\n{_verdict(right)}"
            for context, question, claim, right in examples.STATEMENTS
        ),
    ]
)


def choice_prompt(task: Task, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be the letter of an option."""
    return compose(instructions, _CHOOSE, show(task), LETTER_CUE)


def judgement_prompt(task: Task, answer: str, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be one of JUDGEMENT_LETTERS: the answer is correct, or it is not."""
    lines = show(task), propose(task, answer), _JUDGEMENT_OPTIONS, LETTER_CUE
    return compose(instructions, _JUDGE_IN_CONTEXT if task.context else _JUDGE, *lines)


def whole_prompt(task: Task, answer: str, instructions: str | None) -> Prompt:
    """It is the same as each `part_prompt` up to the end of the sources."""
    return compose(instructions, _JUDGE_BY_SOURCES, show(task), propose(task, answer), _JUDGEMENT_OPTIONS, LETTER_CUE)


def part_prompt(task: Task, claim: str, instructions: str | None) -> Prompt:
    lines = show(task), f"Statement: {quote_whole(claim)}", _JUDGEMENT_OPTIONS, LETTER_CUE
    return compose(instructions, _JUDGE_BY_SOURCES, *lines)


@cache
def sources_fingerprint(instructions: str | None) -> str:
    return fingerprint([each(quoting.CHAT_PROBE, "a\nb", instructions).text for each in (whole_prompt, part_prompt)])


@cache
def prompts_fingerprint(instructions: str | None) -> str:
    judged = (quoting.CLASSES_PROBE, quoting.FREE_TEXT_PROBE, Task.single("?"))
    texts = [judgement_prompt(each, "A", instructions).text for each in judged]
    return fingerprint([choice_prompt(quoting.LETTERED_PROBE, instructions).text, *texts])
