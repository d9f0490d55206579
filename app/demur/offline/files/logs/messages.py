"""Messages as LangChain, ragas, Anthropic, OpenAI's Responses and tracers write them, as in Chat Completions."""

from collections.abc import Iterator
from typing import Any, TypeGuard

from demur.core.conversations import THOUGHTS
from demur.offline.files.logs.values import as_text

Message = dict[str, Any]

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_CONTENTS = ("content", "content_parts", "parts")
_TEXTS = ("text", "input_text", "output_text")
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = ("tool_result", "tool-result", "tool_call_response")


def are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    message = _unwrapped(value)
    return _is_an_item(message) or bool(_role_of(message) and message.keys() & {*_CONTENTS, "tool_calls"})


def are_parts(value: Any) -> bool:
    """The content of a reply, without the message around it."""
    kinds = [each["type"] for each in value] if _are_typed(value) else []
    return bool(kinds) and all(each in (*_TEXTS, *_CALLS, *THOUGHTS) for each in kinds)


def as_chat(messages: list[Message]) -> list[Message]:
    return [each for message in messages for each in _translated(_unwrapped(message))]


def as_answer(messages: list[Message]) -> str | Message:
    """One reply, which may have come as several items. It is a message only if it has calls."""
    said = [each for each in as_chat(messages) if each["role"] == "assistant"]
    texts = [text_in(each.get("content")) or each.get("refusal") for each in said]
    text, calls = "\n".join(filter(None, texts)), [call for each in said for call in each.get("tool_calls", ())]
    return {"role": "assistant", "content": text or None, "tool_calls": calls} if calls else text


def text_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            str(each.get("text") or each.get("refusal") or "") for each in content if isinstance(each, dict)
        ).strip()
    return "" if content is None else as_text(content)


def _unwrapped(message: Message) -> Message:
    """LangChain has two ways of storing a message inside a note of its class."""
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            return {"type": name.lower().partition("message")[0]} | fields
        case {"type": str(kind), "data": dict(fields)}:
            return fields | {"type": kind}
        case _:
            return message


def _role_of(message: Message) -> str | None:
    return _ROLES.get(str(message.get("role") or message.get("type")).lower().removesuffix("messagechunk"))


def _is_an_item(message: Message) -> bool:
    """Responses lists thoughts, calls and their results among its messages."""
    kind = str(message.get("type"))
    if kind in ("reasoning", "mcp_list_tools", "function_call") or kind.endswith("_call_output"):
        return True
    return kind.endswith("_call") and "id" in message and kind not in _CALLS


def _from_item(item: Message) -> Iterator[Message]:
    """The vendor runs its own tools, so their calls are no answer. What they found is a source."""
    if item["type"] in ("function_call", "custom_tool_call"):
        yield {"role": "assistant", "tool_calls": [_call(item)]}
    elif isinstance(found := item.get("results"), list):
        yield from ({"role": "tool", "content": text} for each in found if (text := text_in([each])))
    elif item["type"].endswith("_call_output") or item.get("output"):
        yield _result(item.get("output"))


def _translated(message: Message) -> Iterator[Message]:
    if _is_an_item(message):
        yield from _from_item(message)
        return
    role, content = _role_of(message), next(filter(None, map(message.get, _CONTENTS)), message.get("content"))
    listed = message.get("tool_calls") or []
    calls = [*(listed if isinstance(listed, list) else [listed]), *filter(None, [message.get("function_call")])]
    if _are_typed(content):
        results = [each for each in content if each["type"] in _RESULTS]
        yield from (_result(_first_of(each, "content", "output", "result", "response")) for each in results)
        calls = calls or [each for each in content if each["type"] in _CALLS]  # LangChain has each in both places
        content = [_part(each) for each in content if each["type"] not in (*_RESULTS, *_CALLS, *THOUGHTS)]
        if results and not content:
            return
    elif content is not None:
        content = as_text(content)
    yield {"role": role, "content": content, "refusal": message.get("refusal"), "tool_calls": list(map(_call, calls))}


def _are_typed(content: Any) -> TypeGuard[list[Message]]:
    return isinstance(content, list) and all(isinstance(each, dict) and "type" in each for each in content)


def _part(part: Message) -> Message:
    return {"type": "text", "text": _first_of(part, "text", "content")} if part["type"] in _TEXTS else part


def _result(found: Any) -> Message:
    match found:
        case {"type": "text" | "json", "value": value}:
            return _result(value)
        case _:
            is_text = _are_typed(found) and any(each["type"] in _TEXTS for each in found)
            return {"role": "tool", "content": text_in(found) if is_text or found is None else as_text(found)}


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or "custom" in call:
        return call
    called = call.get("function", call)
    if not isinstance(called, dict):
        return call
    if called.get("type") == "custom_tool_call":
        return {"custom": called}
    arguments = _first_of(called, "arguments", "args", "input")
    name = _first_of(called, "name", "toolName")
    return {"function": {"name": name, "arguments": as_text({} if arguments is None else arguments)}}


def _first_of(fields: Message, *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)
