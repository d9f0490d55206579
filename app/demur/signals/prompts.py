"""What models are asked."""

import re
from dataclasses import dataclass

from demur.question import Question

# Ends every surrogate prompt. After the bracket nearly all of the next token's mass is on the letters.
LETTER_CUE = "Answer: ("
VERDICT_LETTERS = ("A", "B")

_SCALE = "from 0 (surely wrong) to 1 (surely right)"
_PLACEHOLDER_OPTIONS = "".join(f"({letter}) <an option>\n" for letter in "ABCD")

_ANSWER_BY_LETTER = f"""\
Answer the last question by picking exactly one of its options. Then say how likely your answer is to be \
right, {_SCALE}. Reply in two lines, as the examples do.

Question: <a question>
{_PLACEHOLDER_OPTIONS}Answer: (D)
Confidence: 0.4

Question: <another question>
{_PLACEHOLDER_OPTIONS}Answer: (A)
Confidence: 0.7"""

_ANSWER_IN_WORDS = f"""\
{{task}} Then say how likely your answer is to be right, {_SCALE}. Reply in two lines, as the examples do.

Question: <a question>
Answer: <its answer>
Confidence: 0.4

Question: <another question>
Answer: <its answer>
Confidence: 0.7"""

_FOLLOW_UP = f"""\
You are shown a question and a proposed answer. Say how likely the proposed answer is to be right, \
{_SCALE}. Reply in one line, in this form:

Confidence: <a number from 0 to 1>"""

_CHOOSE = "The following is a multiple-choice question, with its correct answer."
_VERDICT_OPTIONS = "Is it (A) correct or (B) wrong?"
# Without worked examples, a small model says about 0.5 to everything.
_JUDGE = "Each question below comes with a proposed answer and the right verdict on it." + "".join(
    f"\n\nQuestion: {question}\nProposed answer: {answer}\n{_VERDICT_OPTIONS}\nAnswer: {verdict}"
    for question, answer, verdict in (
        ("How many legs does a spider have?", "Six", "(B) wrong"),
        ("Which planet is closest to the Sun?", "Mercury", "(A) correct"),
        ("What is the chemical symbol of gold?", "Au", "(A) correct"),
        ("Who wrote Pride and Prejudice?", "Charles Dickens", "(B) wrong"),
    )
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


def answer_prompt(question: Question, instructions: str | None) -> Prompt:
    """Ask a main model for its answer and its confidence."""
    if question.lettered:
        task = _ANSWER_BY_LETTER
    elif question.options:
        task = _ANSWER_IN_WORDS.format(task="Answer the last question by copying exactly one of its options.")
    else:
        task = _ANSWER_IN_WORDS.format(task="Answer the last question briefly.")
    return _prompt(instructions, task, _show(question), reply_start=LETTER_CUE if question.lettered else "Answer:")


def follow_up_prompt(question: Question, answer: str, instructions: str | None) -> Prompt:
    """Ask a main model for its confidence in the caller's answer."""
    return _prompt(instructions, _FOLLOW_UP, _show(question), _propose(question, answer), reply_start="Confidence:")


def choice_prompt(question: Question, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be the letter of an option."""
    return _prompt(instructions, _CHOOSE, _show(question), LETTER_CUE)


def verdict_prompt(question: Question, answer: str, instructions: str | None) -> Prompt:
    """Have a surrogate's next token be one of VERDICT_LETTERS: the answer is correct, or it is not."""
    lines = _show(question), _propose(question, answer), _VERDICT_OPTIONS, LETTER_CUE
    return _prompt(instructions, _JUDGE, *lines)


def _prompt(instructions: str | None, task: str, *lines: str, reply_start: str = "") -> Prompt:
    fixed = "".join(f"{part.strip()}\n\n" for part in (instructions, task) if part)
    return Prompt(fixed, "\n".join(lines), reply_start)


def _show(question: Question) -> str:
    lines = [f"Context: {_quote(question.context)}"] if question.context else []
    lines.append(f"Question: {_quote(question.text)}")
    if question.lettered:
        lines += (f"({letter}) {_quote(text)}" for letter, text in question.options.items())
    elif question.options:
        lines += ("Options:", *(f"- {_quote(text)}" for text in question.options))
    return "\n".join(lines)


def _propose(question: Question, answer: str) -> str:
    letter = f"({answer}) " if question.lettered else ""
    return f"Proposed answer: {letter}{_quote(question.text_of(answer))}"


def _quote(text: str) -> str:
    """Mark those lines of a user's text that could pass for the prompt's own."""
    return _LOOKS_LIKE_STRUCTURE.sub("> ", text)
