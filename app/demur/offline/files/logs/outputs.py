"""What a model or a chain gave back, however a log wraps it. The answer is blank where the call has failed."""

import re
from typing import Any

from demur.offline.files.intake import Fields
from demur.offline.files.logs import passages
from demur.offline.files.logs.inputs import QUESTIONS
from demur.offline.files.logs.messages import Message, are_messages, are_parts, as_answer, as_chat, is_message, text_in
from demur.offline.files.logs.values import as_text, decoded

_ANSWERS = ("answer", "output", "result", "response", "generation", "text", "content", "message", "completion")
_NOTHING: tuple[object, ...] = (None, "null", {}, [])
# What a chain gives back beside its answer. Under any other name, a quotation may be the model's own.
_RETRIEVED = (
    *("source_documents", "source_nodes", "documents", "docs", "chunks", "passages"),
    *("retrieved_contexts", "retrieval_context", "contexts", "context"),
)
_ABOUT_THE_RUN = re.compile(
    r"sources$|history|steps|latency|usage|tokens|model|metadata|done|created"
    r"|^(?:(?:run|trace|session|thread|conversation|request|response|message|user)_)?id$"
)


def read_output(column: str, written: Any) -> Fields:
    value = decoded(written)
    if column != "answer" and value in _NOTHING:
        return {"answer": None}
    if found := _reply_in(value) or (_unwrapped(value) if column != "answer" else None):
        return found
    return {"answer": value if isinstance(value, str) and column != "answer" else written}


def unread_beside_the_answer(written: Any) -> Fields:
    """Such as `sources`, which may be the passages, or only what the model says they were."""
    value = decoded(written)
    if not (isinstance(value, dict) and value.keys() & _ANSWERS and _unwrapped(value)):
        return {}
    return {name: each for name, each in value.items() if name not in (*_ANSWERS, *QUESTIONS)}


def _reply_in(value: Any) -> Fields | None:
    """What is unmistakably a model's reply, and no JSON answer."""
    match value:
        case {"status_code": int(status), "body": body}:
            return _reply_in(body) if status == 200 else {"answer": None}
        case {"choices": [{"message": dict(message)}, *_]}:
            return {"answer": as_answer([message])}
        case {"object": "text_completion", "choices": [{"text": str(text)}, *_]}:
            return {"answer": text}
        case {"generations": [[dict(first), *_]] | [dict(first), *_]}:
            return {"answer": as_answer([first["message"]]) if is_message(first.get("message")) else first.get("text")}
        case {"generations": [[]] | []}:
            return {"answer": None}
        case {"object": "response", "output": list(items)}:
            return _after_steps(list(filter(is_message, items)))
        case dict() if is_message(value) and ((answer := as_answer([value])) or _is_the_models(value)):
            return {"answer": answer}
        case _:
            return None


def _is_the_models(message: Message) -> bool:
    return all(each["role"] == "assistant" for each in as_chat([message]))


def _after_steps(messages: list[Message]) -> Fields:
    """An agent's steps may come before its answer."""
    steps = as_chat(messages)
    last = max((place for place, each in enumerate(steps) if each["role"] == "tool"), default=-1)
    results = [text_in(each["content"]) for each in steps if each["role"] == "tool"]
    return {"answer": as_answer(steps[last + 1 :])} | ({"context": results} if results else {})


def _unwrapped(value: Any) -> Fields | None:
    match value:
        case list() if are_messages(value):
            return _after_steps(value)
        case list() if are_parts(value):
            return {"answer": as_answer([{"role": "assistant", "content": value}])}
        case {"messages": [*earlier, last]} if are_messages(value["messages"]):  # a graph gives back its whole state
            conversation = {"question": None, "messages": as_chat(earlier)} if earlier else {}
            return conversation | {"answer": as_answer([last])} | _retrieved_by(value)
        case dict() if names := [each for each in _ANSWERS if each in value]:
            name = next((each for each in names if value[each]), names[0])
            retrieved = _retrieved_by(value)
            beside = value.keys() - {name, *QUESTIONS, *(_RETRIEVED if retrieved else ())}
            # With further keys, it is a JSON answer that happens to have such a one.
            return read_output("output", value[name]) | retrieved if all(map(_ABOUT_THE_RUN.search, beside)) else None
        case _:
            return None


def _retrieved_by(output: Fields) -> Fields:
    """A text counts only beside the question, which shows that the chain has handed on all that it was given."""
    kinds = (list, str) if output.keys() & QUESTIONS else (list,)
    if name := next((each for each in _RETRIEVED if isinstance(output.get(each), kinds)), None):
        return {"context": passages.read_passages(output[name])}
    steps = output.get("intermediate_steps")
    pairs = [each for each in steps if isinstance(each, list) and len(each) == 2] if isinstance(steps, list) else []
    return {"context": [as_text(found) for _, found in pairs]} if pairs else {}
