"""One call in which the main model states a confidence for each part of an answer, and for the whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from demur.core.parts import Part
from demur.core.task import Task
from demur.reading.replies import FollowUp, read_follow_up
from demur.signals.main_model.asking import ChatModel, UnreadReplyError
from demur.signals.main_model.prompts import ChatPrompt
from demur.signals.showing import compose, propose, quote_whole, show

# The reply has a line for each, and must fit a small model's token limit. Past this, only the whole is asked about.
MAX_CLAIMS = 24

_BRIEF = (
    "You are shown a question, a proposed answer, and that answer's parts. Say how likely each part is to be right, "
    "and then the whole answer, from 0 (surely wrong) to 1 (surely right). Where there is a context, a part that it "
    "does not support is wrong. Reply with a line for each part and one for the whole, in this form:\n\n"
    "Part 1: <a number from 0 to 1>\nPart 2: <a number from 0 to 1>\nConfidence: <a number from 0 to 1>"
)
_PART_LINE = re.compile(
    r"^[ \t*-]*Part (?P<number>\d{1,3})[*: ]+(?P<confidence>0(?:\.\d+)?|1(?:\.0+)?)[ \t\r*]*$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class ByPart:
    """`parts` has None for a part that claims nothing, and is empty unless the reply has one line for every claim."""

    whole: FollowUp
    parts: tuple[float | None, ...]


async def ask_by_part(
    main: ChatModel, task: Task, answer: str, parts: Sequence[Part], instructions: str | None
) -> ByPart:
    completion = await main._complete(by_part_prompt(task, answer, parts, instructions), 0.0)
    reply = read_by_part(completion.text, task, answer, parts)
    if completion.truncated or (reply.whole.confidence is None and reply.whole.objection is None):
        raise UnreadReplyError(completion, "confidence")
    return reply


def by_part_prompt(task: Task, answer: str, parts: Sequence[Part], instructions: str | None) -> ChatPrompt:
    claims = [part for part in parts if part.claim]
    listed = [f"{number}. {quote_whole(_named(part))}" for number, part in enumerate(claims, 1)]
    return ChatPrompt(compose(instructions, _BRIEF, show(task), propose(task, answer), "Parts:", *listed), "Part 1:")


def read_by_part(reply: str, task: Task, answer: str, parts: Sequence[Part]) -> ByPart:
    whole = read_follow_up(_PART_LINE.sub("", reply), task, answer, "unit")
    lines = list(_PART_LINE.finditer(reply))
    claims = sum(1 for part in parts if part.claim)
    if [int(line["number"]) for line in lines] != list(range(1, claims + 1)):
        return ByPart(whole, ())
    stated = iter(float(line["confidence"]) for line in lines)
    return ByPart(whole, tuple(next(stated) if part.claim else None for part in parts))


def _named(part: Part) -> str:
    return part.text if part.pointer is None else f"{part.pointer}: {part.text}"
