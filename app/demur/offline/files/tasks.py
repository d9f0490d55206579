"""The task and the answer in a row of a file, which may be a chat, rest on several passages, or be JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from demur.cases.options import read_task
from demur.cases.requests import answer_of, task_of
from demur.core.case import Answer
from demur.core.requests import ScoreRequest
from demur.core.task import Task
from demur.core.validation import validate
from demur.offline.files import cells
from demur.offline.files.rows import Fields


def task_in(fields: Fields, choices: Sequence[str] | Mapping[str, str] | None, answer: str | None = None) -> Task:
    """What goes beyond a plain question is read just as a request's would be. `answer` is as for `read_task`."""
    question, context = cells.text("question", fields.get("question")), fields.get("context")
    messages = cells.nested("messages", fields.get("messages"), list)
    tools = cells.nested("tools", fields.get("tools"), list)
    wanted = cells.nested("response_format", fields.get("response_format"), dict)
    if not isinstance(context, list):
        context = cells.text("context", context)
    json_answer = fields.get("answer") if _is_json(fields.get("answer")) else None
    if not messages and not isinstance(context, list) and json_answer is None and not (tools or wanted):
        return read_task(question or "", choices, context, answer)
    request = {
        "question": question,
        "messages": messages or None,
        "choices": [] if choices == () else choices,
        "context": context,
        "tools": tools,
        "response_format": wanted,
        "answer": answer if json_answer is None else json_answer,
    }
    asked = validate(ScoreRequest, request)
    return task_of(asked, answer_of(asked))


def calls_in(fields: Fields) -> Answer | None:
    """The answer, if it is an assistant's message with tool calls."""
    if not (isinstance(answer := fields.get("answer"), dict) and answer.get("tool_calls")):
        return None
    return answer_of(validate(ScoreRequest, {"question": "?", "answer": answer}))


def answer_in(fields: Fields) -> str | None:
    answer = fields.get("answer")
    return json.dumps(answer, ensure_ascii=False) if _is_json(answer) else cells.text("answer", answer)


def _is_json(answer: Any) -> bool:
    return isinstance(answer, dict | list)
