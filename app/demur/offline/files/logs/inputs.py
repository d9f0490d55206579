"""What a model or a chain was given, however a log wraps it: the question or messages, the tools and the passages."""

from typing import Any

from demur.core.errors import InputError
from demur.offline.files.intake import Fields
from demur.offline.files.logs import passages
from demur.offline.files.logs.messages import Message, are_messages, as_answer, as_chat, is_message
from demur.offline.files.logs.values import as_text, decoded, first_given, given

QUESTIONS = (
    *("question", "user_input", "input", "query", "user_query", "query_str"),
    *("prompt", "prompts", "message", "user_message"),
)
_INSTRUCTIONS = ("system", "instructions")
_HISTORIES = ("chat_history", "history")


def read_input(column: str, written: Any) -> Fields:
    value = decoded(written)
    if column == "question" and not (isinstance(value, dict) and "messages" in value) and not are_messages(value):
        return {"question": written}
    if column == "messages" and not (isinstance(value, dict) or are_messages(value)):
        return {"messages": value}
    if found := _unwrapped(value):
        return found
    if column in ("inputs", "request", "body", "messages"):
        raise InputError(column, "it holds neither `messages` nor a question: name that with --column question=PATH")
    return {"question": as_text(written)}


def tools_in(request: Fields) -> Fields:
    """Responses and Anthropic declare a tool without the `function` around it."""

    def declared(tool: Any) -> Any:
        if not isinstance(tool, dict) or "name" not in tool:
            return tool
        return {"function": tool | {"parameters": tool.get("parameters") or tool.get("input_schema")}}

    listed = request.get("tools") or request.get("functions")
    return {"tools": list(map(declared, listed))} if isinstance(listed, list) else {}


def _unwrapped(value: Any) -> Fields | None:
    match value:
        case str():
            return {"question": value}
        case [[str(), str()], *_] if all(isinstance(each, list) and len(each) == 2 for each in value):
            return _unwrapped([{"role": role, "content": content} for role, content in value])
        case {"object": "list", "has_more": True}:
            raise InputError("messages", "they are only the first page of the list: fetch the rest too")
        case [list(only) | str(only)] | {"object": "list", "data": list(only)}:  # a batch of one, or a page
            return _unwrapped(only)
        case list() if are_messages(value):
            return _conversation(value)
        case {"args": list(arguments), "kwargs": dict(named)}:  # Langfuse's decorator
            return _unwrapped(_by_name(arguments, given(named, *named)))
        case dict() if is_message(value):
            return {"messages": as_chat([value])}
        case dict() if name := first_given(value, ("messages", *QUESTIONS, "body", "request")):
            found = _unwrapped(decoded(value[name]))
            return found and _after_what_came_before(found, value) | tools_in(value) | _format(value) | _beside(value)
        case _:
            return None


def _conversation(messages: list[Message]) -> Fields:
    """Langfuse lists the tools of a LangChain model as messages. They are no results, and so no sources."""
    tools = [each["content"] for each in messages if _declares_a_tool(each)]
    found = {"messages": as_chat([each for each in messages if not _declares_a_tool(each)])}
    sources = [passage for turn in messages for passage in passages.of_a_turn(turn)]
    return found | tools_in({"tools": tools or None}) | ({"context": sources} if sources else {})


def _declares_a_tool(message: Message) -> bool:
    match message:
        case {"tool_call_id": _}:
            return False
        case {"role": "tool", "content": {"type": "function", "function": {"name": _}}}:
            return True
        case {"role": "tool", "content": {"name": _} as tool}:
            return bool(tool.keys() & {"parameters", "input_schema"})
        case _:
            return False


def _by_name(arguments: list[Any], named: Fields) -> Fields:
    """A function's arguments, under the names that their values suggest. A question is shorter than its passages."""
    has_its_question = first_given(named, ("messages", *QUESTIONS))
    unnamed = [*arguments, *(() if has_its_question else (named[each] for each in named if _is_unknown(each)))]
    chats = [each for each in unnamed if are_messages(each)]
    texts = [each for each in unnamed if isinstance(each, str)]
    texts.sort(key=lambda text: (" " not in text, not text.rstrip().endswith("?"), len(text)))
    waiting = [each for each in chats if not as_answer(each[-1:])]
    sentences, objects = [each for each in texts if " " in each], [each for each in unnamed if isinstance(each, dict)]
    asked = None if has_its_question else next(iter([*waiting, *sentences, *objects, *texts, *chats]), None)
    lists = sorted((each for each in unnamed if isinstance(each, list) and each not in chats), key=len, reverse=True)
    prose = [each for each in unnamed if each in texts and each is not asked and passages.is_prose(each)]
    sources = None if _beside(named) else [*lists[0], *prose] if lists else prose or None
    history = next((each for each in chats if each is not asked), None)
    return {"input": asked, "passages": sources, "history": history} | named


def _is_unknown(name: str) -> bool:
    return name not in (*passages.COLUMNS, *_INSTRUCTIONS, *_HISTORIES, "tools", "functions", "response_format")


def _after_what_came_before(found: Fields, request: Fields) -> Fields:
    """The instructions and the earlier turns, where a request keeps them apart."""
    name = first_given(request, _INSTRUCTIONS)
    before = [{"role": "system", "content": request[name]}] if name else []
    before += next((request[each] for each in _HISTORIES if are_messages(request.get(each))), [])
    if not before:
        return found
    asked = found.pop("messages", None) or [{"role": "user", "content": found.pop("question")}]
    return found | {"messages": [*as_chat(before), *asked]}


def _format(request: Fields) -> Fields:
    match request:
        case {"response_format": dict(wanted)}:
            return {"response_format": wanted}
        case {"text": {"format": {"type": str(kind)} as wanted}}:  # Responses
            return {"response_format": {"type": kind, "json_schema": wanted}}
        case _:
            return {}


def _beside(wrapper: Fields) -> Fields:
    """What stands beside a question in a chain's input was there for the model, whatever its name."""
    others = (name for name in wrapper if name not in ("messages", *QUESTIONS, *_INSTRUCTIONS))
    alike = (name for name in others if passages.look_like_passages(name, wrapper[name]))
    name = first_given(wrapper, passages.COLUMNS) or next(alike, None)
    return {"context": passages.read_passages(wrapper[name])} if name else {}
