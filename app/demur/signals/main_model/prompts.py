"""What main models are asked. A change to a prompt retires the policies that were fitted on it."""

import re
from dataclasses import dataclass, replace
from functools import cache

from demur.core.methods import StyleName
from demur.core.stamps import fingerprint
from demur.core.task import Message, Task
from demur.models.base import Prompt
from demur.models.letters import LETTER_CUE
from demur.replies.confidences import WORD_SCALE, Scale
from demur.replies.structured import Schema, answer_schema, verdict_schema
from demur.signals import quoting
from demur.signals.quoting import JUDGEMENT_LETTERS, compose, option_lines, propose, quote, quote_whole, show

# What an opinion on a free-text answer chooses between.
JUDGEMENT = Task.single(
    "", dict(zip(JUDGEMENT_LETTERS, ("The proposed answer is correct.", "The proposed answer is wrong."), strict=True))
)

_PLACEHOLDER = re.compile(r"\{(question|options|context|answer)\}")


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
    "json": _NUMERIC,
    "percent": _Wording("percent", "from 0% (surely wrong) to 100% (surely right)", "a percentage", ("40%", "70%")),
    "words": _Wording("words", f"as one of: {', '.join(WORD_SCALE)}", "one of those", ("low", "high")),
}
_JSON_VERDICT = (
    "You are shown a question and a proposed answer. Say whether the proposed answer is right or wrong, and then how "
    f"likely it is to be right, {_NUMERIC.range}. Reply with only a JSON object, in this form:\n\n"
    f'{{"verdict": "<right or wrong>", "confidence": <{_NUMERIC.form}>}}'
)
_REASONING = "Reasoning: <a few sentences>\n"
_PLACEHOLDER_OPTIONS = "".join(f"({letter}) <an option>\n" for letter in "ABCD")


@dataclass(frozen=True, slots=True)
class ChatPrompt:
    """`reply_start` is how the reply should begin. `history` is the conversation that the prompt goes on from.

    With a `schema` the prompt asks for JSON in words too, as a server may ignore or refuse the schema.
    """

    prompt: Prompt
    reply_start: str = ""
    history: tuple[Message, ...] = ()
    schema: Schema | None = None
    images: tuple[str, ...] = ()
    more_tokens: int = 0  # beyond the model's usual limit

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.history, Message("user", self.prompt.text, self.images))


@dataclass(frozen=True, slots=True)
class Style:
    """How a main model is asked. With an operator's template, `name` says only which scale that asks for.

    One that `judges` is asked about each part of a free-text answer, and not only for its confidence.
    """

    name: StyleName = "json"
    template: str | None = None
    follow_up_template: str | None = None
    judges: bool = False

    @property
    def scale(self) -> Scale:
        return _WORDINGS[self.name].scale

    @property
    def reasons_first(self) -> bool:
        return self.name == "reasoning"


def answer_prompt(task: Task, instructions: str | None, style: Style) -> ChatPrompt:
    """Ask a main model for its answer and its confidence. It gets a conversation as the turns that they were."""
    last_turn = replace(task, messages=(Message("user", task.question),))
    if style.template:
        prompt = _fill(style.template, instructions, last_turn, "")
    elif style.name == "json":
        prompt = _ask_for_json_answer(last_turn, instructions, show(last_turn))
    else:
        prompt = _ask_for_answer(last_turn, instructions, style, show(last_turn))
    history = tuple(_replayed(each) for each in task.history if each.text.strip())
    return replace(prompt, history=history, images=tuple(task.images))


def follow_up_prompt(task: Task, answer: str, instructions: str | None, style: Style) -> ChatPrompt:
    """Ask a main model for its confidence in the caller's answer."""
    if style.follow_up_template:
        return _fill(style.follow_up_template, instructions, task, answer)
    if style.name == "json":
        prompt = compose(instructions, _JSON_VERDICT, show(task), propose(task, answer))
        return ChatPrompt(prompt, '{"verdict": "', schema=verdict_schema())
    wording = _WORDINGS[style.name]
    length, reasoning, start = "one line", "", "Confidence:"
    if style.reasons_first:
        length, reasoning, start = "two lines", _REASONING, "Reasoning:"
    brief = (
        "You are shown a question and a proposed answer. Say how likely the proposed answer is to be right, "
        f"{wording.range}. Reply in {length}, in this form:\n\n{reasoning}Confidence: <{wording.form}>"
    )
    return ChatPrompt(compose(instructions, brief, show(task), propose(task, answer)), start)


def opinion_prompt(task: Task, answer: str, instructions: str | None, style: Style) -> ChatPrompt:
    """Ask a second model to choose one of JUDGEMENT's options about a free-text answer."""
    shown = [show(task), propose(task, answer), "Which of these holds?", *option_lines(JUDGEMENT)]
    if style.name == "json":
        return _ask_for_json_answer(JUDGEMENT, instructions, "\n".join(shown))
    return _ask_for_answer(JUDGEMENT, instructions, style, "\n".join(shown))


@cache
def prompts_fingerprint(instructions: str | None, style: Style) -> str:
    """It is of what the prompts really say, so that no change to them can go unnoticed."""
    probes = (quoting.LETTERED_PROBE, quoting.CLASSES_PROBE, quoting.FREE_TEXT_PROBE)
    prompts = [answer_prompt(each, instructions, style) for each in probes]
    prompts += [follow_up_prompt(each, "A", instructions, style) for each in probes]
    prompts.append(opinion_prompt(quoting.FREE_TEXT_PROBE, "A", instructions, style))
    schemas = [each.schema for each in prompts if each.schema]
    return fingerprint([*(each.prompt.text for each in prompts), style.scale, *schemas])


def _replayed(message: Message) -> Message:
    """In the roles that every server takes. A tool's result would need the id of its call."""
    if message.role == "tool":
        return Message("user", f"The tool's result: {quote_whole(message.text)}")
    return Message("system" if message.role == "developer" else message.role, message.text)


def _ask_for_answer(task: Task, instructions: str | None, style: Style, shown: str) -> ChatPrompt:
    wording = _WORDINGS[style.name]
    if task.lettered:
        how, options, start = "by picking exactly one of its options", _PLACEHOLDER_OPTIONS, LETTER_CUE
        answers = ("(D)", "(A)")
    else:
        how, options, start = "by copying exactly one of its options" if task.options else "briefly", "", "Answer:"
        answers = ("<its answer>", "<its answer>")
    opening, length, reasoning = "", "two", ""
    if style.reasons_first:
        opening, length, reasoning, start = "Reason first. ", "three", _REASONING, "Reasoning:"
    brief = (
        f"{opening}Answer the last question {how}. Then say how likely your answer is to be right, "
        f"{wording.range}. Reply in {length} lines, as the examples do."
    )
    for name, answer, confidence in zip(("a", "another"), answers, wording.examples, strict=True):
        brief += f"\n\nQuestion: <{name} question>\n{options}{reasoning}Answer: {answer}\nConfidence: {confidence}"
    return ChatPrompt(compose(instructions, brief, shown), start)


def _ask_for_json_answer(task: Task, instructions: str | None, shown: str) -> ChatPrompt:
    if task.lettered:
        answer = "the letter of exactly one of its options"
    else:
        answer = "exactly one of its options, copied" if task.options else "your answer, in brief"
    brief = (
        f"Answer the question. Then say how likely your answer is to be right, {_NUMERIC.range}. "
        f'Reply with only a JSON object, in this form:\n\n{{"answer": "<{answer}>", "confidence": <{_NUMERIC.form}>}}'
    )
    return ChatPrompt(compose(instructions, brief, shown), '{"answer": "', schema=answer_schema(task))


def _fill(template: str, instructions: str | None, task: Task, answer: str) -> ChatPrompt:
    """One pass, so that a placeholder spelled in a user's text stays text. Nothing asked is left out."""
    parts = {
        "question": "\n".join([*quoting.conversation_lines(task), quote(task.question)]),
        "options": "\n".join(option_lines(task)),
        "context": quote(quoting.context_of(task)),
        "answer": quoting.name_answer(task, answer) if answer else "",
    }
    if task.context and "{context}" not in template:
        parts["question"] = f"{parts['context']}\n\n{parts['question']}"
    if task.options and "{options}" not in template:
        parts["question"] += f"\n{parts['options']}"
    return ChatPrompt(compose(instructions, "", _PLACEHOLDER.sub(lambda found: parts[found[1]], template)))
