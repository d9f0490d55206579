"""From a row of a log to Demur's own fields: what was asked, what was answered, and the passages."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from demur.core.errors import InputError
from demur.offline.files.intake import Fields
from demur.offline.files.logs import passages
from demur.offline.files.logs.messages import are_messages, as_answer, as_chat, is_message, text_in
from demur.offline.files.logs.values import as_text, decoded, is_given

INPUTS = ("user_input", "input", "inputs", "input_messages", "request", "body", "turns", "query", "prompt")
OUTPUTS = ("response", "actual_output", "actualoutput", "output", "outputs", "completion")
COLUMNS = {
    *INPUTS,
    *OUTPUTS,
    *passages.COLUMNS,
    "tools_called",
    "custom_id",
    "object",
    "run_type",
    "scenario",
    "reference",
}
# LangSmith's CSV files have a column for each key.
ALIASES = {
    f"{side}{joint}{key}": column
    for side, keys, column in (
        ("input", ("question", "input", "query", "messages"), "input"),
        ("output", ("answer", "output", "result"), "output"),
        ("input", ("context",), "contexts"),
        ("output", ("context",), "passages"),
    )
    for joint in ("_", "s.")
    for key in keys
}

_QUESTIONS = ("question", "user_input", "input", "query", "user_query", "prompt", "prompts", "message", "user_message")
_ANSWERS = ("answer", "output", "result", "response", "generation", "text", "content", "message", "completion")
_NO_OUTPUT: tuple[object, ...] = (None, "", "null", {}, [])
_INSTRUCTIONS = ("system", "instructions")
# What a chain gives back beside its answer. Under any other name, a quotation may be the model's own.
_RETRIEVED = ("source_documents", "documents", "docs", "retrieved_contexts", "contexts", "context")
_ABOUT_THE_RUN = re.compile(r"sources$|history|steps|latency|usage|tokens|model|metadata|^id$|_id$|done|created")


def from_log(row: Fields, chosen: Collection[str] = ()) -> Fields:
    """Demur's own fields come first. Raises InputError for a shape that can't be read.

    `chosen` are those for which the user has named a column.
    """
    fields = dict(row)
    if row.get("object") == "chat.completion":  # a stored completion, whose `choices` are no options
        fields |= {"choices": None, "output": {"choices": decoded(row.get("choices"))}}
    if not isinstance(decoded(row.get("response_format")), dict):
        fields["response_format"] = None
    inside: Fields = {}
    if column := _first(fields, ("messages", "question", *INPUTS)):
        inside = {"question": None, "messages": None} | _asked(column, fields[column]) | _given(row, "tools")
        inside |= _given(row, "question") if column == "messages" else {}
    elif row.get("object") == "chat.completion":
        raise InputError("messages", "a stored completion is exported without them: add each one's `messages` to it")
    # A file of questions with their golds may keep some old output, which is not there to be scored.
    outputs = () if _first(row, ["question"]) and _first(row, ["gold"]) else OUTPUTS
    if column := _first(fields, ("answer", *outputs)):
        inside |= _answered(column, fields[column]) | _given(inside, "context")
    elif not row.keys() & {"answer", *OUTPUTS}:
        inside |= _last_answer_of(inside.get("messages"))
    fields |= inside | _context_of(row, inside, is_chosen="context" in chosen)
    return fields | _given({"id": row.get("custom_id")} | _given(row, "id"), "id")


def has_no_output(row: Fields) -> bool:
    """As where the model's call has failed."""
    columns = row.keys() & OUTPUTS
    return bool(columns) and not _first(row, ["answer", "choices"]) and all(row[each] in _NO_OUTPUT for each in columns)


def _last_answer_of(messages: Any) -> Fields:
    if not are_messages(messages) or len(messages) < 2 or messages[-1]["role"] != "assistant":
        return {}
    return {"messages": messages[:-1], "answer": as_answer(messages[-1:])}


def _context_of(row: Fields, inside: Fields, *, is_chosen: bool) -> Fields:
    """DeepEval's own `context` is what should have been found. So there it stands only where nothing else does."""
    is_deepeval = bool(row.keys() & {"actual_output", "actualoutput", "turns"}) and not is_chosen
    columns = [*passages.COLUMNS[1:], "context"] if is_deepeval else passages.COLUMNS
    found = {name: passages.read_passages(row[name], is_joined=is_deepeval) for name in _given(row, *columns)}
    if is_deepeval and "context" in inside:
        found.pop("context", None)
    context = next(filter(None, [*found.values(), inside.get("context")]), next(iter(found.values()), None))
    called = decoded(row.get("tools_called"))
    results = [as_text(each["output"]) for each in called or () if isinstance(each, dict) and each.get("output")]
    if results and isinstance(called, list):
        context = [*([context] if isinstance(context, str) else context or ()), *results]
    return {} if context is None else {"context": context}


def column_of_passages(fields: Fields, unknown: Iterable[str]) -> str | None:
    """One that seems to hold the passages of an answer which is about to be checked without any."""
    if is_given(fields.get("context")) or not fields.get("answer"):
        return None
    candidates = {name: fields[name] for name in unknown}
    if isinstance(metadata := decoded(candidates.pop("metadata", None)), dict):
        candidates |= {f"metadata.{name}": each for name, each in metadata.items()}
    return next((name for name, value in candidates.items() if passages.look_like_passages(name, value)), None)


def _first(fields: Fields, names: Iterable[str]) -> str | None:
    return next((name for name in names if is_given(fields.get(name))), None)


def _given(fields: Fields, *names: str) -> Fields:
    return {name: fields[name] for name in names if is_given(fields.get(name))}


def _asked(column: str, written: Any) -> Fields:
    value = decoded(written)
    if column == "question" and not (isinstance(value, dict) and "messages" in value) and not are_messages(value):
        return {"question": written}
    if column == "messages" and not (isinstance(value, dict) or are_messages(value)):
        return {"messages": value}
    while column == "turns" and are_messages(value) and value[-1].get("role") == "user":  # as a last "thanks"
        value = value[:-1]
    if found := _unwrapped_input(value):
        return found
    if column in ("inputs", "request", "body", "messages"):
        raise InputError(column, "it holds neither `messages` nor a question: name that with --column question=PATH")
    return {"question": as_text(written)}


def _unwrapped_input(value: Any) -> Fields | None:
    match value:
        case str():
            return {"question": value}
        case [[str(), str()], *_] if all(isinstance(each, list) and len(each) == 2 for each in value):
            return _unwrapped_input([{"role": role, "content": content} for role, content in value])
        case [list(only) | str(only)] | {"object": "list", "data": list(only)}:  # a batch of one, or a page
            return _unwrapped_input(only)
        case list() if are_messages(value):
            retrieved = [each.get("retrieval_context") or each.get("retrievalContext") for each in value]
            last = next(filter(None, retrieved[::-1]), None)
            return {"messages": as_chat(value)} | ({"context": passages.read_passages(last)} if last else {})
        case {"args": list(arguments), "kwargs": dict(named)}:  # Langfuse's decorator
            lists = [each for each in arguments if isinstance(each, list) and not are_messages(each)]
            others = sorted((each for each in arguments if each not in lists), key=lambda each: " " not in str(each))
            by_place = {"input": next(iter(others), None), "passages": next(iter(lists), None)}
            return _unwrapped_input(by_place | _given(named, *named))
        case dict() if is_message(value):
            return {"messages": as_chat([value])}
        case dict() if name := _first(value, ("messages", *_QUESTIONS, "body", "request")):
            found = _unwrapped_input(decoded(value[name]))
            return found and _with_instructions(found, value) | _tools_in(value) | _passages_beside(value)
        case _:
            return None


def _with_instructions(found: Fields, request: Fields) -> Fields:
    if not (name := _first(request, _INSTRUCTIONS)):
        return found
    asked = found.pop("messages", None) or [{"role": "user", "content": found.pop("question")}]
    return found | {"messages": [*as_chat([{"role": "system", "content": request[name]}]), *asked]}


def _tools_in(request: Fields) -> Fields:
    """Responses and Anthropic declare a tool without the `function` around it."""

    def declared(tool: Any) -> Any:
        if not isinstance(tool, dict) or "name" not in tool:
            return tool
        return {"function": tool | {"parameters": tool.get("parameters") or tool.get("input_schema")}}

    tools = {"tools": list(map(declared, request["tools"]))} if isinstance(request.get("tools"), list) else {}
    return tools | (_given(request, "response_format") if isinstance(request.get("response_format"), dict) else {})


def _passages_beside(wrapper: Fields) -> Fields:
    """What stands beside a question in a chain's input was there for the model, whatever its name."""
    others = (name for name in wrapper if name not in ("messages", *_QUESTIONS, *_INSTRUCTIONS))
    alike = (name for name in others if passages.look_like_passages(name, wrapper[name]))
    name = _first(wrapper, passages.COLUMNS) or next(alike, None)
    return {"context": passages.read_passages(wrapper[name])} if name else {}


def _retrieved_by(output: Fields) -> Fields:
    name = next((each for each in _RETRIEVED if isinstance(output.get(each), list)), None)
    return {"context": passages.read_passages(output[name])} if name else {}


def _answered(column: str, written: Any) -> Fields:
    value = decoded(written)
    if found := _reply_in(value) or (_unwrapped_output(value) if column != "answer" else None):
        return found
    return {"answer": value if isinstance(value, str) and column != "answer" else written}


def _reply_in(value: Any) -> Fields | None:
    """What is unmistakably a model's reply, and no JSON answer."""
    match value:
        case {"status_code": 200, "body": body}:
            return _reply_in(body)
        case {"status_code": int(status), "body": _}:
            raise InputError("response", f"the request failed with status {status}, so it has no answer")
        case {"choices": [{"message": dict(message)}, *_]}:
            return {"answer": as_answer([message])}
        case {"object": "text_completion", "choices": [{"text": str(text)}, *_]}:
            return {"answer": text}
        case {"generations": [[dict(first), *_]] | [dict(first), *_]}:
            return {"answer": as_answer([first["message"]]) if is_message(first.get("message")) else first.get("text")}
        case {"object": "response", "output": list(items)}:
            return {"answer": as_answer(list(filter(is_message, items)))}
        case dict() if is_message(value):
            return {"answer": as_answer([value])} if as_answer([value]) else None
        case _:
            return None


def _unwrapped_output(value: Any) -> Fields | None:
    match value:
        case list() if are_messages(value):  # an agent's steps may come before its answer
            steps = as_chat(value)
            last = max((place for place, each in enumerate(steps) if each["role"] == "tool"), default=-1)
            results = [text_in(each["content"]) for each in steps if each["role"] == "tool"]
            return {"answer": as_answer(steps[last + 1 :])} | ({"context": results} if results else {})
        case [{"type": "text"}, *_]:
            return {"answer": text_in(value)}
        case {"messages": [*earlier, last]} if are_messages(value["messages"]):  # a graph gives back its whole state
            conversation = {"question": None, "messages": as_chat(earlier)} if earlier else {}
            return conversation | {"answer": as_answer([last])} | _retrieved_by(value)
        case dict() if name := _first(value, _ANSWERS):
            retrieved = _retrieved_by(value)
            beside = value.keys() - {name, *_QUESTIONS, *(_RETRIEVED if retrieved else ())}
            # With further keys, it is a JSON answer that happens to have such a one.
            return _answered("output", value[name]) | retrieved if all(map(_ABOUT_THE_RUN.search, beside)) else None
        case _:
            return None
