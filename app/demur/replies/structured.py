"""Replies in JSON: the schemas that ask for them, and how one that keeps to its schema is read.

The schemas use only what every server takes. A reader gives None for any other reply, which is then read as text.
"""

import json
import re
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
CONFIDENCE = {"$ref": "#/$defs/confidence"}
# OpenAI refuses a schema that lists such text, or too much of it.
_UNLISTABLE = re.compile(r'["\\\x00-\x1f]')
_MAX_LISTED_CHARS = 7_000


def answer_schema(task: Task) -> Schema:
    answer: Schema = {"type": "string"}
    labels = "".join(task.options)
    if labels and len(labels) <= _MAX_LISTED_CHARS and not _UNLISTABLE.search(labels):
        answer["enum"] = list(task.options)
    return schema_of({"answer": answer, "confidence": CONFIDENCE})


def verdict_schema() -> Schema:
    return schema_of({"verdict": {"type": "string", "enum": [RIGHT, WRONG]}, "confidence": CONFIDENCE})


def read_json_statement(reply: str, task: Task) -> Statement | None:
    match fields_in(reply):
        case {"answer": str(answer), "confidence": confidence, **rest} if not rest and _is_probability(confidence):
            if answer in task.options or (not task.options and as_answer(answer.strip())):
                return Statement(answer.strip(), float(confidence))
    return None


def read_json_verdict(reply: str) -> FollowUp | None:
    match fields_in(reply):
        case {"verdict": "right" | "wrong" as verdict, "confidence": stated, **rest} if not rest and _is_probability(
            stated
        ):
            is_sure_of_an_objection = verdict == WRONG and stated >= 0.5
            return FollowUp(objection=CALLED_WRONG) if is_sure_of_an_objection else FollowUp(float(stated))
    return None


def object_of(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def schema_of(properties: Schema) -> Schema:
    return object_of(properties) | {"$defs": {"confidence": {"type": "number", "enum": _CONFIDENCES}}}


def fields_in(reply: str, max_chars: int = MAX_REPLY_CHARS) -> dict[str, Any]:
    """Those of a reply that is one JSON object, but for any thinking and a fence around it."""
    spoken = reply if reply.lstrip().startswith("{") else spoken_part(reply)
    if len(spoken) > max_chars:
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
