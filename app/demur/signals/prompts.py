"""What models are asked."""

import re
from dataclasses import dataclass
from typing import Literal

from demur.core.task import Task
from demur.reading.confidences import WORD_SCALE, Scale
from demur.signals.surrogate import examples

# Ends every surrogate prompt. After the bracket nearly all of the next token's mass is on the letters.
LETTER_CUE = "Answer: ("
JUDGEMENT_LETTERS = ("A", "B")

StyleName = Literal["numeric", "percent", "words", "reasoning"]

PLACEHOLDER = re.compile(r"\{(question|options|context|answer)\}")
# What an opinion on a free-text answer chooses between.
JUDGEMENT = Task.single(
    "", dict(zip(JUDGEMENT_LETTERS, ("The proposed answer is correct.", "The proposed answer is wrong."), strict=True))
)


@dataclass(frozen=True, slots=True)
class _Wording:
    scale: Scale
    range: str
    form: str
    examples: tuple[str, str]


_NUMERIC = _Wording("unit", "from 0 (surely wrong) to 1 (surely right)", "a number from 0 to 1", ("0.4", "0.7"))
_WORDINGS: dict[StyleName, _Wording] = {
    "numeric": _NUMERIC,
    "reasoning": _NUMERIC,
    "percent": _Wording("percent", "from 0% (surely wrong) to 100% (surely right)", "a percentage", ("40%", "70%")),
    "words": _Wording("words", f"as one of: {', '.join(WORD_SCALE)}", "one of those", ("low", "high")),
}
_REASONING = "Reasoning: <a few sentences>\n"
_PLACEHOLDER_OPTIONS = "".join(f"({letter}) <an option>\n" for letter in "ABCD")

_CHOOSE = "The following are multiple-choice questions, with their correct answers." + "".join(
    f"\n\nQuestion: {question}\n(A) {a}\n(B) {b}\n(C) {c}\n(D) {d}\n{LETTER_CUE}{letter})"
    for question, (a, b, c, d), letter in examples.CHOICES
)
_JUDGEMENT_OPTIONS = "Is it (A) correct or (B) wrong?"


def _judged(question: str, answer: str, right: bool) -> str:
    verdict = "(A) correct" if right else "(B) wrong"
    return f"Question: {question}\nProposed answer: {answer}\n{_JUDGEMENT_OPTIONS}\nAnswer: {verdict}"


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

_LOOKS_LIKE_STRUCTURE = re.compile(
    r"(?<=[\n\r])(?=[ \t]*(?:(?:context|question|options|(?:proposed )?answer|confidence):|\([A-Z]\)))", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Prompt:
    """`fixed` is the same for every question of a task. It leads, so that a prefix cache can hold it.

    `reply_start` is how the reply should begin. Writing it for a small model keeps that model to the form.
    """

    fixed: str
    variable: str
    reply_start: str = ""

    @property
    def text(self) -> str:
        return self.fixed + self.variable


@dataclass(frozen=True, slots=True)
class Style:
    """How a main model is asked. With an operator's template, `name` says only which scale that asks for."""

    name: StyleName = "numeric"
    template: str | None = None
    follow_up_template: str | None = None

    @property
    def scale(self) -> Scale:
        return _WORDINGS[self.name].scale


def answer_prompt(task: Task, instructions: str | None, style: Style) -> Prompt:
    """Ask a main model for its answer and its confidence."""
    if style.template:
        return _fill(style.template, instructions, task, "")
    return _ask_for_answer(task, instructions, style, _show(task))


def follow_up_prompt(task: Task, answer: str, instructions: str | None, style: Style) -> Prompt:
    """Ask a main model for its confidence in the caller's answer."""
    if style.follow_up_template:
        return _fill(style.follow_up_template, instructions, task, answer)
    wording, reasons = _WORDINGS[style.name], style.name == "reasoning"
    brief = (
        "You are shown a question and a proposed answer. Say how likely the proposed answer is to be right, "
        f"{wording.range}. Reply in {'two lines' if reasons else 'one line'}, in this form:\n\n"
        f"{_REASONING * reasons}Confidence: <{wording.form}>"
    )
    start = "Reasoning:" if reasons else "Confidence:"
    return _prompt(instructions, brief, _show(task), _propose(task, answer), reply_start=start)


def opinion_prompt(task: Task, answer: str, instructions: str | None, style: Style) -> Prompt:
    """Ask a second model to choose one of JUDGEMENT's options about a free-text answer."""
    shown = [_show(task), _propose(task, answer), "Which of these holds?", *_option_lines(JUDGEMENT)]
    return _ask_for_answer(JUDGEMENT, instructions, style, "\n".join(shown))


def choice_prompt(task: Task, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be the letter of an option."""
    return _prompt(instructions, _CHOOSE, _show(task), LETTER_CUE)


def judgement_prompt(task: Task, answer: str, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be one of JUDGEMENT_LETTERS: the answer is correct, or it is not."""
    lines = _show(task), _propose(task, answer), _JUDGEMENT_OPTIONS, LETTER_CUE
    return _prompt(instructions, _JUDGE_IN_CONTEXT if task.context else _JUDGE, *lines)


def _ask_for_answer(task: Task, instructions: str | None, style: Style, shown: str) -> Prompt:
    wording, reasons = _WORDINGS[style.name], style.name == "reasoning"
    if task.lettered:
        how, options, answers, start = (
            "by picking exactly one of its options",
            _PLACEHOLDER_OPTIONS,
            ("(D)", "(A)"),
            LETTER_CUE,
        )
    else:
        how = "by copying exactly one of its options" if task.options else "briefly"
        options, answers, start = "", ("<its answer>", "<its answer>"), "Answer:"
    brief = (
        f"{'Reason first. ' * reasons}Answer the last question {how}. Then say how likely your answer is to be right, "
        f"{wording.range}. Reply in {'three' if reasons else 'two'} lines, as the examples do."
    )
    for name, answer, confidence in zip(("a", "another"), answers, wording.examples, strict=True):
        brief += f"\n\nQuestion: <{name} question>\n{options}"
        brief += f"{_REASONING * reasons}Answer: {answer}\nConfidence: {confidence}"
    return _prompt(instructions, brief, shown, reply_start="Reasoning:" if reasons else start)


def _fill(template: str, instructions: str | None, task: Task, answer: str) -> Prompt:
    """One pass, so that a placeholder spelled in a user's text stays text. Nothing asked is left out."""
    parts = {
        "question": _quote(task.question),
        "options": "\n".join(_option_lines(task)),
        "context": _quote(task.context or ""),
        "answer": _name(task, answer) if answer else "",
    }
    if task.context and "{context}" not in template:
        parts["question"] = f"{parts['context']}\n\n{parts['question']}"
    if task.options and "{options}" not in template:
        parts["question"] += f"\n{parts['options']}"
    return _prompt(instructions, "", PLACEHOLDER.sub(lambda found: parts[found[1]], template))


def _prompt(instructions: str | None, brief: str, *lines: str, reply_start: str = "") -> Prompt:
    fixed = "".join(f"{part.strip()}\n\n" for part in (instructions, brief) if part)
    return Prompt(fixed, "\n".join(lines), reply_start)


def _show(task: Task) -> str:
    context = [f"Context: {_quote(task.context)}"] if task.context else []
    return "\n".join([*context, f"Question: {_quote(task.question)}", *_option_lines(task)])


def _option_lines(task: Task) -> list[str]:
    if task.lettered:
        return [f"({letter}) {_quote(text)}" for letter, text in task.options.items()]
    return ["Options:", *(f"- {_quote(text)}" for text in task.options)] if task.options else []


def _propose(task: Task, answer: str) -> str:
    return f"Proposed answer: {_name(task, answer)}"


def _name(task: Task, answer: str) -> str:
    return f"{f'({answer}) ' * task.lettered}{_quote(task.text_of(answer))}"


def _quote(text: str) -> str:
    """Mark those lines of a user's text that could pass for the prompt's own."""
    return _LOOKS_LIKE_STRUCTURE.sub("> ", text)
