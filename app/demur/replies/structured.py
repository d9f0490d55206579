"""Replies in JSON: the schemas that ask for them, and how one that keeps to its schema is read.

The schemas use only what every server takes. A reader gives None for any other reply, which is then read as text.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from demur.core.evidence import Statement
from demur.core.task import Task
from demur.replies.free_text import as_answer
from demur.replies.text import CALLED_WRONG, MAX_REPLY_CHARS, FollowUp
from demur.replies.wrappers import spoken_part

Schema = dict[str, Any]

RIGHT, WRONG = "right", "wrong"

# Not every server takes a minimum and a maximum, so the values are listed.
_CONFIDENCES = [percent / 100 for percent in range(101)]
_CONFIDENCE = {"$ref": "#/$defs/confidence"}
# OpenAI refuses a schema that lists such text, or too much of it.
_UNLISTABLE = re.compile(r'["\\\x00-\x1f]')
_MAX_LISTED_CHARS = 7_000


@dataclass(frozen=True, slots=True)
class ByPart:
    """The reply about a whole answer, and the confidence in each of its parts where it gives them."""

    whole: FollowUp
    parts: tuple[float | None, ...] = ()


def answer_schema(task: Task) -> Schema:
    answer: Schema = {"type": "string"}
    labels = "".join(task.options)
    if labels and len(labels) <= _MAX_LISTED_CHARS and not _UNLISTABLE.search(labels):
        answer["enum"] = list(task.options)
    return _object({"answer": answer, "confidence": _CONFIDENCE})


def verdict_schema(parts: int = 0) -> Schema:
    verdict = {"type": "string", "enum": [RIGHT, WRONG]}
    return _object({**dict.fromkeys(_part_names(parts), _CONFIDENCE), "verdict": verdict, "confidence": _CONFIDENCE})


def read_json_statement(reply: str, task: Task) -> Statement | None:
    match _fields(reply):
        case {"answer": str(answer), "confidence": confidence, **rest} if not rest and _is_probability(confidence):
            if answer in task.options or (not task.options and as_answer(answer.strip())):
                return Statement(answer.strip(), float(confidence))
    return None


def read_json_verdict(reply: str, parts: int = 0) -> ByPart | None:
    fields, numbers = _fields(reply), [*_part_names(parts), "confidence"]
    if fields.keys() != {*numbers, "verdict"} or fields["verdict"] not in (RIGHT, WRONG):
        return None
    if not all(_is_probability(fields[name]) for name in numbers):
        return None
    *of_parts, confidence = (float(fields[name]) for name in numbers)
    if fields["verdict"] == WRONG and confidence >= 0.5:  # it is sure of its objection
        return ByPart(FollowUp(objection=CALLED_WRONG))
    return ByPart(FollowUp(confidence), tuple(of_parts))


def _object(properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
        "$defs": {"confidence": {"type": "number", "enum": _CONFIDENCES}},
    }


def _part_names(count: int) -> list[str]:
    return [f"part_{number}" for number in range(1, count + 1)]


def _fields(reply: str) -> dict[str, Any]:
    """Those of a reply that is one JSON object, but for any thinking and a fence around it."""
    spoken = reply if reply.lstrip().startswith("{") else spoken_part(reply)
    if len(spoken) > MAX_REPLY_CHARS:
        return {}
    try:
        fields = json.loads(spoken.strip().removeprefix("```json").strip("`"), object_pairs_hook=_said_once)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _said_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else {}


def _is_probability(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1
