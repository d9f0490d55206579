"""How a task and an answer are written into a prompt. Users' text can't pass for the prompt's own."""

import re

from demur.core.task import Message, Passage, Task, Tool
from demur.models.base import Prompt

# The options of a judgement on one answer: it is correct, or it is wrong.
JUDGEMENT_LETTERS = ("A", "B")

# A prompt's fingerprint is taken over what it says for these: lettered options, classes and free text.
LETTERED_PROBE = Task.single("?", {"A": "a", "B": "b"}, "c")
CLASSES_PROBE = Task.single("?", {str(number): str(number) for number in range(27)}, "c")
FREE_TEXT_PROBE = Task.single("?", context="c")
CHAT_PROBE = Task(
    (Message("system", "s\nt"), Message("user", "?")), (Passage("c", title="t"),), tools=(Tool("f", "d"),)
)

_LOOKS_LIKE_STRUCTURE = re.compile(
    r"(?<=[\n\r])(?=[ \t]*(?:(?:context|question|options|(?:proposed )?answer|confidence):|\([A-Z]\)))", re.IGNORECASE
)


def compose(instructions: str | None, brief: str, *lines: str) -> Prompt:
    fixed = "".join(f"{part.strip()}\n\n" for part in (instructions, brief) if part)
    return Prompt(fixed, "\n".join(lines))


def show(task: Task) -> str:
    lines = [f"Context: {quote(context_of(task))}"] if task.context else []
    lines += (f"Tool: {quote_whole(f'{tool.name}: {tool.description}')}" for tool in task.tools)
    lines += conversation_lines(task)
    lines.append(f"Question: {quote(task.question)}")
    return "\n".join(lines + option_lines(task))


def context_of(task: Task) -> str:
    return "\n\n".join(f"{each.title or ''}\n{each.text.strip()}".lstrip() for each in task.passages)


def conversation_lines(task: Task) -> list[str]:
    """It is quoted, not replayed, so that its system message instructs nobody who is only asked to judge."""
    turns = [f"{each.role.capitalize()}: {quote_whole(each.text)}" for each in task.history]
    return ["Conversation:", *turns] if turns else []


def option_lines(task: Task) -> list[str]:
    if task.lettered:
        return [f"({letter}) {quote(text)}" for letter, text in task.options.items()]
    return ["Options:", *(f"- {quote(text)}" for text in task.options)] if task.options else []


def propose(task: Task, answer: str) -> str:
    return f"Proposed answer: {name_answer(task, answer)}"


def name_answer(task: Task, answer: str) -> str:
    text = quote(task.text_of(answer)) if task.options else quote_whole(answer)
    return f"({answer}) {text}" if task.lettered else text


def quote(text: str) -> str:
    """Mark those lines of a user's text that could pass for the prompt's own."""
    return _LOOKS_LIKE_STRUCTURE.sub("> ", text)


def quote_whole(text: str) -> str:
    """Mark every line after the first."""
    return "\n> ".join(text.strip().splitlines())
