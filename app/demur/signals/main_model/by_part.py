"""One call in which the main model states a confidence for each part of an answer, and for the whole."""

import re
from collections.abc import Sequence

from demur.core.parts import Part
from demur.core.task import Task
from demur.replies.structured import ByPart, read_json_verdict, verdict_schema
from demur.replies.text import FollowUp, read_follow_up
from demur.replies.wrappers import spoken_part
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import ChatPrompt
from demur.signals.quoting import compose, propose, quote_whole, show

# The reply has a line for each, and must fit a small model's token limit. Past this, only the whole is asked about.
MAX_CLAIMS = 24

_BRIEF = (
    "You are shown a question, a proposed answer, and that answer's parts. Say how likely each part is to be right, "
    "and then the whole answer, from 0 (surely wrong) to 1 (surely right). Where there is a context, a part that it "
    "does not support is wrong. "
)
_AS_JSON = (
    "Reply with only a JSON object, with a field for each part, in this form:\n\n"
    '{"part_1": <a number from 0 to 1>, "part_2": <a number from 0 to 1>, "verdict": "<right or wrong>", '
    '"confidence": <a number from 0 to 1>}'
)
_AS_LINES = (
    "Reply with a line for each part and one for the whole, in this form:\n\n"
    "Part 1: <a number from 0 to 1>\nPart 2: <a number from 0 to 1>\nConfidence: <a number from 0 to 1>"
)
_PART_LINE = re.compile(
    r"^[ \t*-]*Part (?P<number>\d{1,3})[*: ]+(?P<confidence>0(?:\.\d+)?|1(?:\.0+)?)[ \t\r*]*$",
    re.IGNORECASE | re.MULTILINE,
)


async def ask_by_part(
    main: ChatModel, task: Task, answer: str, parts: Sequence[Part], instructions: str | None
) -> ByPart:
    """`parts` of the result has None for a part that claims nothing, and is empty unless every claim has a number."""
    prompt = by_part_prompt(task, answer, parts, instructions, as_json=main.style.asks_for_json(task))
    completion = await main.reply_to(prompt)
    # A reply that was cut off may have lost the very part that the model doubts.
    reply = ByPart(FollowUp()) if completion.truncated else read_by_part(completion.text, task, answer, parts)
    main.require_read(reply.whole, completion)
    return reply


def by_part_prompt(
    task: Task, answer: str, parts: Sequence[Part], instructions: str | None, *, as_json: bool = False
) -> ChatPrompt:
    claims = [part for part in parts if part.claim]
    listed = [f"{number}. {quote_whole(_named(part))}" for number, part in enumerate(claims, 1)]
    shown = [show(task), propose(task, answer), "Parts:", *listed]
    if as_json:
        return ChatPrompt(compose(instructions, _BRIEF + _AS_JSON, *shown), '{"', schema=verdict_schema(len(claims)))
    return ChatPrompt(compose(instructions, _BRIEF + _AS_LINES, *shown), "Part 1:")


def read_by_part(reply: str, task: Task, answer: str, parts: Sequence[Part]) -> ByPart:
    claims = sum(1 for part in parts if part.claim)
    said = read_json_verdict(reply, claims) or _read_lines(reply, task, answer, claims)
    if not said.parts:
        return said
    stated = iter(said.parts)
    return ByPart(said.whole, tuple(next(stated) if part.claim else None for part in parts))


def _read_lines(reply: str, task: Task, answer: str, claims: int) -> ByPart:
    reply = spoken_part(reply)
    whole = read_follow_up(_PART_LINE.sub("", reply), task, answer, "unit")
    lines = list(_PART_LINE.finditer(reply))
    if [int(line["number"]) for line in lines] != list(range(1, claims + 1)):
        return ByPart(whole)
    return ByPart(whole, tuple(float(line["confidence"]) for line in lines))


def _named(part: Part) -> str:
    return part.text if part.pointer is None else f"{part.pointer}: {part.text}"
